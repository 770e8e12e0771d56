/* A cyclic buffer dependency: every queue of a cycle waits for the next, and only a watchdog can
 * end that. A fabric with a loop in its routes closes the cycle itself. With one switch the tester
 * closes it, as the neighbours would: a port that is paused pauses what comes in to it. */
#include "pfc_engine/fixture/declared_watchdog.h"
#include "pfc_engine/fixture/flow_group.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/engine/pause_stream.h"

extern const struct procedure deadlock_procedure;

enum deadlock_cycle {
    CYCLE_BY_TESTER,
    CYCLE_BY_FABRIC
};

struct params {
    picos duration;
    int64_t cycle; /* enum deadlock_cycle */
};

/* clang-format off */
static const struct key keys[] = {
    {DURATION_KEY(duration), .unless_set = "three times the watchdog's times, or 2s if undeclared",
     .help = "How long to wait for the watchdog to fire, and again for it to restore."},
    {"cycle", PARAM(cycle), CHOICE("tester", "fabric"), .default_text = "tester",
     .help = "What closes the cycle: the tester's own pauses, or a loop in the fabric's routes."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"locked_ms", "locked for", .sense = NEITHER_IS_WORSE},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {0},
};

#define USUAL_PATIENCE (2 * SECOND)
#define FORMING_TIME (10 * MILLISECOND)
/* By which a watchdog that takes a link down may be off its declared time. */
#define DUE_TOLERANCE 0.1

enum {
    PROBES = 50,
    LOOKS = 20000,
    /* Silence for so many transits, with every sender paused, is a lock. */
    QUIET_TRANSITS = 8
};

enum ending {
    NEVER_LOCKED,
    STAYED_LOCKED,
    PAUSE_LAPSED,
    NOT_RESTORED,
    RESTORED
};

struct cycle {
    struct flow_group *group;
    bool by_tester;
    picos patience; /* for the watchdog to fire */
    picos restore_patience;
    struct pause_stream *storms[MAX_PORTS]; /* from each flow's sending port */

    enum ending ending;
    struct span locked_at;
    struct span locked_for;
    bool link_lost;              /* during a lock, or soon after */
    bool disabled;               /* it was lost as the lock ended, and when the watchdog was due */
    bool forwarded;              /* while it was paused */
    int64_t came_out[MAX_PORTS]; /* each flow's unbroken frames, as the cycle locked */
};

static picos now(const struct cycle *cycle)
{
    return engine_now(cycle->group->engine);
}

static picos last_arrival(const struct flow_group *group)
{
    picos last = 0;
    for (size_t i = 0; i < group->count; i++)
        last = max_i64(last, flow_status(group->flows[i].flow)->heard_at);
    return last;
}

/* When the first sender may go again. */
static picos all_paused_until(const struct flow_group *group)
{
    picos until = NEVER;
    for (size_t i = 0; i < group->count; i++) {
        const struct flow *flow = group->flows[i].flow;
        until = min_i64(until,
                        engine_paused_until(group->engine, flow_from(flow), flow_priority(flow)));
    }
    return until;
}

static picos last_look(const struct flow_group *group)
{
    return engine_traffic(group->engine, group->setup->sender)->drained_at;
}

/* Pauses are judged as of the last look at the ports, since a refresh may be waiting there. */
static bool all_are_paused(const struct cycle *cycle)
{
    return all_paused_until(cycle->group) > last_look(cycle->group);
}

static void make_pass(struct cycle *cycle, picos deadline)
{
    struct run *run = cycle->group->run;
    engine_pass(cycle->group->engine, deadline);
    /* What the pass brought may have come out because it stalled. */
    for (size_t i = 0; cycle->by_tester && i < cycle->group->count; i++)
        if (pause_stream_read(cycle->storms[i]).lapsed)
            trial_void(run, VOID_HOLD_LAPSED);
}

/* They are ended long before `end`, which only makes sure that they are. */
static void start_storms(struct cycle *cycle, picos end)
{
    struct run *run = cycle->group->run;
    for (size_t i = 0; cycle->by_tester && i < cycle->group->count; i++) {
        cycle->storms[i] = pause_stream_start(
            cycle->group->engine,
            &(struct pause_stream_spec){
                .port = flow_from(cycle->group->flows[i].flow),
                .pause = pause_for_priority((int)cycle->group->setup->traffic.priority,
                                            PAUSE_MAX_QUANTA),
                .end = end,
                .is_storm = true,
                .choice = HOLD_CHOICE_PLAIN});
        if (pause_stream_read(cycle->storms[i]).record.holds == 0)
            trial_void(run, VOID_PORT_BLOCKED);
    }
}

static void end_storms(struct cycle *cycle)
{
    for (size_t i = 0; cycle->by_tester && i < cycle->group->count; i++)
        if (!pause_stream_close(cycle->storms[i]))
            trial_void(cycle->group->run, VOID_PORT_BLOCKED);
}

static bool await_lock(struct cycle *cycle)
{
    struct run *run = cycle->group->run;
    const picos quiet = QUIET_TRANSITS * run_transit(run, run_setup(run)->traffic.frame_bytes);
    const picos began = now(cycle);
    const picos deadline = began + max_i64(FORMING_TIME, least_load_duration(run_setup(run)));
    start_storms(cycle, deadline + 2 * cycle->patience + SECOND);
    flow_group_start(cycle->group, INT64_MAX);
    while (now(cycle) < deadline && trial_alive(run)) {
        make_pass(cycle, now(cycle) + quiet);
        const picos last = max_i64(began, last_arrival(cycle->group));
        cycle->locked_at = (struct span){began, last + run_preflight(run)->reaction};
        if (all_are_paused(cycle) && now(cycle) - last > quiet)
            return true;
    }
    return false;
}

static uint64_t xons_heard(const struct flow_group *group)
{
    uint64_t xons = 0;
    for (size_t i = 0; i < group->count; i++)
        xons += engine_pauses_heard(group->engine, flow_from(group->flows[i].flow)).xon;
    return xons;
}

/* A watchdog that drops lets a sender go, and one that forwards lets frames out. */
static bool await_freedom(struct cycle *cycle)
{
    struct run *run = cycle->group->run;
    const picos silent_since = last_arrival(cycle->group);
    const picos deadline = cycle->locked_at.high + cycle->patience;
    const picos look = cycle->patience / LOOKS + 1;
    const uint64_t xons = xons_heard(cycle->group);
    picos still_locked = now(cycle);
    for (size_t i = 0; i < cycle->group->count; i++)
        cycle->came_out[i] = flow_sink(cycle->group->flows[i].flow)->unbroken;
    while (now(cycle) < deadline && trial_alive(run)) {
        make_pass(cycle, min_i64(now(cycle) + look, all_paused_until(cycle->group)));
        if (!all_are_paused(cycle) || last_arrival(cycle->group) > silent_since)
            break;
        still_locked = last_look(cycle->group);
    }
    cycle->forwarded = last_arrival(cycle->group) > silent_since;
    /* A device that sends no XON frees its sender only when the last pause runs out. */
    const bool ran_out = xons_heard(cycle->group) == xons && !cycle->forwarded;
    const picos unseen = (ran_out ? engine_pause_length(cycle->group->engine) : 0) +
                         run_preflight(run)->reaction +
                         run_transit(run, cycle->group->setup->traffic.frame_bytes);
    const struct span freed = {still_locked - unseen, now(cycle)};
    cycle->locked_for = span_between(cycle->locked_at, freed);
    cycle->locked_for.low = max_i64(0, cycle->locked_for.low);
    return now(cycle) < deadline;
}

static bool await_restoration(struct cycle *cycle)
{
    struct flow_group *group = cycle->group;
    int64_t sent_before[MAX_PORTS] = {0};
    for (size_t i = 0; i < group->count; i++)
        sent_before[i] = flow_sent(group->flows[i].flow);
    bool restored = false;
    for (int probe = 0; !restored && probe < PROBES && trial_alive(group->run); probe++) {
        for (size_t i = 0; i < group->count; i++)
            flow_send_more(group->flows[i].flow, 1);
        flow_group_run(group, cycle->restore_patience / PROBES);
        restored = true;
        for (size_t i = 0; i < group->count; i++)
            restored &= flow_sink(group->flows[i].flow)->next > sent_before[i];
    }
    return restored;
}

static bool link_is_up(const struct flow_group *group, size_t port)
{
    struct port_status status;
    port_status(engine_port(group->engine, port), &status);
    return status.link_up;
}

static bool is_a_link_down(const struct flow_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (!link_is_up(group, flow_from(group->flows[i].flow)))
            return true;
    return false;
}

/* After the holds have ended: the oldest frame of some live port's queue never came out. */
static bool dropped_a_queue(const struct cycle *cycle)
{
    for (size_t i = 0; i < cycle->group->count; i++)
        if (flow_sink(cycle->group->flows[i].flow)->unbroken == cycle->came_out[i] &&
            link_is_up(cycle->group, flow_to(cycle->group->flows[i].flow)))
            return true;
    return false;
}

/* A watchdog drops or forwards, and not just as the first of our pauses would run out. */
static bool watchdog_acted(const struct cycle *cycle)
{
    const picos pause = engine_pause_length(cycle->group->engine);
    if (!cycle->forwarded)
        return dropped_a_queue(cycle);
    return !cycle->by_tester || cycle->locked_for.high < pause - pause / 50 ||
           cycle->locked_for.low > pause + pause / 50;
}

static void lock_once(void *context)
{
    struct cycle *cycle = context;
    struct flow_group *group = cycle->group;
    const bool locked = await_lock(cycle);
    const bool freed = locked && await_freedom(cycle);
    cycle->disabled = freed && is_a_link_down(group) &&
                      watchdog_was_due(group->setup, cycle->locked_for, DUE_TOLERANCE);
    for (size_t i = 0; i < group->count; i++)
        flow_stop(group->flows[i].flow);
    end_storms(cycle);
    const bool restored = await_restoration(cycle);
    /* A watchdog that dropped or forwarded on another port is not one that disables. */
    cycle->disabled &= !cycle->forwarded && !dropped_a_queue(cycle);
    cycle->link_lost = locked && is_a_link_down(group);
    if (!locked || (freed && cycle->locked_for.high < SHORTEST_WATCHDOG))
        cycle->ending = NEVER_LOCKED;
    else if (!freed)
        cycle->ending = STAYED_LOCKED;
    else if (!watchdog_acted(cycle))
        cycle->ending = PAUSE_LAPSED;
    else
        cycle->ending = restored ? RESTORED : NOT_RESTORED;
}

static void judge_lost_link(const struct cycle *cycle, struct result *result)
{
    const struct setup *setup = cycle->group->setup;
    const bool expected = setup->declared.watchdog_action == WATCHDOG_DISABLES;
    if (!cycle->disabled)
        result_conclude(result, VERDICT_INCONCLUSIVE, "link-down",
                        "A link went down during the deadlock. A watchdog may have disabled the "
                        "port, but a failed cable or device would look the same, %s. Bring the "
                        "port up again on the device before any other test.",
                        setup->watchdog == UNSET
                            ? "so declare device.watchdog"
                            : "and the timing or the other ports do not fit a watchdog");
    else
        result_conclude(
            result, expected ? VERDICT_PASS : VERDICT_FAIL, "watchdog-disables-port",
            "The device ended the deadlock by taking a link down%s. Bring the port up again on the "
            "device before any other test.",
            expected
                ? ", as device.watchdog_action says"
                : ". Set its watchdog to drop or to forward, or declare device.watchdog_action");
}

static void judge(const struct cycle *cycle, struct result *result)
{
    const struct setup *setup = cycle->group->setup;
    const struct estimate locked = estimate_of_span_ms(cycle->locked_for);
    if (cycle->ending == RESTORED || cycle->ending == NOT_RESTORED) {
        result_metric(result, "locked_ms", locked);
        result_count(result, "lost_frames", flow_group_lost(cycle->group));
    }
    if (cycle->ending == NEVER_LOCKED)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-deadlock",
                        "No deadlock formed, so the watchdog was not tested. %s",
                        cycle->by_tester ? "Check that every port sends and obeys PFC, and that "
                                           "the watchdog takes longer than the buffer does to fill."
                                         : "Check that each port's route to the port after next "
                                           "runs the same way round a loop of switches.");
    else if (cycle->ending == STAYED_LOCKED)
        result_conclude(result, VERDICT_FAIL,
                        cycle->by_tester ? "deadlock-persists" : "fabric-still-deadlocked",
                        "The queues were still deadlocked after %s. Turn on the PFC watchdog for "
                        "priority %ld, or raise `duration` if it takes longer.%s",
                        time_text(cycle->patience).text, (long)setup->traffic.priority,
                        cycle->by_tester
                            ? ""
                            : " To free the fabric, take one link of the loop down and up again.");
    else if (cycle->ending == PAUSE_LAPSED)
        result_conclude(result, VERDICT_INCONCLUSIVE, "pause-expired",
                        "The deadlock ended after about %.3g ms because a pause expired, and no "
                        "watchdog was seen to act. Run pfc-format and pause-override: the device "
                        "refreshes its pauses too late, or ignores the tester's refreshes.",
                        locked.value);
    else if (cycle->ending == NOT_RESTORED)
        result_conclude(result, VERDICT_FAIL, "watchdog-not-restored",
                        "The watchdog broke the deadlock, but %s later the priority was still not "
                        "forwarded. Set a restoration time, or raise `duration`. Clear the storm "
                        "on the device before any other test.",
                        time_text(cycle->restore_patience).text);
    else
        result_conclude(result, VERDICT_PASS, "deadlock-broken",
                        "A cycle of %zu ports deadlocked. The device freed it after about %.3g ms, "
                        "and then forwarded on every path again.",
                        cycle->group->count, locked.value);
}

/* Each port sends to the next; through a fabric, to the one after, so that the paths overlap. */
static void add_flows(struct cycle *cycle)
{
    const struct setup *setup = cycle->group->setup;
    size_t ports[MAX_PORTS];
    const size_t count = setup_cabled_ports(setup, ports);
    for (size_t i = 0; i < count; i++)
        flow_group_add(cycle->group, ports[i], ports[(i + (cycle->by_tester ? 1 : 2)) % count],
                       (int)setup->traffic.priority)
            ->offer_ppm = cycle->by_tester ? WHOLE_PPM * 3 / 4 : WHOLE_PPM;
}

static picos patience_for(const struct setup *setup, const struct params *params)
{
    if (params->duration != UNSET)
        return params->duration;
    if (setup->watchdog == UNSET)
        return USUAL_PATIENCE;
    const struct declared *declared = &setup->declared;
    return 3 * max_i64(setup->watchdog, declared->watchdog_restore) +
           2 * max_i64(0, declared->watchdog_poll);
}

static void run_deadlock(struct run *run, const struct params *params)
{
    struct result *result =
        run_begin_result(run, deadlock_procedure.name, run_setup(run)->traffic.frame_bytes);
    struct cycle cycle = {.by_tester = params->cycle == CYCLE_BY_TESTER,
                          .patience = patience_for(run_setup(run), params)};
    const bool knows_restore =
        params->duration != UNSET || run_setup(run)->declared.watchdog_restore != UNSET;
    cycle.restore_patience = max_i64(cycle.patience, knows_restore ? 0 : USUAL_PATIENCE);
    text_append(
        result->method, sizeof(result->method),
        "%s It is a deadlock once every sender is paused and nothing arrives.",
        cycle.by_tester
            ? "Each port sends to the next, and pauses what comes in for as long as it is paused "
              "itself, as a switch in a loop would."
            : "Each port sends at line rate to the port after next, round a loop of switches.");
    cycle.group = flow_group_create(run, 0, result);
    if (cycle.group) {
        add_flows(&cycle);
        run_progress(run, 0, 0, "deadlock");
        const bool valid = trials_run(run, lock_once, &cycle);
        if (cycle.disabled && cycle.link_lost)
            engine_note_port_disabled(run_engine(run));
        if (cycle.link_lost && !valid)
            judge_lost_link(&cycle, result);
        else if (valid)
            judge(&cycle, result);
    }
    flow_group_destroy(cycle.group);
    run_end_result(run, result);
}

const struct procedure deadlock_procedure = {
    .name = "deadlock",
    .summary = "Lock a cycle of queues, and see that the watchdog frees it.",
    .needs = {.ports = 3, .only_pfc = true, .sight = SIGHT_TO_OBEY},
    .hazard = "A deadlock can take a real network out of service",
    .keys = keys,
    .metrics = metrics,
    .run = run_deadlock,
};
