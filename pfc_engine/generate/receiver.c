#include "pfc_engine/generate/receiver.h"

#include "traffic/frame/roce.h"

static void take_other(struct receiver_queue *queue, const struct port_frame *received, picos now)
{
    struct ethernet_frame frame;
    struct pause pause;
    const bool parsed = ethernet_parse(received->bytes, received->length, &frame);
    if (parsed && pause_parse(&frame, &pause)) {
        pause_timers_apply(queue->timers, &pause, now, queue->speed_bps);
        queue->pause_frames++;
    } else {
        bystanders_note(&queue->bystanders, parsed ? &frame : NULL, queue->neighbour);
    }
}

static inline void check_frame(const struct ledger *ledger, const struct roce_view *view,
                               const uint8_t *end, uint32_t now_ns, bool check_icrc)
{
    const uint32_t queue_pair = view->queue_pair - FIRST_STREAM_QUEUE_PAIR;
    const struct queue_pair_plan plan = ledger->plans[queue_pair];
    struct sink *sink = &ledger->sinks[queue_pair];
    struct stream_arrivals *stream = &ledger->streams[plan.stream];
    if (plan.remote && sink->next == 0)
        sink->first_sequence = view->sequence;
    if (view->opcode == ROCE_CNP)
        sink->next = ++sink->received;
    else
        sink_accept(sink, view->sequence, INT64_MAX);
    if (view->udp.ecn == ECN_CE)
        stream->ce_frames++;
    if (check_icrc && !roce_icrc_is_right(view, end))
        stream->icrc_bad++;
    const uint32_t sent_ns = plan.remote ? 0 : roce_send_time(view, end);
    if (sent_ns != 0)
        latency_add(&stream->latency, now_ns - (sent_ns & ~UINT32_C(1)));
}

bool receiver_pass(struct receiver_queue *queue, struct clock *clock, picos now)
{
    struct port_frame frames[PORT_BURST];
    const size_t count = port_receive(queue->port, frames);
    const picos drained_before = queue->drained_at;
    if (count < PORT_BURST)
        queue->drained_at = now;
    if (count == 0)
        return false;

    now = clock_now(clock);
    const uint32_t now_ns = (uint32_t)(now / NANOSECOND);
    const struct ledger ledger = *queue->ledger;
    /* Frames that may have waited in the ring since before the hold prove no leak. */
    const bool holding =
        drained_before >= atomic_load_explicit(&queue->leak_watch->from, memory_order_relaxed);
    const unsigned held = holding ? queue->leak_watch->priorities : 0;
    int64_t ours = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct roce_view view;
        if (!roce_parse_ours(frames[i].bytes, frames[i].length, &view)) {
            take_other(queue, &frames[i], now);
            continue;
        }
        /* A copy that the device flooded to another port, or a leftover, is in no count. */
        const uint32_t queue_pair = view.queue_pair - FIRST_STREAM_QUEUE_PAIR;
        if (queue_pair >= ledger.queue_pairs || ledger.plans[queue_pair].port != queue->port_index)
            continue;
        check_frame(&ledger, &view, frames[i].bytes + frames[i].length, now_ns, queue->check_icrc);
        if (held != 0)
            queue->leaked_frames += held >> ledger.plans[queue_pair].priority & 1;
        ours++;
        bytes += frames[i].length + FCS_BYTES + PREAMBLE_AND_GAP_BYTES;
    }
    if (queue->frames == 0)
        queue->first_heard_at = now;
    queue->frames += ours;
    queue->wire_bytes += (int64_t)bytes;
    queue->heard_at = ours > 0 ? now : queue->heard_at;
    return count == PORT_BURST;
}
