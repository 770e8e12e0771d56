#include "pfc_engine/generate/receiver.h"

#include "traffic/frame/cyclic.h"
#include "traffic/frame/roce.h"

static void take_other(struct receiver_queue *queue, const struct port_frame *received, picos now)
{
    struct ethernet_frame frame;
    struct pause pause;
    const bool parsed = ethernet_parse(received->bytes, received->length, &frame);
    if (parsed && pause_parse(&frame, &pause)) {
        pause_timers_apply(queue->timers, &pause, now, queue->speed_bps);
        queue->pause_frames++;
        queue->pause_source = frame.header.source;
    } else if (!parsed || !neighbours_take(&queue->neighbours, queue->port, &frame)) {
        bystanders_note(&queue->bystanders, parsed ? &frame : NULL, queue->neighbour);
    }
}

bool reflect_frame(struct port *port, const struct stream_setup *stream,
                   const struct port_frame *frame)
{
    struct cyclic_frame copy;
    struct ethernet_header header = stream_header(stream);
    header.source = port_abilities(port)->mac;
    return !cyclic_reflect(&copy, frame->bytes, frame->length, header) ||
           port_send_run(port, QUEUE_DATA, run_of(&copy.template, 0, 1), false) == 1;
}

enum {
    /* Up to here a gap is taken at its word: asking the sending core would slow them both. */
    USUAL_GAP_FRAMES = 64
};

/* A burst is read first and counted afterwards, so that the counters' cache lines are on their way
 * while the later frames are parsed, and no parse waits for a counter's store. */
struct reading {
    uint32_t queue_pair;
    uint32_t sequence;
    uint32_t sent_ns; /* 0 for none */
    uint16_t stream;
    bool numbered;
    bool remote;
};

/* For a frame that is no RoCEv2 or UDP of this job's. Returns whether it gave a reading. It is kept
 * out of the loop below, which has no registers to spare. */
__attribute__((noinline)) static bool read_other(struct receiver_queue *queue,
                                                 const struct port_frame *frame, picos now,
                                                 struct reading *reading)
{
    struct cyclic_mark mark;
    if (!cyclic_parse_ours(frame->bytes, frame->length, &mark) ||
        mark.stream - FIRST_STREAM_QUEUE_PAIR >= queue->ledger->queue_pairs) {
        take_other(queue, frame, now);
        return false;
    }
    const uint32_t queue_pair = mark.stream - FIRST_STREAM_QUEUE_PAIR;
    const struct queue_pair_plan plan = queue->ledger->plans[queue_pair];
    const struct stream_setup *stream = queue->setups[plan.stream];
    if (stream->reflect && stream->to == queue->port_index)
        queue->unreflected_frames += !reflect_frame(queue->port, stream, frame);
    if (plan.port != queue->port_index)
        return false;
    queue->wire_bytes += (int64_t)frame->length;
    *reading = (struct reading){queue_pair,  mark.sequence, plan.remote ? 0 : mark.sent_ns,
                                plan.stream, true,          plan.remote};
    return true;
}

/* Returns how many of the frames are ours. */
static size_t read_burst(struct receiver_queue *queue, const struct port_frame *frames,
                         size_t count, picos now, struct reading *readings)
{
    const struct ledger ledger = *queue->ledger;
    const size_t port = queue->port_index;
    const bool check_icrc = queue->check_icrc;
    size_t ours = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct roce_view view;
        const uint8_t *end = frames[i].bytes + frames[i].length;
        if (!roce_parse_ours(frames[i].bytes, frames[i].length, &view) ||
            view.queue_pair - FIRST_STREAM_QUEUE_PAIR >= ledger.queue_pairs) {
            ours += read_other(queue, &frames[i], now, &readings[ours]);
            continue;
        }
        /* A copy that the device flooded to another port is in no count. */
        const uint32_t queue_pair = view.queue_pair - FIRST_STREAM_QUEUE_PAIR;
        if (ledger.plans[queue_pair].port != port)
            continue;
        const struct queue_pair_plan plan = ledger.plans[queue_pair];
        __builtin_prefetch(&ledger.sinks[queue_pair], 1);
        if (view.udp.ecn == ECN_CE)
            ledger.streams[plan.stream].ce_frames++;
        if (check_icrc && !roce_icrc_is_right(&view, end))
            ledger.streams[plan.stream].icrc_bad++;
        bytes += frames[i].length;
        readings[ours++] = (struct reading){
            queue_pair,  view.sequence,           plan.remote ? 0 : roce_send_time(&view, end),
            plan.stream, view.opcode != ROCE_CNP, plan.remote};
    }
    queue->wire_bytes += (int64_t)(bytes + ours * (FCS_BYTES + PREAMBLE_AND_GAP_BYTES));
    return ours;
}

/* Frames that one burst sent in order, and one burst received, are counted in one step. */
static size_t run_length(const struct reading *first, size_t most)
{
    size_t length = 1;
    while (length < most && first[length].queue_pair == first->queue_pair &&
           first[length].sequence == first->sequence + length &&
           first[length].sent_ns == first->sent_ns)
        length++;
    return length;
}

/* How many frames the sender has numbered, which tells how often the numbers have wrapped. */
static int64_t sent_so_far(const struct ledger *ledger, uint32_t queue_pair)
{
    const struct lane *lane = ledger->lanes[queue_pair];
    return stream_share_of(&lane->stream, queue_pair - lane->first_queue_pair,
                           atomic_load_explicit(&lane->taken, memory_order_acquire));
}

static void count_numbered(const struct ledger *ledger, const struct reading *first, uint32_t count)
{
    struct sink *sink = &ledger->sinks[first->queue_pair];
    const uint32_t gap = sink_gap_before(sink, first->sequence);
    if (gap == 0) {
        sink_accept_next(sink, count);
        return;
    }
    const int64_t sent = first->remote || gap <= USUAL_GAP_FRAMES
                             ? SENT_NOT_KNOWN
                             : sent_so_far(ledger, first->queue_pair);
    for (uint32_t i = 0; i < count; i++)
        sink_accept(sink, first->sequence + i, sent);
}

static void count_latency(struct stream_arrivals *arrivals, uint32_t sent_ns, size_t count,
                          picos now, uint32_t now_ns)
{
    latency_add(&arrivals->latency, now_ns - (sent_ns & ~UINT32_C(1)), (int64_t)count);
    if (now - arrivals->heard_at > arrivals->longest_silence)
        arrivals->longest_silence = now - arrivals->heard_at;
    arrivals->heard_at = now;
}

static void count_burst(const struct ledger *ledger, const struct reading *readings, size_t count,
                        picos now)
{
    const uint32_t now_ns = (uint32_t)(now / NANOSECOND);
    for (size_t i = 0, length = 0; i < count; i += length) {
        const struct reading *reading = &readings[i];
        struct sink *sink = &ledger->sinks[reading->queue_pair];
        length = run_length(reading, count - i);
        if (reading->remote && sink->next == 0)
            sink->first_sequence = reading->sequence;
        if (reading->numbered)
            count_numbered(ledger, reading, (uint32_t)length);
        else
            sink->next = sink->received += (int64_t)length;
        if (reading->sent_ns != 0)
            count_latency(&ledger->streams[reading->stream], reading->sent_ns, length, now, now_ns);
    }
}

bool receiver_pass(struct receiver_queue *queue, struct clock *clock, picos now)
{
    struct port_frame frames[PORT_BURST];
    struct reading readings[PORT_BURST];
    const size_t count = port_receive(queue->port, frames);
    const picos drained_before = queue->drained_at;
    if (count < PORT_BURST)
        queue->drained_at = now;
    if (count == 0)
        return false;

    now = clock_now(clock);
    const size_t ours = read_burst(queue, frames, count, now, readings);
    count_burst(queue->ledger, readings, ours, now);
    /* Frames that may have waited in the ring since before the hold prove no leak. */
    if (drained_before >= atomic_load_explicit(&queue->leak_watch->from, memory_order_relaxed) &&
        now <= atomic_load(&queue->leak_watch->until))
        for (size_t i = 0; i < ours; i++)
            queue->leaked_frames += queue->leak_watch->priorities >>
                                        queue->ledger->plans[readings[i].queue_pair].priority &
                                    1;
    if (queue->frames == 0) {
        queue->first_heard_at = now;
        queue->first_frames = (int64_t)ours;
    }
    queue->frames += (int64_t)ours;
    queue->heard_at = ours > 0 ? now : queue->heard_at;
    return count == PORT_BURST;
}
