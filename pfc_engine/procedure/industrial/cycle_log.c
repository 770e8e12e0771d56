#include "pfc_engine/procedure/industrial/cycle_log.h"

#include "pfc_engine/measure/estimate.h"

void cycle_log_begin(struct cycle_log *log, const struct cycle_plan *plan,
                     struct cycle_totals *totals)
{
    memset(totals, 0, sizeof(*totals));
    totals->cycles.cycle = plan->cycle;
    if (plan->deadline == NEVER)
        totals->cycles.drift_per_cycle = plan->cycle / CLOCK_TOLERANCE_ONE_IN;
    log->plan = *plan;
    log->totals = totals;
    log->sink = sink_starting_at(plan->first_sequence);
    log->settled = 0;
    log->silent = 0;
    log->last_timed = -1;
}

static picos due_of(const struct cycle_log *log, int64_t index)
{
    return log->plan.first_due + index * log->plan.cycle;
}

picos cycle_log_next_due(const struct cycle_log *log)
{
    return due_of(log, log->totals->cycle_count);
}

/* A silence has ended, `change` later than its whole cycles would have it. */
static void feed_watchdog(struct cycle_log *log, struct span change)
{
    struct cycle_totals *totals = log->totals;
    const picos patience = log->plan.watchdog_factor * log->plan.cycle;
    const struct span gap = span_shift(change, (log->silent + 1) * log->plan.cycle);
    totals->watchdog_trips.low += gap.low > patience;
    totals->watchdog_trips.high += gap.high >= patience;
    span_raise(&totals->longest_gap, gap);
    log->silent = 0;
}

static void take_times(struct cycle_log *log, struct span latency, struct span sent_late)
{
    struct span change = {0, 0};
    if (log->last_timed == log->settled - log->silent - 1 && log->last_timed >= 0) {
        const struct span own = span_between(log->last_sent_late, sent_late);
        span_raise(&log->totals->send_jitter,
                   (struct span){max_i64(own.low, -own.high), max_i64(own.high, -own.low)});
        change = span_between(log->last_latency, latency);
    }
    feed_watchdog(log, change);
    log->last_timed = log->settled;
    log->last_latency = latency;
    log->last_sent_late = sent_late;
}

static void settle_arrival(struct cycle_log *log, const struct frame_record *entry)
{
    const struct cycle_plan *plan = &log->plan;
    struct cycle_totals *totals = log->totals;
    const struct span sent_late = span_shift(entry->left, -due_of(log, log->settled));
    struct span latency = span_between(entry->left, entry->arrived);
    const picos likely = span_middle(latency) + plan->allowance / 2;
    if (plan->deadline != NEVER)
        latency.low = min_i64(latency.high, max_i64(latency.low, plan->least_latency));
    const bool late = latency.low > plan->deadline && !(entry->stalled && plan->shares_host);
    if (entry->stalled && !late) {
        totals->voided += latency.high > plan->deadline;
        totals->voided_loaded += latency.high > plan->deadline && entry->loaded;
        feed_watchdog(log, (struct span){0, 0});
        cycles_excuse(&totals->cycles);
        return;
    }
    take_times(log, latency, sent_late);
    latency_bounds_add_about(&totals->latency, latency, likely);
    totals->loaded += entry->loaded;
    totals->late += late;
    totals->doubtful += !late && latency.high > plan->deadline;
    const struct cycle_frame frame = {entry->arrived, (totals->cycles.accounted + 1) * plan->cycle,
                                      sent_late};
    if (late)
        cycles_add_late(&totals->cycles, &frame);
    else
        cycles_add(&totals->cycles, &frame);
}

/* A consumer discards a frame that was overtaken, so that is as good as lost. */
static void tell_outages(const struct cycle_log *log, const struct frame_record *entry)
{
    struct outage_log *outages = log->plan.outages;
    const picos due = due_of(log, log->settled);
    if (entry->fate == FATE_ARRIVED && !entry->overtaken)
        outage_log_arrived(outages, due, entry->left, entry->arrived, entry->stalled);
    else if (entry->fate != FATE_SKIPPED)
        outage_log_lost(outages, due, entry->bunched);
}

static void settle_oldest(struct cycle_log *log)
{
    const struct frame_record *entry = &log->frames[log->settled % CYCLE_LOG_FRAMES];
    struct cycle_totals *totals = log->totals;
    if (log->plan.outages)
        tell_outages(log, entry);
    if (entry->fate == FATE_ARRIVED) {
        settle_arrival(log, entry);
    } else if (entry->fate == FATE_SKIPPED) {
        totals->voided++;
        cycles_excuse(&totals->cycles);
    } else if (entry->fate == FATE_IN_FLIGHT && (entry->bunched || entry->stalled)) {
        totals->doubtful++;
        cycles_excuse(&totals->cycles);
    } else {
        totals->held += entry->fate == FATE_HELD;
        log->silent++;
        cycles_miss(&totals->cycles);
    }
    log->settled++;
}

static void settle_known(struct cycle_log *log)
{
    while (log->settled < log->totals->cycle_count &&
           log->frames[log->settled % CYCLE_LOG_FRAMES].fate != FATE_IN_FLIGHT)
        settle_oldest(log);
}

struct frame_record *cycle_log_send(struct cycle_log *log, enum fate fate, struct span left)
{
    struct cycle_totals *totals = log->totals;
    if (totals->cycle_count - log->settled == CYCLE_LOG_FRAMES)
        settle_oldest(log);
    struct frame_record *entry = &log->frames[totals->cycle_count++ % CYCLE_LOG_FRAMES];
    *entry = (struct frame_record){.left = left, .fate = fate};
    totals->sent += fate == FATE_IN_FLIGHT;
    return entry;
}

struct frame_record *cycle_log_find(struct cycle_log *log, uint32_t sequence)
{
    const int64_t ahead =
        (sequence - log->plan.first_sequence - (uint32_t)log->settled) & SEQUENCE_MASK;
    struct frame_record *entry = &log->frames[(log->settled + ahead) % CYCLE_LOG_FRAMES];
    return log->settled + ahead < log->totals->cycle_count && entry->fate == FATE_IN_FLIGHT ? entry
                                                                                            : NULL;
}

void cycle_log_arrive(struct cycle_log *log, uint32_t sequence, struct span arrived,
                      picos stalled_until, bool loaded)
{
    struct cycle_totals *totals = log->totals;
    struct frame_record *entry = cycle_log_find(log, sequence);
    const struct sink before = log->sink;
    const int64_t index = sink_accept(&log->sink, sequence, totals->cycle_count);
    const bool is_old = log->sink.next == before.next && log->sink.unsent == before.unsent;
    const bool is_first_copy = entry || index >= 0;
    totals->reordered += is_old && is_first_copy;
    totals->duplicates += is_old && !is_first_copy;
    if (entry) {
        entry->overtaken = is_old;
        entry->arrived = arrived;
        entry->fate = FATE_ARRIVED;
        entry->stalled |= entry->left.low < stalled_until;
        entry->loaded |= loaded;
        totals->received++;
        settle_known(log);
    } else if (index >= 0 && index < log->settled) {
        /* It was given up for lost, so all that is known is that it left within its cycle. */
        const struct span left = {due_of(log, index), due_of(log, index + 1)};
        latency_bounds_add(&totals->latency, span_between(left, arrived));
        totals->received++;
        totals->late++;
    }
}

void cycle_log_finish(struct cycle_log *log)
{
    while (log->settled < log->totals->cycle_count)
        settle_oldest(log);
    if (log->silent > 0)
        feed_watchdog(log, (struct span){0, 0});
    cycles_finish(&log->totals->cycles);
    if (log->plan.outages)
        outage_log_finish(log->plan.outages);
}
