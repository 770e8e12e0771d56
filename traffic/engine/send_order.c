#include "traffic/engine/engine_private.h"

/* Puts the turn in the place of the heap's first, and moves it down to where it belongs. */
static void sift_down(struct send_order *order, struct turn turn)
{
    struct turn *heap = order->turns;
    const size_t count = order->count;
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && heap[child + 1].due < heap[child].due;
        if (heap[child].due > turn.due)
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = turn;
}

void send_order_add(struct send_order *order, struct flow *flow)
{
    size_t place = order->count++;
    for (; place > 0 && order->turns[(place - 1) / 2].due > flow->timetable.due;
         place = (place - 1) / 2)
        order->turns[place] = order->turns[(place - 1) / 2];
    order->turns[place] = (struct turn){flow->timetable.due, flow};
}

static void heap_remove_first(struct send_order *order)
{
    order->count--;
    sift_down(order, order->turns[order->count]);
}

struct flow *send_order_first(const struct send_order *order)
{
    struct flow *lined = order->line_first;
    return lined && (order->count == 0 || lined->timetable.due < order->turns[0].due)
               ? lined
               : order->turns[0].flow;
}

void send_order_requeue(struct send_order *order, struct flow *flow, bool may_line)
{
    const bool was_lined = flow == order->line_first;
    if (was_lined)
        order->line_first = flow->next_in_line;
    if (!may_line || (order->line_first && flow->timetable.due < order->line_last->timetable.due)) {
        if (was_lined)
            send_order_add(order, flow);
        else
            sift_down(order, (struct turn){flow->timetable.due, flow});
        return;
    }
    if (!was_lined)
        heap_remove_first(order);
    *(order->line_first ? &order->line_last->next_in_line : &order->line_first) = flow;
    order->line_last = flow;
    flow->next_in_line = NULL;
}

void send_order_remove_first(struct send_order *order, const struct flow *flow)
{
    if (flow == order->line_first)
        order->line_first = flow->next_in_line;
    else
        heap_remove_first(order);
}

void send_order_empty_line(struct send_order *order)
{
    for (; order->line_first; order->line_first = order->line_first->next_in_line)
        send_order_add(order, order->line_first);
}

void send_order_promote(struct send_order *order, size_t place)
{
    for (; place > 0; place = (place - 1) / 2)
        order->turns[place] = order->turns[(place - 1) / 2];
}
