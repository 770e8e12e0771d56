/* Is there headroom for every port at once? Each account, one for each sending port and lossless
 * priority, is filled to its XOFF; then each gets what production can send after that; and only
 * then is each overfilled, so that no account takes more than its due while another lacks it. */
#include "pfc_engine/procedure/congestion/fill.h"
#include "pfc_engine/procedure/congestion/pool_verdict.h"

enum {
    XOFF_STEPS = 256,
    MARKERS_PER_PORT = 2, /* a fence and a tail */
    SPARE_FLOWS = 4
};

struct pool_trial {
    struct run *run;
    struct pool_findings found;
    struct held_queue queues[BENCH_FLOWS]; /* one for each account */
};

static void open_accounts(struct pool_trial *trial, const struct test_setup *test)
{
    struct run *run = trial->run;
    struct bench *bench = &run->bench;
    struct pool_findings *found = &trial->found;
    const struct number_list *lossless = &run->setup->declared.lossless;
    const bool whole_link = run->setup->flow_control == PAUSE_WHOLE_LINK;
    found->priorities = whole_link ? 1 : lossless->count;
    found->ports = (size_t)min_i64((int64_t)congestion_sender_count(run, test),
                                   (BENCH_FLOWS - SPARE_FLOWS) /
                                       (int64_t)(found->priorities + MARKERS_PER_PORT));
    struct pause xoff = pause_for_lane(setup_lane(run->setup), PAUSE_MAX_QUANTA);
    for (size_t i = 0; i < found->ports; i++) {
        const size_t from = congestion_sender(run, i);
        const size_t to = run->setup->receiver;
        const int usual = (int)run->setup->traffic.priority;
        struct held_queue queue = fill_queue_from(run, from);
        for (size_t p = 0; p < found->priorities; p++) {
            const int priority = whole_link ? usual : (int)lossless->items[p];
            queue.data = bench_open_flow(bench, from, to, priority, found->alone->frame_bytes);
            trial->queues[found->count] = queue;
            found->accounts[found->count++] =
                (struct account_findings){.port = from, .priority = priority};
            xoff.enabled |= (uint8_t)(1U << priority);
            xoff.quanta[priority] = PAUSE_MAX_QUANTA;
        }
    }
    struct hold *hold = &bench->hold;
    const picos longest_lead = hold->longest_lead;
    hold_init(hold, hold->port, hold->clock, &xoff, hold->speed_bps,
              setup_largest_filler(run->setup, hold->port));
    hold->longest_lead = longest_lead;
}

static void close_accounts(struct pool_trial *trial)
{
    for (size_t i = 0; i < trial->found.count; i++)
        held_close(&trial->queues[i]);
    bench_aim_hold(&trial->run->bench);
}

static int64_t frames_come_out(const struct pool_trial *trial)
{
    int64_t frames = 0;
    for (size_t i = 0; i < trial->found.count; i++)
        frames += trial->queues[i].data->sink.received;
    return frames;
}

/* In parts that the tester's ring can take, until a part brings nothing. */
static void drain_all(struct pool_trial *trial)
{
    struct run *run = trial->run;
    struct held_queue *first = &trial->queues[0];
    const picos part = min_i64(held_safe_release(first) * held_slot(first), run_patience(run) / 4);
    for (int64_t before = -1;
         run->bench.hold.active && before < frames_come_out(trial) && !bench_halted(&run->bench);) {
        before = frames_come_out(trial);
        bench_lift(&run->bench, part);
        bench_wait(&run->bench, run->survey.reaction + run_transit(run, first->data->frame_bytes));
    }
    for (size_t i = 0; i < trial->found.count; i++)
        held_drain(&trial->queues[i]);
}

static void fill_accounts(void *context)
{
    struct pool_trial *trial = context;
    struct run *run = trial->run;
    struct pool_findings *found = &trial->found;
    const struct thresholds *alone = found->alone;
    const int64_t step = divide_up(alone->xoff.high, XOFF_STEPS);
    const int64_t beyond =
        max_i64(found->required.high, alone->capacity.high - alone->xoff.low) + 1;
    bench_wait(&run->bench, thresholds_long_wait(run));
    for (size_t i = 1; i < found->count; i++)
        held_restart(&trial->queues[i]);
    held_begin(&trial->queues[0]);
    for (size_t i = 0; i < found->count; i++) {
        struct account_findings *account = &found->accounts[i];
        account->has_xoff =
            fill_to_xoff(&trial->queues[i], (struct count_range){1, 2 * alone->capacity.high}, step,
                         &account->xoff);
    }
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < found->count; i++) {
            const struct account_findings *account = &found->accounts[i];
            const int64_t total = round == 0 ? account->xoff.high + found->required.high
                                             : account->xoff.high + beyond;
            held_fill(&trial->queues[i], max_i64(total, trial->queues[i].data->sent));
            held_settle(&trial->queues[i], thresholds_settle_time(run));
        }
    }
    drain_all(trial);
    for (size_t i = 0; i < found->count; i++)
        found->accounts[i].held = trial->queues[i].data->sink.unbroken;
}

static bool shows_pauses(const struct run *run, const struct test_setup *test,
                         struct result *result)
{
    for (size_t i = 0; i < congestion_sender_count(run, test); i++) {
        const size_t port = congestion_sender(run, i);
        const struct port_abilities *abilities = bench_abilities(&run->bench, port);
        const bool only_obeying = abilities->pause_view == PAUSES_AS_COUNTERS &&
                                  abilities->pause_counting == COUNTS_WHILE_OBEYING;
        if (abilities->pause_view != PAUSES_HIDDEN && !only_obeying)
            continue;
        result_judge(
            result, VERDICT_UNSUPPORTED,
            "The NIC of port %s shows no pauses%s, so its XOFF point can't be found. Use a "
            "NIC that does.",
            run->setup->ports[port].name, only_obeying ? " unless it obeys them" : "");
        return false;
    }
    return true;
}

static void run_headroom_pool(struct run *run, const struct test_setup *test)
{
    const int64_t frame_bytes = run->setup->deployment.min_frame_bytes;
    const struct test_setup search = congestion_threshold_search(test);
    struct result *result = run_begin_result(run, headroom_pool_procedure.name, frame_bytes);
    struct thresholds *alone = thresholds_for(run, frame_bytes);
    struct requirement requirement;
    text_append(result->method, sizeof(result->method),
                "One port's thresholds are found alone. Then, behind one pause, every port and "
                "lossless priority is filled to XOFF in turn and on into its headroom, and what "
                "comes out is counted. Bytes are frames times deployment.min_frame.");
    if (shows_pauses(run, test, result) &&
        requirement_measure(run, &search, alone, &requirement, result)) {
        struct pool_trial trial = {.run = run,
                                   .found = {.alone = alone, .required = requirement.frames}};
        /* With every priority paused, no fence gets through. */
        const bool fence_passes = run->survey.fence_passes;
        run->survey.fence_passes &= congestion_lossy_priority(run) >= 0;
        open_accounts(&trial, test);
        run_progress(run, 0, 0, "headroom-pool: filling %zu accounts", trial.found.count);
        if (trials_run(&run->trials, fill_accounts, &trial))
            pool_judge(run, &trial.found, result);
        close_accounts(&trial);
        run->survey.fence_passes = fence_passes;
    }
    run_end_result(run, result);
}

const struct procedure headroom_pool_procedure = {
    .name = "headroom-pool",
    .summary = "Fill the headroom of several ports and priorities at once, and find its pool.",
    .uses_peer_response = true,
    .needs = {.ports = congestion_ports_needed},
    .run = run_headroom_pool,
};
