#include "pfc_engine/analyze/analysis.h"

#include <stdlib.h>

#include "pfc_engine/analyze/captured_cell.h"
#include "pfc_engine/analyze/decapsulate.h"
#include "pfc_engine/analyze/finding.h"
#include "pfc_engine/analyze/statistics.h"
#include "pfc_engine/analyze/tap_clock.h"
#include "traffic/base/memory.h"
#include "traffic/frame/ip_parse.h"

/* All zeros until its first record. */
struct interface {
    bool previewed;
    struct decapsulation_history history;
    struct tap_clock clock;
    /* A pause can't cross an overlay. One that is inside a tunnel shows it to carry copies. */
    bool tunnels_mirror;
    uint8_t points[DIRECTIONS]; /* of frames with no tap's port: a number plus one, or 0 */
};

enum {
    MOST_SAMPLES = 256
};

/* With its first record, which the reader has just given. */
static void interface_preview(struct interface *interface, const struct capture_reader *reader,
                              const struct capture_record *first)
{
    struct capture_reader *ahead = capture_reader_preview(reader);
    struct tap_sample *samples = memory_zeroed(MOST_SAMPLES, sizeof(*samples));
    struct decapsulation_history history = {0};
    struct capture_record record = *first;
    size_t count = 0;
    do {
        struct decapsulated inner;
        if (record.link->index != first->link->index ||
            decapsulate(&record, &history, &inner) != LAYER_REMOVED)
            continue;
        const struct captured_frame *captured = &inner.captured;
        interface->tunnels_mirror |=
            inner.in_overlay && captured->frame.header.ethertype == ETHERTYPE_MAC_CONTROL;
        if (record.timestamped)
            samples[count++] = (struct tap_sample){inner.tap, record.time, captured->cut};
    } while (count < MOST_SAMPLES && capture_reader_next(ahead, &record));
    interface->previewed = true;
    interface->clock = tap_clock_choose(samples, count);
    free(samples);
    capture_reader_close(ahead);
}

enum {
    /* Either side of the origin. Picoseconds reach further, but their sums must fit too. */
    MOST_SECONDS = 1000000
};

/* A file, and those that continue it. */
struct series {
    struct interface *interfaces;
    size_t interface_count;
    bool has_timestamp;
    struct capture_time last;
    picos last_timestamp;
    struct silence_log silences;
};

struct analysis {
    struct series *series;
    struct capture_point points[MOST_CAPTURE_POINTS];
    size_t point_count;
    bool has_origin;
    int64_t origin_seconds;
    struct capture_statistics stats;
};

static struct interface *interface_of(struct series *series, const struct file_set_record *next)
{
    while (series->interface_count <= next->record.link->index) {
        series->interfaces = memory_for_one_more(series->interfaces, series->interface_count,
                                                 sizeof(*series->interfaces));
        series->interfaces[series->interface_count++] = (struct interface){0};
    }
    struct interface *interface = &series->interfaces[next->record.link->index];
    if (!interface->previewed)
        interface_preview(interface, next->reader, &next->record);
    return interface;
}

/* Capture points beyond the limit share the last. */
static uint8_t find_point(struct analysis *analysis, const struct file_set_record *next,
                          const struct decapsulated *inner)
{
    const struct capture_link *link = next->record.link;
    const struct tap_report *tap = &inner->tap;
    for (size_t i = 0; i < analysis->point_count; i++) {
        const struct capture_point *point = &analysis->points[i];
        if (point->tap_port == tap->port && point->tap_device == tap->device &&
            point->direction == inner->direction && point->link == link->index &&
            point->file == next->first_file)
            return (uint8_t)i;
    }
    analysis->stats.too_many_points |= analysis->point_count == MOST_CAPTURE_POINTS;
    /* The speed that a file declares is the capturing port's, and not a mirrored link's. */
    if (!analysis->stats.too_many_points)
        analysis->points[analysis->point_count++] = (struct capture_point){
            next->first_file, link->index, inner->direction,
            tap->port,        tap->device, .speed_bps = tap->device != 0 ? 0 : link->speed_bps};
    return (uint8_t)(analysis->point_count - 1);
}

static uint8_t point_of(struct analysis *analysis, struct interface *interface,
                        const struct file_set_record *next, const struct decapsulated *inner)
{
    if (inner->tap.port != 0)
        return find_point(analysis, next, inner);
    uint8_t *known = &interface->points[inner->direction];
    if (*known == 0)
        *known = (uint8_t)(find_point(analysis, next, inner) + 1);
    return (uint8_t)(*known - 1);
}

static picos timestamp_of(struct analysis *analysis, struct capture_time time)
{
    if (!analysis->has_origin || llabs(time.seconds - analysis->origin_seconds) > MOST_SECONDS) {
        if (analysis->has_origin)
            window_break(&analysis->stats.pauses.window);
        analysis->stats.leaps += analysis->has_origin;
        analysis->has_origin = true;
        analysis->origin_seconds = time.seconds;
    }
    return (time.seconds - analysis->origin_seconds) * SECOND + time.fraction;
}

/* PAUSE may go to the peer's own address, and a cooked header has no destination. */
static bool parse_pause(const struct decoded_frame *decoded, uint16_t opcode, struct pause *pause)
{
    struct ethernet_frame frame = decoded->frame;
    if (key_word(&frame.header.destination) == 0 ||
        (opcode == PAUSE_OPCODE && (frame.header.destination.bytes[0] & 1) == 0))
        frame.header.destination = mac_control_address;
    return !decoded->corrupt && pause_parse(&frame, pause);
}

/* Returns whether it is a pause that a MAC would obey. */
static bool take_pause(struct capture_statistics *stats, const struct decoded_frame *decoded)
{
    const struct ethernet_frame *frame = &decoded->frame;
    const uint16_t opcode = frame->payload_length >= 2 ? get_be16(frame->payload) : 0;
    struct pause pause;
    const bool valid = parse_pause(decoded, opcode, &pause);
    stats->pfc += opcode == PFC_OPCODE;
    stats->pause += opcode == PAUSE_OPCODE;
    stats->invalid_pauses += !valid && (opcode == PFC_OPCODE || opcode == PAUSE_OPCODE);
    stats->unstamped_pauses += valid && !decoded->timestamped;
    if (valid && decoded->timestamped)
        pauses_add_pause(&stats->pauses, decoded, &pause);
    return valid;
}

/* A snap length that leaves out every transport header still lets pauses be timed. */
static void count_hidden(struct capture_statistics *stats, const struct decoded_frame *decoded)
{
    const struct ethernet_frame *frame = &decoded->frame;
    if (decoded->cut && ip_stated_length(frame) > 0 &&
        frame->payload_length < IPV6_BYTES + UDP_BYTES + BTH_BYTES)
        stats->headless_roce++;
    else
        stats->undecoded++;
}

/* `on_link` is the frame that took up the link's time, which in an overlay is the outer one. */
static void take_frame(struct capture_statistics *stats, const struct decoded_frame *decoded,
                       const struct decoded_frame *on_link, const struct capture_point *point)
{
    const struct ethernet_frame *frame = &decoded->frame;
    struct roce_packet packet;
    struct numbering numbering = {0};
    stats->with_fcs += decoded->had_fcs;
    if (roce_parse(frame, &packet)) {
        numbering.after_loss = queue_pairs_add(&stats->queue_pairs, decoded, &packet);
        stats->unstamped_roce += !decoded->timestamped;
        numbering.mid_message = roce_is_mid_message(&packet);
    } else if (frame->header.ethertype == ETHERTYPE_MAC_CONTROL) {
        if (take_pause(stats, decoded))
            return;
    } else if (frame->header.ethertype == ETHERTYPE_LLDP) {
        stats->lldp++;
        if (!decoded->corrupt)
            adverts_add(&stats->adverts, frame);
    } else {
        cyclic_streams_add(&stats->cyclic, decoded, point);
        if (tunnel_hides_frame(frame))
            count_hidden(stats, decoded);
    }
    if (decoded->timestamped)
        pauses_add_frame(&stats->pauses, on_link, numbering);
}

/* Timestamps of the tap and of the file are never mixed: a frame that lacks the tap's has none. */
static void timestamp_frame(struct analysis *analysis, struct interface *interface,
                            const struct file_set_record *next, const struct tap_report *tap,
                            struct decoded_frame *decoded)
{
    struct capture_statistics *stats = &analysis->stats;
    struct series *series = &analysis->series[next->series];
    struct capture_point *point = &analysis->points[decoded->point];
    struct capture_time time = next->record.time;
    picos resolution = next->record.link->resolution;
    decoded->timestamped = next->record.timestamped;
    if (interface->clock.source) {
        decoded->timestamped = tap_clock_read(&interface->clock, tap, &time);
        resolution = tap_clock_resolution(&interface->clock);
        stats->timestamps_from = interface->clock.source;
    }
    point->declared_resolution = max_i64(point->declared_resolution, resolution);
    stats->unstamped += !decoded->timestamped;
    decoded->timestamp = series->last_timestamp;
    decoded->epoch = stats->leaps + stats->breaks;
    decoded->silences = &series->silences;
    if (!decoded->timestamped)
        return;
    stats->steps_back += series->has_timestamp && capture_time_is_before(time, series->last);
    series->last = time;
    time = capture_time_plus(time, next->offset);
    if (!analysis->has_origin)
        stats->first_timestamp = time;
    stats->last_timestamp = time;
    decoded->timestamp = timestamp_of(analysis, time);
    decoded->epoch = stats->leaps + stats->breaks;
    if (series->has_timestamp)
        silence_log_add(&series->silences, decoded->timestamp - series->last_timestamp,
                        decoded->timestamp);
    series->has_timestamp = true;
    series->last_timestamp = decoded->timestamp;
    capture_point_note_timestamp(point, decoded->timestamp, series->last.fraction);
}

static void take_record(struct analysis *analysis, const struct file_set_record *next)
{
    const struct capture_record *record = &next->record;
    struct capture_statistics *stats = &analysis->stats;
    struct interface *interface = interface_of(&analysis->series[next->series], next);
    struct decapsulated inner;
    const enum layer layer = decapsulate(record, &interface->history, &inner);
    stats->total++;
    stats->bytes += (int64_t)record->length;
    stats->cut += record->captured < record->length;
    stats->lost_by_tap = max_i64(0, min_i64(NEVER, stats->lost_by_tap + inner.lost));
    if (next->after_break) {
        window_break(&stats->pauses.window);
        stats->breaks++;
    }
    if (layer == LAYER_NO_FRAME)
        return;
    /* Field by field, since clearing all of it first takes 2% of the time. */
    struct decoded_frame decoded;
    decoded.point = point_of(analysis, interface, next, &inner);
    decoded.network = inner.network;
    struct capture_point *point = &analysis->points[decoded.point];
    timestamp_frame(analysis, interface, next, &inner.tap, &decoded);
    stats->undecoded += layer == LAYER_UNREADABLE;
    if (layer == LAYER_UNREADABLE)
        return;
    decode_frame(&inner.captured, inner.tap.damaged, point, &decoded);
    stats->fcs.damaged += inner.tap.damaged;
    struct decoded_frame carrier;
    const struct decoded_frame *on_link = &decoded;
    if (inner.in_overlay) {
        interface->tunnels_mirror |= decoded.frame.header.ethertype == ETHERTYPE_MAC_CONTROL;
        carrier = decoded;
        decode_frame(&inner.carrier, inner.tap.damaged, point, &carrier);
        on_link = interface->tunnels_mirror ? &decoded : &carrier;
    }
    take_frame(stats, &decoded, on_link, point);
}

static void read_all(struct analysis *analysis, const struct analysis_request *request)
{
    struct file_set *files =
        file_set_open(request->files, request->file_count, request->settings.offset);
    analysis->series = memory_zeroed(request->file_count, sizeof(*analysis->series));
    for (const struct file_set_record *next; !*request->stop && (next = file_set_next(files));)
        take_record(analysis, next);
    window_break(&analysis->stats.pauses.window);
    file_set_close(files, &analysis->stats.files);
    for (size_t i = 0; i < request->file_count; i++)
        free(analysis->series[i].interfaces);
    free(analysis->series);
}

/* What these frames mean depends on the rest of the capture. */
static void settle_counts(struct analysis *analysis)
{
    struct capture_statistics *stats = &analysis->stats;
    for (size_t i = 0; i < analysis->point_count; i++) {
        const struct fcs_errors errors = fcs_errors_of(&analysis->points[i].fcs);
        stats->fcs.damaged += errors.damaged;
        stats->fcs.doubtful += errors.doubtful;
    }
    if (stats->queue_pairs.table.count > 0)
        stats->undecoded += stats->headless_roce;
}

void analysis_run(const struct analysis_request *request, struct results *results)
{
    struct analysis *analysis = memory_zeroed(1, sizeof(*analysis));
    struct capture_statistics *stats = &analysis->stats;
    queue_pairs_init(&stats->queue_pairs);
    cyclic_streams_init(&stats->cyclic);
    pauses_init(&stats->pauses, &request->settings, analysis->points);

    read_all(analysis, request);
    settle_counts(analysis);

    const struct cyclic_context context = {analysis->points, request->settings.watchdog_factor,
                                           statistics_dropped(stats), stats->leaps + stats->breaks};
    statistics_describe(stats, results_add(results, "frames"));
    pauses_describe(&stats->pauses, results);
    queue_pairs_describe(&stats->queue_pairs, analysis->points, results);
    adverts_describe(&stats->adverts, results);
    cyclic_streams_describe(&stats->cyclic, &context, results);
    if (request->cell)
        captured_cell_fill(request->cell, &stats->cyclic);
    statistics_judge(stats, request, results);
    for (size_t i = 0; i < results->count && request->settings.measures_only; i++) {
        results->items[i]->verdict = VERDICT_PASS;
        result_had_no_limit(results->items[i]);
    }
    pauses_release(&stats->pauses);
    cyclic_streams_release(&stats->cyclic);
    queue_pairs_release(&stats->queue_pairs);
    free(analysis);
}
