/* Sends the scheduled flows of one transmit queue, in bursts that may mix them. */
#pragma once

#include "traffic/engine/launch_clock.h"
#include "traffic/engine/pause_timers.h"
#include "traffic/engine/scheduled_flow.h"
#include "traffic/engine/send_order.h"
#include "traffic/engine/timetable.h"
#include "traffic/engine/wire_clock.h"
#include "traffic/frame/filler.h"

/* How far ahead of the wire a wire-paced ring is kept, if it has room. */
#define WIRE_LEAD (5 * MILLISECOND)

struct queue;

/* Frames that have their numbers, and that the port has not yet taken. */
struct batch {
    struct frame_run runs[PORT_BURST];
    struct batch_entry {
        struct flow *flow; /* NULL for fillers */
        picos due;         /* with wire pacing, by how much the frame misses its place */
        picos spacing;
    } entries[PORT_BURST];
    size_t first;
    size_t end;
    int64_t frames;
};

struct sender {
    struct port *port;
    const struct engine *engine;
    int64_t speed_bps;
    struct port_schedule schedule;
    const struct pause_timers *timers; /* NULL to ignore PFC */
    picos next_send;                   /* NEVER once it will send no more */
    picos held_until;

    struct send_order paced[PRIORITIES];
    unsigned paced_priorities; /* a bit for each order that has flows */
    size_t paced_count;
    struct send_order unpaced;
    size_t next_unpaced;
    bool skips; /* some flow does */
    unsigned paused_priorities;
    picos paused_since[PRIORITIES];
    struct batch batch;
    int64_t frames;
    int64_t wire_bytes; /* of those frames, without fillers */
    picos stop_lag;     /* these two are as in struct port_counters */
    bool was_refused;

    /* The time since which it has had frames to send and sent none; and its count then. */
    picos blocked_since;
    int64_t blocked_at_frames;
    bool stuck; /* it ended so */

    struct wire_clock wire;
    int64_t position_bytes; /* how far the wire's time has been given out */

    /* With wire pacing the wire is never idle, and a frame's time is a count of bytes. */
    struct filler filler;
    int64_t wire_frames;
    picos slip;
    struct launch_clock launch;
};

/* sender.c. All but the last are for the queue's own core. */
/* Drops every flow and frame that it had, and takes the new terms. */
void sender_begin(struct queue *queue, const struct port_schedule *schedule);
void sender_add(struct flow *flow);
void sender_remove(struct flow *flow);
/* Drops those of the flow's frames that the port has not yet taken. */
void sender_discard(const struct flow *flow);
/* The order that the flow is in while it runs. */
struct send_order *sender_order_of(const struct flow *flow);

/* transmit.c. Both are for the queue's own core. */
/* Sends at most a few bursts. Returns when to call it again; NEVER once it will send no more. */
picos transmit_due(struct queue *queue, picos now);
/* As schedule_settle_pauses(). */
void transmit_settle_pauses(struct queue *queue, picos now);

/* `count` frames, due `spacing` apart, were handed over `lateness` after the first was due. */
static inline void departures_add(struct departures *departures, int64_t count, picos lateness,
                                  picos spacing, picos tolerance)
{
    departures->frames += count;
    departures->latest = max_i64(departures->latest, lateness);
    if (lateness <= tolerance)
        return;
    spacing = max_i64(1, spacing);
    departures->late_frames += lateness - tolerance > (count - 1) * spacing
                                   ? count
                                   : divide_up(lateness - tolerance, spacing);
}
