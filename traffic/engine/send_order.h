/* Which of a queue's flows sends next. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "traffic/base/units.h"

struct flow;

/* The unpaced flows of a queue, which take turns, or its paced flows of one priority.
 *
 * Paced flows are in `turns`, a heap by when they are due, or in the line, a FIFO that is in order
 * by itself. Flows of one rate keep their order, so after its turn a flow is usually due later than
 * all in the line. It then joins the line's end, which takes no sorting. */
struct send_order {
    struct turn {
        picos due;
        struct flow *flow;
    } * turns; /* NULL until a flow is added that would go in it */
    size_t count;
    struct flow *line_first; /* NULL while the line is empty */
    struct flow *line_last;
};

/* All of these are for paced flows. */
void send_order_add(struct send_order *order, struct flow *flow);
/* The order must have a flow. */
struct flow *send_order_first(const struct send_order *order);
/* For the flow that was the first due, once its timetable has moved on. Without `may_line` it goes
 * into the heap. */
void send_order_requeue(struct send_order *order, struct flow *flow, bool may_line);
void send_order_remove_first(struct send_order *order, const struct flow *flow);
/* Puts every flow in `turns`. */
void send_order_empty_line(struct send_order *order);
/* Makes the flow at this place of `turns` the first, for send_order_remove_first() alone. */
void send_order_promote(struct send_order *order, size_t place);
