#include "traffic/engine/engine_private.h"
#include "traffic/frame/cyclic.h"
#include "traffic/frame/numbered.h"
#include "traffic/pcap/recorder.h"

static bool reflect(const struct flow *flow, struct port *port, const struct port_frame *frame)
{
    struct cyclic_frame copy;
    const struct ethernet_header *sent = &flow->stream.pattern->shapes[0].udp.ethernet;
    const struct ethernet_header header = {.source = port_abilities(port)->mac,
                                           .tagged = sent->tagged,
                                           .priority = sent->priority,
                                           .vlan = sent->vlan};
    return !cyclic_reflect(&copy, frame->bytes, frame->length, header) ||
           port_send_run(port, QUEUE_DATA, run_of(&copy.template, 0, 1), false) == 1;
}

bool schedule_reflect(const struct flow *flow, const struct arrival *arrival)
{
    return reflect(flow, engine_port(flow->engine, arrival->port), arrival->frame);
}

#define NO_QUEUE_PAIR UINT32_MAX
enum {
    /* Up to here a gap is taken at its word: asking the sending core would slow them both. */
    USUAL_GAP_FRAMES = 64,
    FEWEST_ALIKE = 4, /* for which the vector loop pays */
    NOT_NUMBERED = 2 * (SEQUENCE_MASK + 1)
};

/* A burst is read first and counted afterwards, so that the counters' cache lines are on their way
 * while the later frames are parsed, and no parse waits for a counter's store. */
struct reading {
    uint32_t queue_pair;
    uint32_t sequence; /* or NOT_NUMBERED */
    uint32_t sent_ns;  /* 0 for none; of no use if another tester's clock gave it */
    uint32_t unused;   /* so that one vector store writes it */
};

/* A copy that the DUT flooded to another port is in no count. */
static bool is_expected(const struct queue *queue, struct queue_pair_plan plan)
{
    return (size_t)(plan.port & ~QUEUE_PAIR_SHARED) == queue->index;
}

static bool read_numbered(struct queue *queue, const struct port_frame *frame, picos now,
                          struct reading *reading)
{
    const struct core_counts *counts = &queue->worker->counts;
    struct numbered_frame read;
    const bool is_ours = numbered_parse(frame->bytes, frame->length, &read);
    const uint32_t queue_pair = read.stream - FIRST_SCHEDULED_QUEUE_PAIR;
    if (!is_ours || queue_pair >= counts->queue_pairs || counts->plans[queue_pair].traced) {
        if (!is_ours || read.stream != NO_STREAM)
            classify_frame(queue, frame, (struct span){queue->traffic.drained_at, now});
        return false;
    }
    const struct queue_pair_plan plan = counts->plans[queue_pair];
    if (!is_expected(queue, plan))
        return false;
    counts->arrivals[plan.flow].ce_frames += read.congested;
    if (queue->sender.schedule.checks_icrc && read.is_roce &&
        !roce_icrc_is_right(&read.roce, frame->bytes + frame->length))
        counts->arrivals[plan.flow].icrc_bad++;
    queue->receiver.wire_bytes += (int64_t)frame->length;
    *reading = (struct reading){queue_pair, read.has_sequence ? read.sequence : NOT_NUMBERED,
                                .sent_ns = read.sent_ns};
    return true;
}

/* For a frame that is no usual RoCEv2 or UDP of a flow to this port. Returns whether it gave a
 * reading. It is kept out of the loop below, which has no registers to spare. */
__attribute__((noinline)) static bool
read_other(struct queue *queue, const struct port_frame *frame, picos now, struct reading *reading)
{
    const struct core_counts *counts = &queue->worker->counts;
    struct cyclic_mark mark;
    if (!cyclic_parse_ours(frame->bytes, frame->length, &mark) ||
        mark.stream - FIRST_SCHEDULED_QUEUE_PAIR >= counts->queue_pairs ||
        counts->plans[mark.stream - FIRST_SCHEDULED_QUEUE_PAIR].traced)
        return read_numbered(queue, frame, now, reading);
    const uint32_t queue_pair = mark.stream - FIRST_SCHEDULED_QUEUE_PAIR;
    const struct queue_pair_plan plan = counts->plans[queue_pair];
    const struct flow *flow = queue->engine->scheduled[plan.flow];
    if (flow->reflected && flow->to == queue->index)
        queue->receiver.unreflected_frames += !reflect(flow, queue->port, frame);
    if (!is_expected(queue, plan))
        return false;
    queue->receiver.wire_bytes += (int64_t)frame->length;
    *reading = (struct reading){queue_pair, mark.sequence, .sent_ns = mark.sent_ns};
    return true;
}

/* Reads frames until one is for read_other(), and returns that one. Unless it checks ICRCs it calls
 * nothing, and so keeps all that it needs in registers. */
__attribute__((always_inline)) static inline const struct port_frame *
read_streams(struct queue *queue, const struct port_frame *frame, const struct port_frame *last,
             struct reading **readings, bool checks_icrc)
{
    const struct core_counts *counts = &queue->worker->counts;
    const struct queue_pair_plan *plans = counts->plans;
    const uint32_t queue_pairs = counts->queue_pairs;
    const uint8_t port = (uint8_t)queue->index;
    struct reading *reading = *readings;
    size_t bytes = 0;
    for (; frame < last; frame++) {
        struct roce_view view;
        const uint8_t *end = frame->bytes + frame->length;
        if (RARELY(!roce_parse_ours(frame->bytes, frame->length, &view) ||
                   view.queue_pair - FIRST_SCHEDULED_QUEUE_PAIR >= queue_pairs))
            break;
        const uint32_t queue_pair = view.queue_pair - FIRST_SCHEDULED_QUEUE_PAIR;
        const struct queue_pair_plan *plan = &plans[queue_pair];
        if (RARELY(plan->port != port))
            break;
        __builtin_prefetch(&counts->sinks[queue_pair], 1);
        if (RARELY(view.udp.ecn == ECN_CE))
            counts->arrivals[plan->flow].ce_frames++;
        if (checks_icrc && !roce_icrc_is_right(&view, end))
            counts->arrivals[plan->flow].icrc_bad++;
        bytes += frame->length;
        *reading++ =
            (struct reading){queue_pair, view.opcode == ROCE_CNP ? NOT_NUMBERED : view.sequence,
                             .sent_ns = roce_send_time(&view, end)};
    }
    queue->receiver.wire_bytes += (int64_t)bytes;
    *readings = reading;
    return frame;
}

#ifdef __x86_64__
#include <immintrin.h>

/* Reads the whole burst as read_streams() would, if its frames are like the first but for their
 * queue pair, number and time. Otherwise it returns false, and has counted nothing. */
__attribute__((target("avx2"))) static bool read_alike(struct queue *queue,
                                                       const struct port_frame *frames,
                                                       size_t count, struct reading *readings)
{
    struct roce_view view;
    const size_t length = frames->length;
    if (!roce_parse_ours(frames->bytes, length, &view) || view.udp.ecn == ECN_CE ||
        view.opcode == ROCE_CNP)
        return false;
    const struct roce_windows windows = roce_windows_of(&view, frames->bytes, length);
    const __m256i ip = _mm256_loadu_si256((const void *)(frames->bytes + windows.ip));
    const __m128i udp = _mm_loadu_si128((const void *)(frames->bytes + windows.udp));
    /* Makes the first three words of a reading from those of the wire; -1 gives a zero. */
    const __m128i order = _mm_setr_epi8(3, 2, 1, -1, 7, 6, 5, -1, 11, 10, 9, 8, -1, -1, -1, -1) |
                          _mm_setr_epi32(0, 0, windows.time != 0 ? 0 : -1, 0);
    __m256i ip_differences = _mm256_setzero_si256();
    __m128i udp_differences = _mm_setzero_si128();
    __m128i highest = _mm_setzero_si128();
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = frames[i].bytes;
        if (RARELY(frames[i].length != length))
            return false;
        /* GCC would split a plain unaligned load in two. */
        ip_differences |= _mm256_lddqu_si256((const void *)(bytes + windows.ip)) ^ ip;
        udp_differences |= _mm_loadu_si128((const void *)(bytes + windows.udp)) ^ udp;
        const uint8_t *numbers = bytes + windows.udp + UDP_BYTES + BTH_QUEUE_PAIR_OFFSET;
        const __m128i words = _mm_insert_epi32(_mm_loadl_epi64((const void *)numbers),
                                               (int)get_le32(bytes + windows.time), 2);
        const __m128i reading = _mm_sub_epi32(_mm_shuffle_epi8(words, order),
                                              _mm_cvtsi32_si128(FIRST_SCHEDULED_QUEUE_PAIR));
        highest = _mm_max_epu32(highest, reading);
        _mm_storeu_si128((void *)&readings[i], reading);
    }
    const struct core_counts counts = queue->worker->counts;
    const uint32_t last = (uint32_t)_mm_cvtsi128_si32(highest);
    if (!_mm256_testz_si256(ip_differences, _mm256_loadu_si256((const void *)windows.ip_mask)) ||
        !_mm_testz_si128(udp_differences, _mm_loadu_si128((const void *)windows.udp_mask)) ||
        last >= counts.queue_pairs)
        return false;
    /* Of queue pairs that all go to one port, any speaks for the rest. */
    const size_t to_check = last < counts.leading_to_one_port ? 1 : count;
#pragma GCC unroll 4
    for (size_t i = 0; i < to_check; i++)
        if (RARELY(counts.plans[readings[i].queue_pair].port != queue->index))
            return false;
    for (size_t i = 0; queue->sender.schedule.checks_icrc && i < count; i++) {
        const uint8_t *bytes = frames[i].bytes;
        struct roce_view its = view;
        its.udp.ip = bytes + (view.udp.ip - frames->bytes);
        its.udp.udp = bytes + windows.udp;
        if (!roce_icrc_is_right(&its, bytes + length))
            counts.arrivals[counts.plans[readings[i].queue_pair].flow].icrc_bad++;
    }
    queue->receiver.wire_bytes += (int64_t)(count * length);
    return true;
}
#endif

/* Returns how many of the frames are to be counted. */
__attribute__((noinline)) static size_t read_burst(struct queue *queue,
                                                   const struct port_frame *frame, size_t count,
                                                   picos now, struct reading *readings)
{
    const struct port_frame *last = frame + count;
    struct reading *next = readings;
#ifdef __x86_64__
    if (count >= FEWEST_ALIKE && __builtin_cpu_supports("avx2") &&
        read_alike(queue, frame, count, readings)) {
        frame = last;
        next += count;
    }
#endif
    while (frame < last) {
        frame = queue->sender.schedule.checks_icrc ? read_streams(queue, frame, last, &next, true)
                                                   : read_streams(queue, frame, last, &next, false);
        if (frame < last)
            next += read_other(queue, frame++, now, next);
    }
    queue->receiver.wire_bytes += (next - readings) * (FCS_BYTES + PREAMBLE_AND_GAP_BYTES);
    return (size_t)(next - readings);
}

/* Frames that one burst sent in order, and one burst received, are counted in one step. */
static uint32_t run_length(const struct reading *first)
{
    uint32_t length = 1;
    while (first[length].queue_pair == first->queue_pair &&
           first[length].sent_ns == first->sent_ns &&
           first[length].sequence == first->sequence + length)
        length++;
    return length;
}

/* How many frames the sender has numbered, which tells how often the numbers have wrapped. */
static int64_t sent_so_far(const struct flow *flow, uint32_t queue_pair)
{
    return stream_share_of(&flow->stream, queue_pair - flow->first_queue_pair,
                           atomic_load_explicit(&flow->taken, memory_order_acquire));
}

/* For frames that are not simply the next ones. */
__attribute__((noinline)) static void count_irregular(const struct engine *engine,
                                                      struct sink *sink,
                                                      const struct reading *first, uint32_t count)
{
    const struct queue_pair_plan *plan = &engine->plans[first->queue_pair];
    if (first->sequence == NOT_NUMBERED) {
        sink->next = sink->received += count;
        return;
    }
    if (plan->remote && sink->next == 0)
        sink->first_sequence = first->sequence;
    const int64_t sent = plan->remote || sink_gap_before(sink, first->sequence) <= USUAL_GAP_FRAMES
                             ? SENT_NOT_KNOWN
                             : sent_so_far(engine->scheduled[plan->flow], first->queue_pair);
    for (uint32_t i = 0; i < count; i++)
        sink_accept(sink, first->sequence + i, sent);
}

static inline void count_latency(struct arrivals *arrivals, uint32_t sent_ns, size_t count,
                                 picos now, uint32_t now_ns)
{
    latency_add(&arrivals->latency, now_ns - (sent_ns & ~UINT32_C(1)), (int64_t)count);
    if (now - arrivals->heard_at > arrivals->longest_silence)
        arrivals->longest_silence = now - arrivals->heard_at;
    arrivals->heard_at = now;
}

/* A frame with no number that is taken for the next one is counted just as it should be. */
__attribute__((always_inline)) static inline void
count_run(const struct worker *worker, struct sink *sink, const struct queue_pair_plan *plan,
          const struct reading *first, uint32_t length, picos now, uint32_t now_ns)
{
    const uint32_t gap = sink_gap_before(sink, first->sequence);
    if (gap == 0) {
        sink_accept_next(sink, length);
    } else if (length == 1 && plan->remote && first->sequence != NOT_NUMBERED &&
               sink_is_duplicate(sink, gap)) {
        sink->duplicates++;
        return;
    } else {
        count_irregular(worker->engine, sink, first, length);
    }
    if (!plan->remote && first->sent_ns != 0)
        count_latency(&worker->counts.arrivals[plan->flow], first->sent_ns, length, now, now_ns);
}

/* After the last reading comes one of no queue pair, which ends its run. */
__attribute__((noinline)) static void count_readings(const struct worker *worker,
                                                     const struct reading *reading, picos now)
{
    struct sink *const sinks = worker->counts.sinks;
    const struct queue_pair_plan *const plans = worker->counts.plans;
    const uint32_t now_ns = (uint32_t)(now / NANOSECOND);
    for (uint32_t queue_pair = reading->queue_pair; queue_pair != NO_QUEUE_PAIR;) {
        struct sink *sink = &sinks[queue_pair];
        const struct queue_pair_plan *plan = &plans[queue_pair];
        /* The next one is loaded before this run's stores, which it would otherwise wait for. */
        const uint32_t next = reading[1].queue_pair;
        if (next != queue_pair) {
            count_run(worker, sink, plan, reading++, 1, now, now_ns);
            queue_pair = next;
            continue;
        }
        const uint32_t length = run_length(reading);
        queue_pair = reading[length].queue_pair;
        count_run(worker, sink, plan, reading, length, now, now_ns);
        reading += length;
    }
}

static void count_burst(struct queue *queue, const struct port_frame *frames, size_t count,
                        struct span seen)
{
    const struct leak_watch *watch = &queue->engine->ports[queue->index].leak_watch;
    struct receiver *receiver = &queue->receiver;
    struct reading readings[PORT_BURST + 1];
    const size_t ours = read_burst(queue, frames, count, seen.high, readings);
    if (ours == 0)
        return;
    readings[ours].queue_pair = NO_QUEUE_PAIR;
    count_readings(queue->worker, readings, seen.high);
    /* Frames that may have waited in the ring since before the storm prove no leak. */
    if (seen.low >= watch->from && seen.high <= watch->until)
        for (size_t i = 0; i < ours; i++)
            receiver->leaked_frames +=
                watch->priorities >> queue->engine->plans[readings[i].queue_pair].priority & 1;
    if (receiver->frames == 0) {
        receiver->heard.low = seen.high;
        receiver->first_frames = (int64_t)ours;
    }
    receiver->frames += (int64_t)ours;
    receiver->heard.high = seen.high;
    receiver->wait = max_i64(receiver->wait, seen.high - seen.low);
}

bool receive_burst(struct queue *queue, picos now)
{
    struct engine *engine = queue->engine;
    struct port_frame frames[PORT_BURST];
    const size_t count = port_receive(queue->port, frames);
    const struct span seen = {queue->traffic.drained_at, count > 0 ? engine_now(engine) : now};
    if (engine->recorder && !engine->recorder->is_paused)
        recorder_received(engine->recorder, queue->index, seen, frames, count);
    if (count > 0 && RARELY(queue->monitor != NULL))
        monitor_received(queue->monitor, frames, count, seen.high);
    if (count > 0 && queue->worker->counts.queue_pairs > 0)
        count_burst(queue, frames, count, seen);
    else
        for (size_t i = 0; i < count; i++)
            classify_frame(queue, &frames[i], seen);
    if (count < PORT_BURST)
        queue->traffic.drained_at = now;
    return count == PORT_BURST;
}
