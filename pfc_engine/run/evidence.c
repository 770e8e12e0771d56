#include "pfc_engine/run/evidence.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "pfc_engine/analyze/provenance.h"
#include "pfc_engine/formula/allowance.h"
#include "traffic/base/memory.h"
#include "traffic/pcap/pcapng_writer.h"
#include "traffic/pcap/recorder.h"

#define FACT "capture"

enum {
    MOST_FRAMES = 2 * RECORDER_ENTRIES
};

struct evidence {
    struct engine *engine;
    const struct engine_config *config;
    const struct timing *timing;
    const char *folder;
    bool modelled;
    int64_t epoch_ns; /* the date at which the testbed's clock read 0 */

    int64_t test_began; /* these three are the number of its first entry */
    int64_t result_began;
    int64_t trial_began;
    picos badness;
    struct span pause_end;
    size_t pause_place; /* among the kept */
    size_t kept_count;
    struct recorded kept[RECORDER_ENTRIES]; /* the worst trial, at the port that paused */
    struct recorder recorder;
};

struct placed {
    picos start;
    const struct recorded *entry;
    uint32_t index; /* in the entry */
    uint32_t order;
};

struct timeline {
    struct provenance provenance;
    picos sent_until[MAX_PORTS];
    size_t count;
    struct placed frames[MOST_FRAMES];
};

static struct timeline *timeline_for(const struct evidence *evidence)
{
    const struct traffic_setup *traffic = &evidence->config->traffic;
    struct timeline *timeline = memory_zeroed(1, sizeof(*timeline));
    timeline->provenance =
        (struct provenance){evidence->modelled,
                            {.path = timing_path(evidence->engine, evidence->config->receiver),
                             .dscp = traffic_dscp(traffic, (int)traffic->priority),
                             .priority = (int)traffic->priority}};
    for (size_t i = 0; i < MAX_PORTS; i++)
        timeline->sent_until[i] = -NEVER;
    return timeline;
}

/* A frame that was sent leaves once it is handed over and the wire is free. */
static void place(const struct evidence *evidence, struct timeline *timeline,
                  const struct recorded *entry, picos start)
{
    const picos slot =
        slot_time(entry->length + FCS_BYTES, engine_speed(evidence->engine, entry->port));
    picos *sent_until = &timeline->sent_until[entry->port];
    for (uint32_t i = 0; i < entry->count && timeline->count < MOST_FRAMES; i++) {
        if (entry->sent) {
            start = max_i64(start, *sent_until);
            *sent_until = start + slot;
        }
        timeline->frames[timeline->count] =
            (struct placed){start, entry, i, (uint32_t)timeline->count};
        timeline->count++;
    }
}

static int earliest_first(const void *left, const void *right)
{
    const struct placed *a = left;
    const struct placed *b = right;
    if (a->start == b->start)
        return (int)a->order - (int)b->order;
    return a->start > b->start ? 1 : -1;
}

/* With `port` at MAX_PORTS, each port is an interface. */
static void write_and_free(const struct evidence *evidence, struct timeline *timeline, size_t port,
                           const char *what, FILE *stream)
{
    uint8_t bytes[MAX_FRAME_BYTES];
    qsort(timeline->frames, timeline->count, sizeof(*timeline->frames), earliest_first);
    pcapng_write_section(stream, provenance_write(&timeline->provenance, what).text);
    for (size_t i = 0; i < evidence->config->port_count; i++)
        if (port == MAX_PORTS || port == i)
            pcapng_write_interface(stream, evidence->config->ports[i].name,
                                   engine_speed(evidence->engine, i));
    for (size_t i = 0; i < timeline->count; i++) {
        const struct placed *frame = &timeline->frames[i];
        const struct recorded *entry = frame->entry;
        const struct written_frame written = {port == MAX_PORTS ? entry->port : 0,
                                              entry->sent ? DIRECTION_OUT : DIRECTION_IN,
                                              evidence->epoch_ns + frame->start / NANOSECOND,
                                              bytes,
                                              recorded_frame(entry, frame->index, bytes),
                                              entry->length};
        pcapng_write_frame(stream, &written);
    }
    free(timeline);
}

/* By the clock that the run times frames with. */
static bool timed_start(const struct evidence *evidence, const struct recorded *entry,
                        struct span *start)
{
    const struct port_frame frame = {.bytes = entry->bytes,
                                     .length = entry->length,
                                     .timestamped = entry->timestamped,
                                     .timestamp = entry->timestamp};
    const struct arrival arrival = {.port = entry->port, .seen = entry->seen, .frame = &frame};
    return timing_frame_start(evidence->timing, evidence->engine, &arrival, start);
}

/* By the timestamps and bounds that the trial itself was timed by. */
static void write_trial(const struct evidence *evidence, const struct result *result, FILE *stream)
{
    const struct timing *timing = evidence->timing;
    const size_t port = evidence->config->receiver;
    const struct recorded *pause = &evidence->kept[evidence->pause_place];
    const picos pause_start = span_middle(evidence->pause_end) -
                              wire_time(MIN_FRAME_BYTES, engine_speed(evidence->engine, port));
    struct timeline *timeline = timeline_for(evidence);
    struct capture_settings *settings = &timeline->provenance.settings;
    const double *limit = result_find_parameter(result, "max_response_ns");
    settings->max_response = limit ? llround(*limit * (double)NANOSECOND) : 0;
    bool released = false;
    for (const struct recorded *entry = evidence->kept;
         entry < evidence->kept + evidence->kept_count; entry++) {
        struct span start = entry->seen;
        if (!entry->sent && !timed_start(evidence, entry, &start))
            continue;
        if (entry == pause)
            timeline->sent_until[port] = -NEVER;
        released |= entry > pause && entry->length == PAUSE_LENGTH && entry->sent;
        if (!entry->sent && !released)
            settings->frame_error = max_i64(settings->frame_error, divide_up(span_width(start), 2));
        place(evidence, timeline, entry,
              span_middle(start) + (entry->sent ? 0 : pause->seen.high - pause_start));
    }
    settings->frame_error += timing->method == TIMING_SOFTWARE ? timing->host_latency / 2 : 0;
    settings->pause_error = divide_up(span_width(evidence->pause_end), 2);
    char what[CAPTURE_COMMENT_BYTES / 2] = "";
    text_append(what, sizeof(what),
                "The worst trial of %s, timed by %s. Timestamps mark a frame's start. Frames sent "
                "after the XOFF are placed by the host's clock.",
                result->name, timing_description(timing));
    write_and_free(evidence, timeline, port, what, stream);
}

/* The first entry from which the rest fit on a time line. */
static int64_t oldest_that_fits(struct recorder *recorder)
{
    int64_t number = recorder->count;
    for (int64_t frames = 0; number > max_i64(0, recorder->count - RECORDER_ENTRIES); number--) {
        frames += recorder_entry(recorder, number - 1)->count;
        if (frames > MOST_FRAMES)
            break;
    }
    return number;
}

/* No frame was seen before it was timestamped, and the one seen soonest ties the two clocks. */
static void tie_clocks(struct evidence *evidence, int64_t first, picos offsets[MAX_PORTS])
{
    for (size_t i = 0; i < MAX_PORTS; i++)
        offsets[i] = NEVER;
    for (int64_t number = first; number < evidence->recorder.count; number++) {
        const struct recorded *entry = recorder_entry(&evidence->recorder, number);
        if (entry->timestamped)
            offsets[entry->port] =
                min_i64(offsets[entry->port], entry->seen.high - entry->timestamp);
    }
}

/* Of every port, by the host's clock; none is before entry number `since`. */
static void write_latest(struct evidence *evidence, int64_t since, const struct result *result,
                         FILE *stream)
{
    const struct timing *timing = evidence->timing;
    struct recorder *recorder = &evidence->recorder;
    struct timeline *timeline = timeline_for(evidence);
    const int64_t first = max_i64(since, oldest_that_fits(recorder));
    picos offsets[MAX_PORTS];
    tie_clocks(evidence, first, offsets);
    for (int64_t number = first; number < recorder->count; number++) {
        const struct recorded *entry = recorder_entry(recorder, number);
        place(evidence, timeline, entry,
              entry->timestamped ? entry->timestamp + offsets[entry->port] : entry->seen.high);
    }
    const picos length = engine_now(evidence->engine) - recorder_entry(recorder, first)->seen.low;
    struct capture_settings *settings = &timeline->provenance.settings;
    settings->pause_error = length / CLOCK_TOLERANCE_ONE_IN;
    settings->frame_error =
        timing->host_latency > 0 ? timing->host_latency : ALLOWANCE_HOST_LATENCY;
    char what[CAPTURE_COMMENT_BYTES / 2] = "";
    text_append(what, sizeof(what),
                "The last frames before %s failed. Those sent are placed by the host's clock, and "
                "those received by the NIC's timestamps where it gave any.",
                result->name);
    write_and_free(evidence, timeline, MAX_PORTS, what, stream);
}

struct file_name {
    char text[128];
};

struct evidence *evidence_start(struct engine *engine, const struct timing *timing,
                                const char *folder, bool modelled)
{
    if (!folder)
        return NULL;
    struct evidence *evidence = memory_zeroed(1, sizeof(*evidence));
    const struct engine_config *config = evidence->config = engine_config(engine);
    struct port *ports[MAX_PORTS];
    struct timespec date;
    for (size_t i = 0; i < config->port_count; i++)
        ports[i] = engine_port(engine, i);
    recorder_start(&evidence->recorder, ports, config->port_count, config->clock);
    engine_record(engine, &evidence->recorder);
    evidence->engine = engine;
    evidence->timing = timing;
    evidence->folder = folder;
    evidence->modelled = modelled;
    evidence->badness = -1;
    clock_gettime(CLOCK_REALTIME, &date);
    /* A modelled run replays exactly, so it has no date. */
    evidence->epoch_ns = modelled ? SECOND / NANOSECOND
                                  : date.tv_sec * (SECOND / NANOSECOND) + date.tv_nsec -
                                        engine_now(engine) / NANOSECOND;
    return evidence;
}

void evidence_stop(struct evidence *evidence)
{
    if (!evidence)
        return;
    recorder_stop(&evidence->recorder);
    engine_record(evidence->engine, NULL);
    free(evidence);
}

/* -1 unless it is a pause that the tester's receiving port sent. */
static int quanta_sent(const struct evidence *evidence, const struct recorded *entry)
{
    struct ethernet_frame frame;
    struct pause pause;
    if (!entry->sent || entry->port != evidence->config->receiver ||
        !ethernet_parse(entry->bytes, entry->template.head_length, &frame) ||
        !pause_parse(&frame, &pause))
        return -1;
    return pause_longest_quanta(&pause);
}

/* The timed pause is the trial's last XOFF. What came before an earlier pause only prepared it. */
static void keep_trial(struct evidence *evidence, struct span pause_end, picos badness)
{
    struct recorder *recorder = &evidence->recorder;
    const int64_t oldest = max_i64(evidence->trial_began, recorder->count - RECORDER_ENTRIES);
    int64_t pause = recorder->count - 1;
    while (pause >= oldest && quanta_sent(evidence, recorder_entry(recorder, pause)) <= 0)
        pause--;
    evidence->badness = badness;
    evidence->pause_end = pause_end;
    evidence->kept_count = 0;
    if (pause < oldest)
        return;
    int64_t first = pause;
    while (first > oldest && quanta_sent(evidence, recorder_entry(recorder, first - 1)) < 0)
        first--;
    for (int64_t number = first; number < recorder->count; number++) {
        const struct recorded *entry = recorder_entry(recorder, number);
        evidence->pause_place = number == pause ? evidence->kept_count : evidence->pause_place;
        if (entry->port == evidence->config->receiver)
            evidence->kept[evidence->kept_count++] = *entry;
    }
}

void evidence_offer_pause(struct evidence *evidence, struct span pause_end, picos badness)
{
    if (!evidence)
        return;
    if (badness > evidence->badness)
        keep_trial(evidence, pause_end, badness);
    evidence->trial_began = evidence->recorder.count;
}

void evidence_begin_here(struct evidence *evidence)
{
    if (evidence)
        evidence->result_began = evidence->trial_began = evidence->recorder.count;
}

/* An earlier file is never replaced. */
static FILE *create(const struct evidence *evidence, const struct result *result,
                    struct file_name *name, char path[PATH_MAX])
{
    const double *size = result_find_parameter(result, "frame_size");
    FILE *stream = NULL;
    errno = EEXIST;
    for (int number = 1; !stream && errno == EEXIST; number++) {
        *name = (struct file_name){""};
        text_append(name->text, sizeof(name->text), "%s", result->name);
        if (size)
            text_append(name->text, sizeof(name->text), "-%.0fB", *size);
        if (number > 1)
            text_append(name->text, sizeof(name->text), "-%d", number);
        text_append(name->text, sizeof(name->text), ".pcapng");
        snprintf(path, PATH_MAX, "%s/%s", evidence->folder, name->text);
        stream = fopen(path, "wxe");
    }
    return stream;
}

/* Leaves the name empty if it could not be written. */
static void write_file(struct evidence *evidence, int64_t since, struct result *result,
                       struct file_name *name)
{
    char path[PATH_MAX];
    FILE *stream = create(evidence, result, name, path);
    if (stream) {
        if (evidence->kept_count > 0)
            write_trial(evidence, result, stream);
        else
            write_latest(evidence, since, result, stream);
        const bool whole = !ferror(stream);
        if (fclose(stream) == 0 && whole)
            return;
    }
    result_note(result, "Its capture could not be kept as %s: %s.", name->text, strerror(errno));
    if (stream)
        unlink(path);
    name->text[0] = '\0';
}

void evidence_end_result(struct evidence *evidence, struct result *result)
{
    struct file_name name = {""};
    if (!evidence)
        return;
    if (evidence->kept_count > 0 || result->verdict == VERDICT_FAIL)
        write_file(evidence, evidence->result_began, result, &name);
    if (name.text[0] != '\0')
        result_fact(result, FACT, "%s", name.text);
    evidence->kept_count = 0;
    evidence->badness = -1;
    evidence_begin_here(evidence);
}

void evidence_end_test(struct evidence *evidence, const struct results *results, size_t first)
{
    struct file_name name = {""};
    if (!evidence)
        return;
    for (size_t i = first; i < results->count; i++) {
        struct result *result = results->items[i];
        if (result->verdict != VERDICT_FAIL || result_find_fact(result, FACT))
            continue;
        if (name.text[0] == '\0')
            write_file(evidence, evidence->test_began, result, &name);
        if (name.text[0] != '\0')
            result_fact(result, FACT, "%s", name.text);
    }
    evidence_begin_here(evidence);
    evidence->test_began = evidence->result_began;
}
