#include "pfc_engine/capture/cyclic_streams.h"

#include <stdlib.h>

#include "pfc_engine/measure/cycles.h"
#include "pfc_engine/warning.h"
#include "traffic/frame/bytes.h"
#include "traffic/frame/ethercat.h"
#include "traffic/frame/profinet.h"
#include "traffic/memory.h"

/* How far stamps and a cycle counter may part in one gap, before a step of the clock is suspected.
 */
#define LONGEST_LATENESS (10 * MILLISECOND)
/* Of the time that one stream is followed for, so that its sums fit. */
#define LONGEST_STREAM (NEVER / 4)

enum {
    USUAL_WATCHDOG_FACTOR = 3,
    FEWEST_FRAMES = 3,
};

/* An EtherCAT frame is seen going out and coming back. Only one leg gives the stream. */
enum leg {
    LEG_OUT,
    LEG_UNSURE, /* its address looks returned, but no device has worked on it */
    LEG_BACK,
};

/* From one frame of a stream to the next. */
struct gap {
    picos stamped;
    picos counted; /* as in a cycle_frame */
    picos resolution;
};

struct cyclic_stream {
    struct cycles cycles;
    struct ethernet_header header;
    uint8_t channel;
    uint32_t id; /* a frame ID, or a logical address */
    uint8_t command;
    enum leg leg;
    int64_t frames;
    int64_t frame_bytes;
    picos last_stamp;
    int64_t era;
    picos elapsed;      /* without the gaps that were left out */
    picos last_error;   /* of the latest gap, against the counter */
    struct gap suspect; /* it waits for the next gap; all zeros for none */
    int64_t steps;      /* of the clock, as far as can be told */
    picos longest_step;
    bool has_counter;
    uint16_t counter;
    uint8_t data_status;
    int64_t unhealthy_frames;
};

void cyclic_streams_init(struct cyclic_streams *streams)
{
    *streams = (struct cyclic_streams){
        .streams = memory_zeroed(MOST_CYCLIC_STREAMS, sizeof(*streams->streams))};
    table_init(&streams->table, MOST_CYCLIC_STREAMS);
}

void cyclic_streams_release(struct cyclic_streams *streams)
{
    table_release(&streams->table);
    free(streams->streams);
}

static struct cyclic_stream *stream_of(struct cyclic_streams *streams,
                                       const struct sighting *sighting, uint32_t id,
                                       uint8_t command, enum leg leg)
{
    const struct ethernet_header *header = &sighting->frame.header;
    const struct table_key key = {{key_word(&header->source), key_word(&header->destination),
                                   (uint64_t)command << 32 | id, leg, sighting->channel}};
    const int number = table_number(&streams->table, &key);
    streams->unfollowed_frames += number == TABLE_FULL;
    if (number == TABLE_FULL || !sighting->stamped)
        return NULL;
    struct cyclic_stream *stream = &streams->streams[number];
    stream->header = *header;
    stream->channel = sighting->channel;
    stream->id = id;
    stream->command = command;
    stream->leg = leg;
    stream->frame_bytes = sighting->frame_bytes;
    return stream;
}

static void add_gap(struct cyclic_stream *stream, struct gap gap)
{
    if (stream->elapsed + gap.stamped > LONGEST_STREAM) {
        stream->steps++;
        return;
    }
    stream->elapsed += gap.stamped;
    const picos at = stream->elapsed - gap.resolution / 2;
    cycles_add(&stream->cycles,
               &(struct cycle_frame){{at, at + gap.resolution}, .counted = gap.counted});
}

static picos error_of(struct gap gap)
{
    return gap.counted == CYCLES_NO_COUNTER ? 0 : llabs(gap.stamped - gap.counted);
}

/* Frames that were held up are followed by others that catch up. After a step they are on time. */
static void settle_suspect(struct cyclic_stream *stream, bool next_is_on_time)
{
    if (error_of(stream->suspect) == 0)
        return;
    if (next_is_on_time) {
        stream->steps++;
        stream->longest_step = max_i64(stream->longest_step, stream->suspect.stamped);
    } else {
        add_gap(stream, stream->suspect);
    }
    stream->suspect = (struct gap){0};
}

/* The gap across a step of the clock is unknown, and is left out. So is a repeated frame. */
static void time_frame(struct cyclic_stream *stream, const struct sighting *sighting, picos counted,
                       const struct channel *channel)
{
    const bool first = stream->frames++ == 0;
    if (counted == 0)
        return;
    const struct gap gap = {first ? 0 : sighting->stamp - stream->last_stamp, counted,
                            channel_resolution(channel)};
    const bool stepped = !first && (gap.stamped < 0 || sighting->era != stream->era);
    const picos error = error_of(gap);
    settle_suspect(stream, stepped || error < min_i64(error_of(stream->suspect), counted) / 4);
    if (stepped)
        stream->steps++;
    else if (error > LONGEST_LATENESS + gap.stamped / CLOCK_TOLERANCE_ONE_IN &&
             stream->last_error < error / 4)
        stream->suspect = gap;
    else
        add_gap(stream, gap);
    stream->last_error = error;
    stream->last_stamp = sighting->stamp;
    stream->era = sighting->era;
}

static void add_profinet(struct cyclic_streams *streams, const struct sighting *sighting,
                         const struct channel *channel)
{
    const uint8_t healthy =
        PROFINET_DATA_VALID | PROFINET_PROVIDER_RUNNING | PROFINET_STATION_HEALTHY;
    struct profinet_view view;
    if (!profinet_parse_cyclic(&sighting->frame, &view))
        return;
    streams->profinet_frames++;
    struct cyclic_stream *stream = stream_of(streams, sighting, view.frame_id, 0, LEG_OUT);
    if (!stream || sighting->corrupt)
        return;
    picos counted = CYCLES_NO_COUNTER;
    if (!sighting->cut && stream->has_counter)
        counted = profinet_counted_time(stream->counter, view.cycle_counter,
                                        max_i64(0, sighting->stamp - stream->last_stamp));
    stream->has_counter = !sighting->cut;
    if (counted != 0)
        stream->counter = view.cycle_counter;
    stream->data_status = view.data_status;
    stream->unhealthy_frames += !sighting->cut && (view.data_status & healthy) != healthy;
    time_frame(stream, sighting, counted, channel);
}

/* Of a frame that is cut in its first datagram, the header still tells the stream. */
static bool find_process_data(const struct sighting *sighting, struct ethercat_datagram *datagram)
{
    struct ethercat_reader reader;
    if (!ethercat_parse(&sighting->frame, &reader))
        return false;
    for (struct ethercat_reader before = reader;; before = reader) {
        if (!ethercat_next(&reader, datagram)) {
            if (!sighting->cut || before.left < ETHERCAT_DATAGRAM_HEADER_BYTES)
                return false;
            *datagram = (struct ethercat_datagram){.command = before.next[0],
                                                   .address = get_le32(before.next + 2)};
            return ethercat_is_process_data(datagram);
        }
        if (ethercat_is_process_data(datagram))
            return true;
    }
}

static void add_ethercat(struct cyclic_streams *streams, const struct sighting *sighting,
                         const struct channel *channel)
{
    struct ethercat_datagram datagram;
    streams->ethercat_frames++;
    if (sighting->corrupt || !find_process_data(sighting, &datagram))
        return;
    enum leg leg = LEG_OUT;
    if (ethercat_has_returned(&sighting->frame.header))
        leg = datagram.working_counter > 0 ? LEG_BACK : LEG_UNSURE;
    struct cyclic_stream *stream =
        stream_of(streams, sighting, datagram.address, datagram.command, leg);
    if (stream)
        time_frame(stream, sighting, CYCLES_NO_COUNTER, channel);
}

void cyclic_streams_add(struct cyclic_streams *streams, const struct sighting *sighting,
                        const struct channel *channel)
{
    if (sighting->frame.header.ethertype == ETHERTYPE_PROFINET)
        add_profinet(streams, sighting, channel);
    else if (sighting->frame.header.ethertype == ETHERTYPE_ETHERCAT)
        add_ethercat(streams, sighting, channel);
}

static bool is_same_exchange(const struct cyclic_stream *a, const struct cyclic_stream *b)
{
    struct mac sources[] = {a->header.source, b->header.source};
    sources[0].bytes[0] |= 2;
    sources[1].bytes[0] |= 2;
    return a->id == b->id && a->command == b->command && mac_equal(&sources[0], &sources[1]);
}

/* The earlier leg wins, unless it is only the odd frame that came back unanswered. */
static bool has_better_leg(const struct cyclic_streams *streams, const struct cyclic_stream *stream)
{
    for (size_t i = 0; i < streams->table.count; i++) {
        const struct cyclic_stream *other = &streams->streams[i];
        if (other->leg != stream->leg && is_same_exchange(stream, other) &&
            (other->leg < stream->leg ? 2 * other->frames >= stream->frames
                                      : 2 * stream->frames < other->frames))
            return true;
    }
    return false;
}

static void name_stream(const struct cyclic_stream *stream, struct result *result)
{
    const bool profinet = stream->header.ethertype == ETHERTYPE_PROFINET;
    const struct mac_text source = mac_text(&stream->header.source);
    text_append(result->subject, sizeof(result->subject), "%s %s 0x%0*x",
                profinet ? "PROFINET" : "EtherCAT", source.text, profinet ? 4 : 8, stream->id);
    result_parameter(result, profinet ? "frame_id" : "logical_address", stream->id);
    result_parameter(result, "frame_size", (double)stream->frame_bytes);
    result_fact(result, "protocol", "%s", profinet ? "profinet" : "ethercat");
    result_fact(result, "source", "%s", source.text);
    result_fact(result, "destination", "%s", mac_text(&stream->header.destination).text);
    if (stream->has_counter)
        result_fact(result, "data_status", "0x%02x", stream->data_status);
    text_append(result->method, sizeof(result->method),
                "Gaps between stamps, whose own jitter is included. Missed cycles are read from "
                "%s, and include any frame that the capture lost.",
                stream->has_counter ? "the cycle counter" : "the gaps");
}

static void judge(const struct cyclic_stream *stream, const struct channel *channel,
                  int64_t watchdog_factor, struct result *result)
{
    const struct cycles *cycles = &stream->cycles;
    const picos resolution = channel_resolution(channel);
    const int64_t factor = watchdog_factor > 0 ? watchdog_factor : USUAL_WATCHDOG_FACTOR;
    const double cycle = result_find_metric(result, "cycle_ns")->value * (double)NANOSECOND;
    const double allowed = (double)factor * cycle;
    const picos last_silence = channel->stamps.high - stream->last_stamp;
    const bool tripped = (double)(cycles->longest_gap - resolution) > allowed;
    const bool may_trip = (double)(cycles->longest_gap + resolution) > allowed;
    /* A connection that was closed looks like a device that died. */
    const bool ends_early = stream->steps == 0 && (double)(last_silence - resolution) > allowed;
    enum verdict verdict = VERDICT_PASS;
    if (watchdog_factor > 0 && (may_trip || ends_early || stream->steps > 0))
        verdict = tripped ? VERDICT_FAIL : VERDICT_INCONCLUSIVE;
    const char *const outcomes[] = {"is within", "may or may not trip", "would trip"};
    result_judge(result, verdict,
                 "%s has a cycle of %s and missed %ld. Its longest gap, %s, %s a watchdog of %ld "
                 "cycles.%s",
                 result->subject, time_text((picos)cycle).text, (long)cycles->missed,
                 time_text(cycles->longest_gap).text, outcomes[may_trip + tripped], (long)factor,
                 stream->steps > 0 ? " Not every gap could be timed." : "");
    if (ends_early)
        text_append(result->reason, sizeof(result->reason),
                    " It stops %s before the capture does: it was closed, or its device died.",
                    time_text(last_silence).text);
    if (result->verdict == VERDICT_PASS && (tripped || ends_early || cycles->missed > 0))
        warning_add(result, "%s", result->reason);
    if (stream->unhealthy_frames > 0)
        warning_add(result,
                    "In %ld frames the data was invalid, the provider stopped, or the "
                    "station had a problem.",
                    (long)stream->unhealthy_frames);
    if (stream->longest_step > 0)
        warning_add(result,
                    "The cycle counter belies a gap of %s. The capture's clock stepped, or the "
                    "sender stalled or restarted.",
                    time_text(stream->longest_step).text);
    if (stream->steps > 0)
        result_note(result, "Its stamps step %ld times; those gaps are left out of the figures.",
                    (long)stream->steps);
}

static void describe(const struct cyclic_stream *stream, const struct channel *channel,
                     int64_t watchdog_factor, struct result *result)
{
    const struct cycles *cycles = &stream->cycles;
    const picos resolution = channel_resolution(channel);
    name_stream(stream, result);
    channel_describe(channel, result);
    result_count(result, "cyclic_frames", stream->frames);
    if (stream->frames < FEWEST_FRAMES) {
        result_judge(result, VERDICT_INCONCLUSIVE, "%s has too few frames to show its cycle.",
                     result->subject);
        return;
    }
    /* A counter gives the cycle, however unevenly the frames came. */
    if (cycles->spanned == 0 || !(stream->has_counter || cycles_are_regular(cycles))) {
        result_judge(result, VERDICT_INCONCLUSIVE,
                     "%s has no steady cycle: over a quarter of its gaps are far from one.",
                     result->subject);
        return;
    }
    cycles_describe(cycles, cycles, result);
    const picos gap = cycles->longest_gap;
    const struct span bounds = {max_i64(0, gap - resolution),
                                max_i64(gap, stream->longest_step) + resolution};
    result_metric(result, "longest_gap_ns", estimate_of_time(gap, bounds));
    judge(stream, channel, watchdog_factor, result);
}

void cyclic_streams_describe(struct cyclic_streams *streams, const struct channel *channels,
                             int64_t watchdog_factor, struct results *results)
{
    for (size_t i = 0; i < streams->table.count; i++) {
        struct cyclic_stream *stream = &streams->streams[i];
        const int64_t fewest = watchdog_factor > 0 ? 1 : FEWEST_FRAMES;
        if (stream->frames < fewest || has_better_leg(streams, stream))
            continue;
        settle_suspect(stream, true);
        cycles_finish(&stream->cycles);
        describe(stream, &channels[stream->channel], watchdog_factor,
                 results_add(results, CYCLIC_RESULT));
    }
}
