#include "pfc_engine/procedure/congestion/congestion.h"

#define LONGEST_USUAL_DURATION (2 * SECOND)
#define LARGEST_BUFFER (128 * MIB)

enum {
    USUAL_FRAMES = 20000
};

const struct procedure *const congestion_procedures[] = {
    &incast_procedure,      &headroom_pool_procedure,
    &victim_flow_procedure, &deadlock_procedure,
    &ecn_procedure,         &cnp_procedure,
    &dcqcn_procedure,       &ets_procedure,
    &dcbx_procedure,        NULL};

size_t congestion_ports_needed(const struct test_setup *test)
{
    return 1 + (size_t)max_i64(2, test->congestion.senders);
}

size_t congestion_sender_count(const struct run *run, const struct test_setup *test)
{
    const int64_t senders = test->congestion.senders;
    return senders == UNSET ? 1 + run->setup->other_count : (size_t)senders;
}

size_t congestion_sender(const struct run *run, size_t index)
{
    return index == 0 ? run->setup->sender : run->setup->others[index - 1];
}

picos congestion_least_duration(const struct run *run)
{
    const picos slot =
        slot_time(run->setup->traffic.frame_bytes, bench_speed(&run->bench, run->setup->receiver));
    return min_i64(USUAL_FRAMES * slot, LONGEST_USUAL_DURATION);
}

picos congestion_duration(const struct run *run, const struct test_setup *test, picos usual)
{
    const picos given = test->congestion.duration;
    return given != UNSET ? given : max_i64(usual, congestion_least_duration(run));
}

int congestion_lossy_priority(const struct run *run)
{
    return run->setup->declared.lossless.count < PRIORITIES ? run_other_priority(run) : -1;
}

struct test_setup congestion_threshold_search(const struct test_setup *test)
{
    struct test_setup search = *test;
    search.repeats = 1;
    search.max_buffer_bytes = LARGEST_BUFFER;
    return search;
}
