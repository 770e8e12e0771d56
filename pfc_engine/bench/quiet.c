#include "pfc_engine/bench/quiet.h"

void quiet_await(struct bench *bench, picos since, picos quiet, picos (*latest)(void *context),
                 void *context)
{
    for (picos last = latest(context); last != NEVER && !bench_halted(bench);) {
        const bool in_time = bench_pass(bench, max_i64(since, last) + quiet);
        const picos before = last;
        last = latest(context);
        if (!in_time && last == before)
            return;
    }
}

static picos latest_arrival(void *context)
{
    const struct bench *bench = context;
    picos latest = 0;
    for (size_t i = 0; i < bench->flows_used; i++)
        latest = max_i64(latest, bench->flows[i].heard_at);
    return latest;
}

void quiet_await_flows(struct bench *bench, picos since, picos quiet)
{
    quiet_await(bench, since, quiet, latest_arrival, bench);
}
