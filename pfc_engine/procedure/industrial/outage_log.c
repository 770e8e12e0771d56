#include "pfc_engine/procedure/industrial/outage_log.h"

#include "pfc_engine/measure/estimate.h"

static enum ring_state state_at(const struct outage_log *log, picos time)
{
    if (time >= log->began[RING_MENDED])
        return RING_MENDED;
    return time >= log->began[RING_BROKEN] ? RING_BROKEN : RING_WHOLE;
}

/* The frame that ends it was `due`, and surely took `delay` longer than the one before. */
static void end_silence(struct outage_log *log, picos due, picos delay, picos longest)
{
    const picos cycle = log->cycle;
    const picos first_missing = log->lost > 0 ? log->lost_due.low : due;
    /* The first frame that is lost may have been under way when the link changed. */
    const enum ring_state state = state_at(log, min_i64(due, first_missing + cycle));
    struct outage *worst = &log->worst[state];
    /* Of the cycles that the tester missed at either end, half are taken to have been lost. */
    const picos down = log->lost > 0 ? (span_width(log->lost_due) + due - log->last_due) / 2 : 0;
    const picos least = (log->surely_lost + 1) * cycle + delay;
    span_raise(&worst->silence, (struct span){least, max_i64(least, longest)});
    worst->length = max_i64(worst->length, down + delay);
    worst->surely_lost = max_i64(worst->surely_lost, log->surely_lost);
    worst->outlasted_state |= log->surely_lost > 1 && state_at(log, due) != state;
    log->lost = log->surely_lost = log->in_doubt = 0;
}

void outage_log_arrived(struct outage_log *log, picos due, struct span left, struct span arrived,
                        bool stalled)
{
    const struct span latency = span_between(left, arrived);
    if (log->has_arrival)
        end_silence(log, due, stalled ? 0 : max_i64(0, latency.low - log->last_latency.high),
                    max_i64(due - log->last_due, arrived.high - log->last_arrived.low));
    log->has_arrival = true;
    log->last_due = due;
    log->last_arrived = arrived;
    log->last_latency = latency;
}

/* A switch may lose the first frames while it learns an address, so those don't count. A bunched
 * frame counts only between two that were surely lost. */
void outage_log_lost(struct outage_log *log, picos due, bool bunched)
{
    if (!log->has_arrival)
        return;
    log->lost_due = (struct span){log->lost++ > 0 ? log->lost_due.low : due, due};
    if (bunched) {
        log->in_doubt += log->surely_lost > 0;
        return;
    }
    log->surely_lost += 1 + log->in_doubt;
    log->in_doubt = 0;
}

void outage_log_finish(struct outage_log *log)
{
    if (log->lost > 0)
        end_silence(log, log->lost_due.high + log->cycle, 0, NEVER);
}
