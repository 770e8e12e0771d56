#include "pfc_engine/bench/hold.h"

/* A host stall of nearly seven eighths of a pause is survived. */
enum {
    REFRESHES_PER_PAUSE = 8
};
/* The part of a pause that is left for jitter between the send call and the wire. */
enum {
    JITTER_ONE_IN = 16
};

void hold_init(struct hold *hold, struct port *port, struct clock *clock, int priority,
               int64_t speed_bps)
{
    *hold = (struct hold){
        .port = port, .clock = clock, .pause_length = quanta_time(PAUSE_MAX_QUANTA, speed_bps)};
    const struct pause xoff = pause_for_priority(priority, PAUSE_MAX_QUANTA);
    const struct pause xon = pause_for_priority(priority, 0);
    pause_write(hold->xoff, &port_abilities(port)->mac, &xoff);
    pause_write(hold->xon, &port_abilities(port)->mac, &xon);
}

static bool send_frame(struct hold *hold, const uint8_t *bytes, bool stamp)
{
    const struct frame_template template = template_of_bytes(bytes, PAUSE_LENGTH);
    const struct port_burst burst = {.template = &template, .count = 1, .stamp = stamp};
    struct span call = {.low = clock_now(hold->clock)};
    if (port_send(hold->port, QUEUE_CONTROL, &burst) == 0)
        return false;
    call.high = clock_now(hold->clock);
    if (hold->active)
        hold->worst_gap = max_i64(hold->worst_gap, span_between(hold->last_sent, call).high);
    hold->last_sent = call;
    return true;
}

bool hold_begin(struct hold *hold, bool refreshed, bool stamp)
{
    if (!send_frame(hold, hold->xoff, stamp))
        return false;
    hold->active = true;
    hold->refreshed = refreshed;
    hold->began = hold->last_sent.low;
    return true;
}

bool hold_end(struct hold *hold, bool stamp)
{
    if (!send_frame(hold, hold->xon, stamp))
        return false;
    hold->active = false;
    return true;
}

picos hold_deadline(const struct hold *hold)
{
    if (!hold->active || !hold->refreshed)
        return NEVER;
    return hold->last_sent.low + hold->pause_length / REFRESHES_PER_PAUSE;
}

void hold_refresh_if_due(struct hold *hold, picos now)
{
    if (now >= hold_deadline(hold))
        send_frame(hold, hold->xoff, false);
}

bool hold_lapsed(const struct hold *hold, picos now)
{
    const picos gap = max_i64(hold->worst_gap, hold->active ? now - hold->last_sent.low : 0);
    return gap > hold->pause_length - hold->pause_length / JITTER_ONE_IN;
}
