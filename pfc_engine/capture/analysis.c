#include "pfc_engine/capture/analysis.h"

#include <stdlib.h>

#include "pfc_engine/capture/census.h"
#include "traffic/memory.h"

enum {
    /* Either side of the origin. Picoseconds reach further, but their sums must fit too. */
    MOST_SECONDS = 1000000
};

struct source {
    struct capture_record record;
    bool has_record;
    struct capture_time last;
    uint8_t channels[CAPTURE_MOST_LINKS][DIRECTIONS]; /* a number plus one, or 0 */
};

struct analysis {
    const struct analysis_request *request;
    struct source sources[MOST_CAPTURE_FILES];
    struct channel channels[MOST_CHANNELS];
    size_t channel_count;
    bool has_origin;
    int64_t origin_seconds;
    struct census census;
};

static bool is_before(struct capture_time a, struct capture_time b)
{
    return a.seconds != b.seconds ? a.seconds < b.seconds : a.fraction < b.fraction;
}

static void advance(struct analysis *analysis, size_t file)
{
    struct source *source = &analysis->sources[file];
    struct capture_time *time = &source->record.time;
    source->has_record =
        capture_reader_next(analysis->request->files[file].reader, &source->record);
    if (!source->has_record || !source->record.stamped)
        return;
    analysis->census.steps_back += is_before(*time, source->last);
    source->last = *time;
    if (file == 1 && analysis->request->settings.offset != 0) {
        const picos fraction = time->fraction + analysis->request->settings.offset;
        const int64_t carry = fraction / SECOND - (fraction % SECOND < 0);
        *time = (struct capture_time){time->seconds + carry, fraction - carry * SECOND};
    }
}

/* Channels beyond the limit share the last. */
static uint8_t channel_of(struct analysis *analysis, size_t file)
{
    struct source *source = &analysis->sources[file];
    const struct capture_link *link = source->record.link;
    uint8_t *number = &source->channels[link->index][sighting_direction(&source->record)];
    if (*number == 0) {
        analysis->census.crowded |= analysis->channel_count == MOST_CHANNELS;
        if (!analysis->census.crowded)
            analysis->channels[analysis->channel_count++] =
                (struct channel){.file = file, .link = link->index, .speed_bps = link->speed_bps};
        *number = (uint8_t)analysis->channel_count;
    }
    struct channel *channel = &analysis->channels[*number - 1];
    channel->declared_resolution = max_i64(channel->declared_resolution, link->resolution);
    return (uint8_t)(*number - 1);
}

static picos stamp_of(struct analysis *analysis, struct capture_time time)
{
    if (!analysis->has_origin || llabs(time.seconds - analysis->origin_seconds) > MOST_SECONDS) {
        if (analysis->has_origin)
            pauses_break(&analysis->census.pauses);
        analysis->census.leaps += analysis->has_origin;
        analysis->has_origin = true;
        analysis->origin_seconds = time.seconds;
    }
    return (time.seconds - analysis->origin_seconds) * SECOND + time.fraction;
}

/* PAUSE may go to the peer's own address, and a cooked header has no destination. */
static bool parse_pause(const struct sighting *sighting, uint16_t opcode, struct pause *pause)
{
    struct ethernet_frame frame = sighting->frame;
    if (key_word(&frame.header.destination) == 0 ||
        (opcode == PAUSE_OPCODE && (frame.header.destination.bytes[0] & 1) == 0))
        frame.header.destination = mac_control_address;
    return !sighting->corrupt && pause_parse(&frame, pause);
}

/* Returns whether it is a pause that a MAC would obey. */
static bool take_pause(struct census *census, const struct sighting *sighting)
{
    const struct ethernet_frame *frame = &sighting->frame;
    const uint16_t opcode = frame->payload_length >= 2 ? get_be16(frame->payload) : 0;
    struct pause pause;
    const bool valid = parse_pause(sighting, opcode, &pause);
    census->pfc += opcode == PFC_OPCODE;
    census->pause += opcode == PAUSE_OPCODE;
    census->invalid_pauses += !valid && (opcode == PFC_OPCODE || opcode == PAUSE_OPCODE);
    if (valid && sighting->stamped)
        pauses_add_pause(&census->pauses, sighting, &pause);
    return valid;
}

static void take_frame(struct census *census, const struct sighting *sighting,
                       const struct channel *channel)
{
    const struct ethernet_frame *frame = &sighting->frame;
    struct roce_packet packet;
    struct numbering numbering = {0};
    census->with_fcs += sighting->had_fcs;
    census->corrupt += sighting->corrupt;
    if (roce_parse(frame, &packet)) {
        numbering.after_loss = queue_pairs_add(&census->queue_pairs, sighting, &packet);
        numbering.mid_message = roce_is_mid_message(&packet);
    } else if (frame->header.ethertype == ETHERTYPE_MAC_CONTROL) {
        if (take_pause(census, sighting))
            return;
    } else if (frame->header.ethertype == ETHERTYPE_LLDP) {
        census->lldp++;
        if (!sighting->corrupt)
            adverts_add(&census->adverts, frame);
    } else {
        cyclic_streams_add(&census->cyclic, sighting, channel);
    }
    if (sighting->stamped)
        pauses_add_frame(&census->pauses, sighting, numbering);
}

static void take_record(struct analysis *analysis, size_t file)
{
    const struct source *source = &analysis->sources[file];
    const struct capture_record *record = &source->record;
    struct census *census = &analysis->census;
    struct sighting sighting = {.stamped = record->stamped, .channel = channel_of(analysis, file)};
    struct channel *channel = &analysis->channels[sighting.channel];
    census->total++;
    census->bytes += (int64_t)record->length;
    census->cut += record->captured < record->length;
    census->unstamped += !record->stamped;
    if (record->stamped) {
        if (!analysis->has_origin)
            census->first_stamp = record->time;
        census->last_stamp = record->time;
        sighting.stamp = stamp_of(analysis, record->time);
        sighting.era = census->leaps;
        channel_note_stamp(channel, sighting.stamp, source->last.fraction);
    }
    if (sighting_of(record, channel, &sighting))
        take_frame(census, &sighting, channel);
    else
        census->undecoded++;
}

/* The file whose record is next; the count of files if none has one. */
static size_t earliest_file(const struct analysis *analysis)
{
    const size_t count = analysis->request->file_count;
    const struct source *sources = analysis->sources;
    size_t best = count;
    for (size_t file = 0; file < count; file++)
        if (sources[file].has_record &&
            (best == count || is_before(sources[file].record.time, sources[best].record.time)))
            best = file;
    return best;
}

static void read_all(struct analysis *analysis)
{
    const struct analysis_request *request = analysis->request;
    for (size_t file = 0; file < request->file_count; file++) {
        analysis->sources[file].last.seconds = INT64_MIN;
        advance(analysis, file);
    }
    while (!*request->stop) {
        const size_t file = earliest_file(analysis);
        if (file == request->file_count)
            break;
        take_record(analysis, file);
        advance(analysis, file);
    }
    pauses_break(&analysis->census.pauses);
}

void analysis_run(const struct analysis_request *request, struct results *results)
{
    struct analysis *analysis = memory_zeroed(1, sizeof(*analysis));
    struct census *census = &analysis->census;
    analysis->request = request;
    queue_pairs_init(&census->queue_pairs);
    cyclic_streams_init(&census->cyclic);
    pauses_init(&census->pauses, &request->settings, analysis->channels);

    read_all(analysis);

    census_describe(census, request, results_add(results, "frames"));
    pauses_describe(&census->pauses, results);
    queue_pairs_describe(&census->queue_pairs, analysis->channels, results);
    adverts_describe(&census->adverts, results);
    cyclic_streams_describe(&census->cyclic, analysis->channels, request->settings.watchdog_factor,
                            results);
    census_check_judged(census, request, results);
    pauses_release(&census->pauses);
    cyclic_streams_release(&census->cyclic);
    queue_pairs_release(&census->queue_pairs);
    free(analysis);
}
