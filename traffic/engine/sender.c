/* Sets up a queue's sender, and puts flows on it and takes them off. transmit.c runs it. */
#include "traffic/engine/engine_private.h"

void sender_begin(struct queue *queue, const struct port_schedule *schedule)
{
    struct engine *engine = queue->engine;
    const struct sender before = queue->sender;
    struct sender *sender = &queue->sender;
    const int64_t speed = engine_speed(engine, queue->index);
    *sender = (struct sender){
        .port = queue->port,
        .engine = engine,
        .speed_bps = speed,
        .schedule = *schedule,
        .timers = schedule->obeys_pfc ? &engine->ports[queue->index].timers : NULL,
        .next_send = NEVER,
        .unpaced.turns = before.unpaced.turns,
        .blocked_since = NEVER,
        .wire = wire_clock_make(queue->port, speed, engine->config.mtu + TAGGED_OVERHEAD_BYTES)};
    for (int priority = 0; priority < PRIORITIES; priority++)
        sender->paced[priority].turns = before.paced[priority].turns;
    if (schedule->by_launch_time)
        sender->schedule.by_launch_time = launch_clock_start(
            &sender->launch, queue->port, engine->config.clock, schedule->due.low);
    if (schedule->by_wire)
        filler_build(&sender->filler, &port_abilities(queue->port)->mac,
                     engine_largest_filler(engine, queue->index));
}

struct send_order *sender_order_of(const struct flow *flow)
{
    struct sender *sender = &flow->queue->sender;
    return is_unpaced(flow) ? &sender->unpaced : &sender->paced[flow->priority];
}

void sender_add(struct flow *flow)
{
    struct sender *sender = &flow->queue->sender;
    struct send_order *order = sender_order_of(flow);
    const picos lead = sender->schedule.by_launch_time ? WIRE_LEAD : 0;
    sender->next_send = min_i64(sender->next_send, sender->schedule.due.low - lead);
    if (flow->left == 0 || flow->timetable.due >= sender->schedule.due.high)
        return;
    sender->skips |= flow->policy == FLOW_SKIPS;
    if (is_unpaced(flow)) {
        order->turns[order->count++].flow = flow;
        return;
    }
    send_order_add(order, flow);
    sender->paced_priorities |= 1U << flow->priority;
    sender->paced_count++;
}

/* A paced flow is moved to the top of its heap, as if it were the first due, and taken off. */
void sender_remove(struct flow *flow)
{
    struct send_order *order = sender_order_of(flow);
    send_order_empty_line(order);
    size_t place = 0;
    while (place < order->count && order->turns[place].flow != flow)
        place++;
    if (place == order->count)
        return;
    if (is_unpaced(flow)) {
        order->turns[place] = order->turns[--order->count];
        return;
    }
    send_order_promote(order, place);
    sender_remove_first(&flow->queue->sender, order, flow);
}

void sender_discard(const struct flow *flow)
{
    struct batch *batch = &flow->queue->sender.batch;
    size_t kept = 0;
    for (size_t i = batch->first; i < batch->end; i++) {
        if (batch->entries[i].flow == flow) {
            batch->frames -= batch->runs[i].count;
            continue;
        }
        batch->runs[kept] = batch->runs[i];
        batch->entries[kept++] = batch->entries[i];
    }
    batch->first = 0;
    batch->end = kept;
}
