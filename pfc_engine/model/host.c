#include "pfc_engine/model/host.h"

/* One pass of a poll loop that finds nothing to do. */
#define POLL_TIME (60 * NANOSECOND)
/* What a pass that moves frames costs, however few. */
#define BUSY_PASS_TIME (250 * NANOSECOND)

static picos read_now(struct clock *clock)
{
    return ((struct host *)clock)->world->sim.now;
}

static picos first_frame_due(const struct host *host)
{
    picos due = NEVER;
    for (size_t i = 0; i < host->world->wiring.port_count; i++)
        due = min_i64(due, queue_next_due(&host->nics[i].rx_ring));
    return due;
}

static picos cost_of_last_pass(struct host *host)
{
    const struct cpu_work work = host->work;
    host->work = (struct cpu_work){0};
    return work.moved_frames ? BUSY_PASS_TIME + work.owed : 0;
}

static void plan_stall(struct host *host, picos after)
{
    const struct model_tester *tester = &host->world->config.tester;
    host->next_stall = NEVER;
    if (tester->stall > 0)
        host->next_stall = after + tester->stall_interval / 2 +
                           random_below(&host->world->random, tester->stall_interval);
}

/* Returns when a host that meant to wake at `wake` does, and pulls `watched` back to the start of
 * the stall that delayed it. */
static picos wake_after_stalls(struct host *host, picos wake, picos *watched)
{
    const picos longest = host->world->config.tester.stall;
    const picos shortest = min_i64(host->world->config.tester.shortest_stall, longest);
    /* Stalls that ended long before the wake made no difference. */
    const picos long_ago = wake - 2 * (longest + host->world->config.tester.stall_interval);
    if (host->next_stall < long_ago)
        plan_stall(host, long_ago);
    while (host->next_stall <= wake) {
        const picos end =
            host->next_stall + shortest + random_below(&host->world->random, longest - shortest);
        if (end > wake) {
            *watched = min_i64(*watched, host->next_stall);
            wake = end;
        }
        plan_stall(host, end);
    }
    return wake;
}

/* Stands for all the empty passes that a real loop would make until there is something to do. */
static picos wait_until(struct clock *clock, picos deadline)
{
    struct host *host = (struct host *)clock;
    struct sim *sim = &host->world->sim;
    const picos free_at = sim->now + cost_of_last_pass(host);
    picos reason = min_i64(deadline, first_frame_due(host));
    while (sim_next(sim) <= reason) {
        sim_step(sim);
        reason = min_i64(deadline, first_frame_due(host));
    }
    picos wake = max_i64(reason, free_at) + 1 + random_below(&host->world->random, POLL_TIME);
    picos watched = min_i64(wake - POLL_TIME, reason - 1);
    wake = wake_after_stalls(host, wake, &watched);
    sim_run_until(sim, wake);
    return watched;
}

void host_init(struct host *host, struct world *world, struct nic *nics)
{
    *host = (struct host){.clock = {read_now, wait_until}, .world = world, .nics = nics};
    plan_stall(host, 0);
}
