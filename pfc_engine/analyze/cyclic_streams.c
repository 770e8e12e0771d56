#include "pfc_engine/analyze/cyclic_streams.h"

#include <stdlib.h>

#include "traffic/base/memory.h"

/* A step of the clock is suspected if timestamps and a cycle counter part by more in one gap. */
#define LONGEST_LATENESS (10 * MILLISECOND)
/* Of the time that one stream is followed for, so that its sums fit. */
#define LONGEST_STREAM (NEVER / 4)

void cyclic_streams_init(struct cyclic_streams *streams)
{
    streams->streams = memory_zeroed(MOST_CYCLIC_STREAMS, sizeof(*streams->streams));
    streams->exchanges = memory_zeroed(MOST_CYCLIC_STREAMS, sizeof(*streams->exchanges));
    key_table_init(&streams->table, MOST_CYCLIC_STREAMS);
    key_table_init(&streams->exchange_table, MOST_CYCLIC_STREAMS);
    profinet_connections_init(&streams->connections);
}

void cyclic_streams_release(struct cyclic_streams *streams)
{
    key_table_release(&streams->table);
    key_table_release(&streams->exchange_table);
    profinet_connections_release(&streams->connections);
    free(streams->streams);
    free(streams->exchanges);
}

/* `variant` tells streams of one ID between the same two addresses apart. */
static struct cyclic_stream *stream_of(struct cyclic_streams *streams,
                                       const struct decoded_frame *decoded, uint32_t id,
                                       uint64_t variant)
{
    const struct ethernet_header *header = &decoded->frame.header;
    const struct table_key key = {{key_word(&header->source), key_word(&header->destination),
                                   (uint64_t)decoded->network << 32 | id, variant, decoded->point}};
    const int number = key_table_number(&streams->table, &key);
    streams->unfollowed_frames += number == TABLE_FULL;
    if (number == TABLE_FULL)
        return NULL;
    struct cyclic_stream *stream = &streams->streams[number];
    stream->header = *header;
    stream->point = decoded->point;
    stream->id = id;
    stream->frame_bytes = decoded->frame_bytes;
    return stream;
}

static void add_gap(struct cyclic_stream *stream, struct gap gap)
{
    if (stream->elapsed + gap.timestamped > LONGEST_STREAM) {
        stream->steps++;
        return;
    }
    stream->elapsed += gap.timestamped;
    const picos at = stream->elapsed - gap.resolution / 2;
    cycles_add(&stream->cycles,
               &(struct cycle_frame){{at, at + gap.resolution}, .counted = gap.counted});
}

static picos error_of(struct gap gap)
{
    return gap.counted == CYCLES_NO_COUNTER ? 0 : llabs(gap.timestamped - gap.counted);
}

/* Frames that were held up are followed by others that catch up. After a step they are on time. */
static void settle_suspect(struct cyclic_stream *stream, bool next_is_on_time)
{
    if (error_of(stream->suspect) == 0)
        return;
    if (next_is_on_time) {
        stream->steps++;
        stream->longest_step = max_i64(stream->longest_step, stream->suspect.timestamped);
    } else {
        add_gap(stream, stream->suspect);
    }
    stream->suspect = (struct gap){0};
}

/* A step of the clock is a gap in every stream at once. */
static bool others_kept_time(const struct cyclic_stream *stream,
                             const struct decoded_frame *decoded, struct gap gap)
{
    const picos step = min_i64(error_of(gap), gap.timestamped);
    return gap.timestamped > LONGEST_LATENESS &&
           silence_log_longest_since(decoded->silences, stream->last_timestamp) < step - step / 8;
}

/* The gap across a step of the clock is unknown, and is left out. So is a repeated frame. */
static void time_frame(struct cyclic_stream *stream, const struct decoded_frame *decoded,
                       picos counted, const struct capture_point *point)
{
    const bool first = stream->frames++ == 0;
    if (counted == 0)
        return;
    const struct gap gap = {first ? 0 : decoded->timestamp - stream->last_timestamp, counted,
                            capture_point_resolution(point)};
    const bool stepped = !first && (gap.timestamped < 0 || decoded->epoch != stream->epoch);
    const picos error = error_of(gap);
    settle_suspect(stream, stepped || error < min_i64(error_of(stream->suspect), counted) / 4);
    const bool belied = error > LONGEST_LATENESS + gap.timestamped / CLOCK_TOLERANCE_ONE_IN &&
                        stream->last_error < error / 4;
    if (stepped)
        stream->steps++;
    else if (!belied)
        add_gap(stream, gap);
    else if (others_kept_time(stream, decoded, gap))
        add_gap(stream, (struct gap){gap.timestamped, CYCLES_NO_COUNTER, gap.resolution});
    else
        stream->suspect = gap;
    stream->last_error = error;
    if (stream->timed_frames == 0)
        stream->first_timestamp = decoded->timestamp;
    stream->recent[stream->timed_frames++ % RECENT_TIMESTAMPS] = decoded->timestamp;
    stream->last_timestamp = decoded->timestamp;
    stream->epoch = decoded->epoch;
}

static void note_data_status(struct cyclic_stream *stream, uint8_t status)
{
    const uint8_t healthy = PROFINET_PROVIDER_RUNNING | PROFINET_STATION_HEALTHY;
    const bool valid = status & PROFINET_DATA_VALID;
    stream->data_status = status;
    stream->unhealthy_frames += (status & healthy) != healthy;
    /* A provider's data is invalid until it has started up. */
    stream->invalid_frames = valid && !stream->was_valid ? 0 : stream->invalid_frames + !valid;
    stream->was_valid |= valid;
}

static void add_profinet(struct cyclic_streams *streams, const struct decoded_frame *decoded,
                         const struct profinet_view *view, const struct capture_point *point)
{
    const struct ethernet_header *header = &decoded->frame.header;
    streams->profinet_frames++;
    streams->unstamped_frames += !decoded->timestamped;
    if (decoded->corrupt || !decoded->timestamped)
        return;
    const struct profinet_connection *connection =
        profinet_connection_of(&streams->connections, header, decoded->timestamp);
    struct cyclic_stream *stream =
        stream_of(streams, decoded, view->frame_id, connection ? connection->generation : 0);
    if (!stream)
        return;
    if (connection && connection->released) {
        stream->frames += stream->frames > 0;
        return;
    }
    const struct profinet_relation *relation =
        profinet_relation_of(connection, &header->source, view->frame_id);
    if (relation && stream->own_factor == 0) {
        stream->own_factor = relation->watchdog_factor;
        stream->own_cycle = relation->cycle;
        stream->provider = relation->from_device ? PROVIDER_IS_DEVICE : PROVIDER_IS_CONTROLLER;
    }
    picos counted = CYCLES_NO_COUNTER;
    if (!decoded->cut && stream->has_counter)
        counted = profinet_counted_time(stream->counter, view->cycle_counter,
                                        max_i64(0, decoded->timestamp - stream->last_timestamp));
    /* A counter that stands or goes back over so long a gap has restarted. */
    if (counted == 0 && decoded->timestamp - stream->last_timestamp > LONGEST_LATENESS &&
        view->cycle_counter != stream->counter)
        counted = CYCLES_NO_COUNTER;
    stream->has_counter = !decoded->cut;
    if (counted != 0)
        stream->counter = view->cycle_counter;
    if (!decoded->cut)
        note_data_status(stream, view->data_status);
    time_frame(stream, decoded, counted, point);
}

static void add_profinet_message(struct cyclic_streams *streams,
                                 const struct decoded_frame *decoded,
                                 const struct profinet_message *message)
{
    const struct ethernet_header *header = &decoded->frame.header;
    if (!profinet_connections_add(&streams->connections, header, message, decoded->timestamp))
        return;
    for (size_t i = 0; i < streams->table.count; i++) {
        struct cyclic_stream *stream = &streams->streams[i];
        const bool sent = mac_equal(&stream->header.source, &header->source) &&
                          mac_equal(&stream->header.destination, &header->destination);
        const bool received = mac_equal(&stream->header.source, &header->destination) &&
                              mac_equal(&stream->header.destination, &header->source);
        if (stream->exchange || stream->released)
            continue;
        stream->consumer_gave_up |= received && message->event == PROFINET_WATCHDOG_EXPIRED;
        if ((sent || received) && message->event == PROFINET_RELEASE) {
            stream->released = true;
            stream->released_at = decoded->timestamp;
        }
    }
}

/* The same for both legs. A device sets a bit of the source, and a gateway swaps the addresses. */
static struct table_key ends_of(const struct decoded_frame *decoded)
{
    struct mac ends[] = {decoded->frame.header.source, decoded->frame.header.destination};
    ends[0].bytes[0] |= 2;
    ends[1].bytes[0] |= 2;
    const bool swap = key_word(&ends[0]) > key_word(&ends[1]);
    return (struct table_key){{key_word(&ends[swap]), key_word(&ends[!swap]), decoded->network}};
}

static void note_state(struct cyclic_streams *streams, const struct decoded_frame *decoded,
                       const struct process_data *request)
{
    const struct table_key ends = ends_of(decoded);
    for (size_t i = 0; i < streams->table.count; i++) {
        struct cyclic_stream *stream = &streams->streams[i];
        if (!stream->exchange)
            continue;
        const uint64_t *words =
            streams->exchange_table.keys[stream->exchange - streams->exchanges].words;
        if (words[0] != ends.words[0] || words[1] != ends.words[1])
            continue;
        ethercat_exchange_note_state(stream->exchange, request, decoded->timestamp);
        if (request->requested_state < ETHERCAT_OPERATIONAL && !stream->released) {
            stream->released = true;
            stream->released_at = decoded->timestamp;
        }
    }
}

/* Process data may go on in a lower state, and is then timed as ever. A master that halts it has
 * taken every device out of OP, and asks for a state before it starts again. With only one of
 * those two signs, the gap is in doubt. Returns whether the gap before this frame is left out. */
static bool take_halt(struct cyclic_stream *stream, const struct decoded_frame *decoded)
{
    struct ethercat_exchange *exchange = stream->exchange;
    const picos gap = decoded->timestamp - stream->last_timestamp;
    if (!stream->released || stream->frames < 2 || decoded->epoch != stream->epoch ||
        gap <= 2 * max_i64(stream->cycles.longest_gap, stream->elapsed / (stream->frames - 1)))
        return false;
    const bool all_left = exchange->all_left || exchange->idle;
    const bool asked = exchange->changed_at > stream->last_timestamp;
    if (!all_left && !asked)
        return false;
    if (!all_left || !asked)
        stream->longest_halt = max_i64(stream->longest_halt, gap);
    if (stream->leg == LEG_OUT && stream->point == exchange->legs[LEG_OUT].point)
        exchange->halted = min_i64(NEVER / 4, exchange->halted + gap);
    stream->frames++;
    stream->last_timestamp = decoded->timestamp;
    return true;
}

static void add_ethercat(struct cyclic_streams *streams, const struct decoded_frame *decoded,
                         const struct ethernet_frame *frame, const struct capture_point *point)
{
    struct process_data data;
    streams->ethercat_frames++;
    streams->unstamped_frames += !decoded->timestamped;
    if (decoded->corrupt || !decoded->timestamped || !process_data_of(frame, decoded->cut, &data))
        return;
    if (data.requested_state != 0)
        note_state(streams, decoded, &data);
    if (data.count == 0)
        return;
    const struct ethercat_datagram *first = &data.datagrams[0];
    struct table_key key = ends_of(decoded);
    key.words[3] = (uint64_t)first->command << 32 | first->address;
    const int number = key_table_number(&streams->exchange_table, &key);
    streams->unfollowed_frames += number == TABLE_FULL;
    if (number == TABLE_FULL)
        return;
    const enum leg leg = ethercat_exchange_add(&streams->exchanges[number], decoded, &data);
    struct cyclic_stream *stream =
        stream_of(streams, decoded, first->address, (uint64_t)(leg + 1) << 32 | first->command);
    if (!stream)
        return;
    stream->exchange = &streams->exchanges[number];
    stream->leg = leg;
    stream->datagrams = (int64_t)data.count;
    if (!take_halt(stream, decoded))
        time_frame(stream, decoded, CYCLES_NO_COUNTER, point);
    stream->released &= stream->exchange->changing_state &&
                        decoded->timestamp - stream->released_at <= ETHERCAT_STATE_CHANGE;
}

void cyclic_streams_add(struct cyclic_streams *streams, const struct decoded_frame *decoded,
                        const struct capture_point *point)
{
    const struct ethernet_frame *frame = &decoded->frame;
    struct profinet_view view;
    struct profinet_message message;
    struct ethernet_frame inner;
    if (profinet_parse_cyclic(frame, &view))
        add_profinet(streams, decoded, &view, point);
    else if (frame->header.ethertype == ETHERTYPE_ETHERCAT)
        add_ethercat(streams, decoded, frame, point);
    else if (ethercat_from_udp(frame, &inner))
        add_ethercat(streams, decoded, &inner, point);
    else if (decoded->timestamped && !decoded->corrupt && profinet_parse_message(frame, &message))
        add_profinet_message(streams, decoded, &message);
}

/* An exchange is timed on the way out, unless that is only the odd frame that came back
 * unanswered. */
bool cyclic_stream_is_shown(const struct cyclic_stream *stream)
{
    const struct ethercat_exchange *exchange = stream->exchange;
    if (!exchange)
        return stream->frames > 0;
    if (2 * exchange->legs[LEG_OUT].frames < exchange->legs[LEG_BACK].frames)
        return stream->leg == LEG_BACK;
    return stream->leg == LEG_OUT && mac_equal(&stream->header.source, &exchange->master);
}

static bool is_split(const struct cyclic_streams *streams, const struct cyclic_stream *stream,
                     const struct capture_point *points)
{
    for (const struct cyclic_stream *other = streams->streams;
         other != END_OF(streams->streams, streams->table.count); other++)
        if (other->id == stream->id && mac_equal(&other->header.source, &stream->header.source) &&
            mac_equal(&other->header.destination, &stream->header.destination) &&
            capture_points_are_consecutive(&points[other->point], &points[stream->point]))
            return true;
    return false;
}

/* A controller often gives the outputs of all its devices one frame ID. */
static bool has_namesake(const struct cyclic_streams *streams, const struct cyclic_stream *stream)
{
    for (size_t i = 0; i < streams->table.count && !stream->exchange; i++) {
        const struct cyclic_stream *other = &streams->streams[i];
        if (other->id == stream->id && mac_equal(&other->header.source, &stream->header.source) &&
            !mac_equal(&other->header.destination, &stream->header.destination))
            return true;
    }
    return false;
}

void cyclic_streams_describe(struct cyclic_streams *streams, const struct cyclic_context *context,
                             struct results *results)
{
    for (size_t i = 0; i < streams->table.count; i++) {
        struct cyclic_stream *stream = &streams->streams[i];
        if (!cyclic_stream_is_shown(stream) ||
            (context->watchdog_factor == 0 && stream->frames < FEWEST_CYCLIC_FRAMES))
            continue;
        stream->split = is_split(streams, stream, context->points);
        stream->has_namesake = has_namesake(streams, stream);
        settle_suspect(stream, true);
        cycles_finish(&stream->cycles);
        cyclic_stream_describe(stream, context, results_add(results, CYCLIC_RESULT));
    }
}
