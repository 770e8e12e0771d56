#include "pfc_engine/procedure/conformance/watchdog_pair.h"

#include "traffic/engine/pause_stream.h"

enum {
    FIRST_QUEUE,
    SECOND_QUEUE,
    QUEUES
};

enum {
    ROUNDS = 3,
    REFRESHES = 100,
    /* A step of a trial may be longer than planned by this part. */
    SLACK_ONE_IN = 50
};

/* What became of a queue in a trial. */
enum finding {
    WORKS,
    FIRES_LATE,
    RESTORES_LATE,
    WRONG_ACTION,
    NEVER_RESTORES,
    DOES_NOT_HOLD,
    DOES_NOT_DELIVER
};

struct stormed_queue {
    struct egress_queue place;
    struct flow *queued;    /* a frame that waits behind each storm */
    struct flow *keepalive; /* follows it on a lossy priority, to show that the DUT is running */
    struct flow *barrier; /* follows the first XOFF from the stormed port, to show that it is in */
    struct span came;     /* when the queued frame did */
    struct span xon;      /* of the latest storm */
    enum watchdog_action action; /* on that frame; WATCHDOG_ANY if it was held until the XON */
    enum finding finding;
};

struct pair {
    struct run *run;
    struct engine *engine;
    const struct pair_terms *terms;
    struct stormed_queue queues[QUEUES];
    size_t from; /* the first of them that is stormed */
    struct watchdog_times times;
};

static void note_arrival(void *context, const struct arrival *arrival)
{
    struct pair *pair = context;
    for (size_t i = 0; i < QUEUES; i++)
        if (arrival->flow == pair->queues[i].queued)
            pair->queues[i].came = arrival->seen;
}

static picos reaction_time(const struct pair *pair)
{
    return run_preflight(pair->run)->reaction + run_device_stall(pair->run) / 4;
}

static picos delivery_time(const struct pair *pair)
{
    return reaction_time(pair) + 2 * run_transit(pair->run, run_smallest_frame(pair->run));
}

static picos slack_for(const struct pair *pair, picos time)
{
    return time / SLACK_ONE_IN + run_preflight(pair->run)->reaction + run_device_stall(pair->run);
}

/* Two priorities of one port are paused by one frame, as a stuck NIC would do it. */
static struct pause_stream *start_storm(const struct pair *pair, size_t port, picos length)
{
    struct pause pause = {0};
    for (size_t i = pair->from; i < QUEUES; i++) {
        const struct egress_queue *place = &pair->queues[i].place;
        if (place->port != port)
            continue;
        if (pause.enabled == 0) {
            pause = pause_for_class(place->pause_class, PAUSE_MAX_QUANTA);
        } else {
            pause.enabled |= (uint8_t)(1U << place->pause_class);
            pause.quanta[place->pause_class] = PAUSE_MAX_QUANTA;
        }
    }
    const picos now = engine_now(pair->engine);
    const bool by_wire = engine_long_hold_style(pair->engine) == HOLD_WIRE_PACED;
    return pause_stream_start(
        pair->engine,
        &(struct pause_stream_spec){.port = port,
                                    .pause = pause,
                                    .end = now + length,
                                    .is_storm = true,
                                    .choice = by_wire ? HOLD_CHOICE_WIRE : HOLD_CHOICE_PLAIN,
                                    .refresh = pair->times.restore / REFRESHES,
                                    .times.start = now});
}

/* Returns when its XON was sent. */
static struct span end_storm(const struct pair *pair, struct pause_stream *storm, picos length)
{
    const struct pause_stream_status status = pause_stream_read(storm);
    const struct span lasted = span_between(status.began, status.last_sent);
    if (!pause_stream_close(storm) || status.record.holds == 0)
        trial_void(pair->run, VOID_PORT_BLOCKED);
    if (lasted.low < length - slack_for(pair, length) ||
        lasted.high > length + slack_for(pair, length))
        trial_void(pair->run, VOID_HOST_STALL);
    if (status.lapsed) {
        trial_void(pair->run, VOID_HOLD_LAPSED);
        engine_expect_stalls(pair->engine);
    }
    return status.last_sent;
}

static void send_one(const struct pair *pair, struct flow *flow)
{
    flow_recount(flow);
    if (!flow_send_one(flow))
        trial_void(pair->run, VOID_PORT_BLOCKED);
}

/* A DUT in software may stall, and then read its ports in any order. */
static bool needs_barriers(const struct pair *pair)
{
    return run_device_stall(pair->run) > 0 && run_preflight(pair->run)->barrier_passes;
}

/* A frame counts as held only if it had the time to get through, and the DUT was running. */
static void find_action(const struct pair *pair, struct stormed_queue *queue)
{
    struct run *run = pair->run;
    const picos due =
        flow_status(queue->queued)->sent_at + run_transit(run, run_smallest_frame(run));
    const bool came = flow_received(queue->queued) > 0;
    queue->action = !came                               ? WATCHDOG_DROPS
                    : queue->came.high < queue->xon.low ? WATCHDOG_FORWARDS
                                                        : WATCHDOG_ANY;
    if (queue->action == WATCHDOG_ANY && (queue->came.low < due || queue->xon.low < due))
        trial_void(run, VOID_HOST_STALL);
    if (queue->action == WATCHDOG_ANY && needs_barriers(pair) &&
        (flow_received(queue->keepalive) == 0 ||
         flow_status(queue->keepalive)->heard_at >= queue->xon.low))
        trial_void(run, VOID_UNSTEADY_OUTPUT);
}

/* Storms the queues with a frame behind each, and waits up to `patience` for those frames. The
 * engine itself ends the storms, on time or at a signal. */
static void storm(struct pair *pair, picos length, picos patience)
{
    struct engine *engine = pair->engine;
    struct stormed_queue *queues = pair->queues;
    struct pause_stream *storms[QUEUES] = {NULL};
    if (!trial_alive(pair->run))
        return;
    for (size_t i = pair->from; i < QUEUES; i++)
        if (i == pair->from || queues[i].place.port != queues[FIRST_QUEUE].place.port)
            storms[i] = start_storm(pair, queues[i].place.port, length);
    for (size_t i = pair->from; needs_barriers(pair) && i < QUEUES; i++) {
        send_one(pair, queues[i].barrier);
        if (!flow_await(queues[i].barrier, 1, length))
            trial_void(pair->run, VOID_UNSTEADY_OUTPUT);
    }
    engine_wait(engine, reaction_time(pair));
    for (size_t i = pair->from; i < QUEUES; i++) {
        send_one(pair, queues[i].queued);
        send_one(pair, queues[i].keepalive);
    }
    while (!schedule_is_over(engine))
        engine_step(engine, NEVER);
    for (size_t i = pair->from; i < QUEUES; i++)
        queues[i].xon = storms[i] ? end_storm(pair, storms[i], length) : queues[FIRST_QUEUE].xon;
    for (size_t i = pair->from; i < QUEUES; i++) {
        flow_await(queues[i].queued, 1, queues[i].xon.high + patience - engine_now(engine));
        find_action(pair, &queues[i]);
    }
}

/* By a pause that is too short for any watchdog. A queue that is in service holds its frame. */
static bool all_hold(struct pair *pair)
{
    storm(pair, reaction_time(pair) + delivery_time(pair) + run_device_stall(pair->run) / 2,
          run_patience(pair->run));
    bool held = true;
    for (size_t i = pair->from; i < QUEUES; i++)
        held &= pair->queues[i].action == WATCHDOG_ANY;
    return held;
}

static void blame_those_not_holding(struct pair *pair, enum finding finding)
{
    for (size_t i = pair->from; i < QUEUES; i++)
        if (pair->queues[i].action != WATCHDOG_ANY)
            pair->queues[i].finding = finding;
}

static enum finding finding_of_storm(const struct pair *pair, const struct stormed_queue *queue)
{
    const int64_t declared = run_setup(pair->run)->declared.watchdog_action;
    const picos waited = queue->came.high - flow_status(queue->queued)->sent_at;
    if (queue->action == WATCHDOG_ANY)
        return FIRES_LATE;
    if (queue->action == WATCHDOG_FORWARDS &&
        waited + reaction_time(pair) < pair->terms->soonest / 2)
        return DOES_NOT_HOLD;
    return declared == WATCHDOG_ANY || declared == queue->action ? WORKS : WRONG_ACTION;
}

/* Even a spoiled storm may have set the watchdog off, so the DUT is always left to restore. */
static void storm_and_restore(void *context)
{
    struct pair *pair = context;
    struct stormed_queue *queues = pair->queues;
    struct engine *engine = pair->engine;
    const picos rest = max_i64(pair->times.restore + slack_for(pair, pair->times.restore),
                               delivery_time(pair) + run_device_stall(pair->run));
    engine_on_receive(engine, RECEIVE_FLOWS, note_arrival, pair);
    queues[FIRST_QUEUE].finding = queues[SECOND_QUEUE].finding = WORKS;
    if (!all_hold(pair)) {
        for (size_t i = pair->from; i < QUEUES; i++)
            if (queues[i].action != WATCHDOG_ANY)
                queues[i].finding =
                    queues[i].action == WATCHDOG_DROPS ? DOES_NOT_DELIVER : DOES_NOT_HOLD;
        engine_wait(engine, pair->terms->longest_restore);
        return;
    }
    engine_wait(engine, delivery_time(pair));
    storm(pair, pair->times.detect + 2 * slack_for(pair, pair->times.detect), rest);
    for (size_t i = pair->from; i < QUEUES; i++)
        queues[i].finding = finding_of_storm(pair, &queues[i]);
    const picos due = max_i64(queues[pair->from].xon.high, queues[SECOND_QUEUE].xon.high) + rest;
    engine_wait(engine, due - engine_now(engine));
    if (engine_now(engine) > due + slack_for(pair, rest))
        trial_void(pair->run, VOID_HOST_STALL);
    if (all_hold(pair))
        return;
    blame_those_not_holding(pair, RESTORES_LATE);
    engine_wait(engine, pair->terms->longest_restore);
    if (!all_hold(pair))
        blame_those_not_holding(pair, NEVER_RESTORES);
}

static const struct stormed_queue *worst_queue(const struct pair *pair)
{
    return &pair->queues[pair->queues[SECOND_QUEUE].finding >= pair->queues[FIRST_QUEUE].finding];
}

static void explain(const struct pair *pair, const struct stormed_queue *queue,
                    struct result *result)
{
    const bool alone = pair->from == SECOND_QUEUE;
    const char *remedy = alone ? "Give it the watchdog that port b's lossless queue has."
                               : "It works for one storm at a time; report it to the vendor.";
    char name[TEXT_BYTES] = "";
    text_append(name, sizeof(name), "Stormed %s, priority %d of port %s",
                alone ? "alone" : "together with another queue", flow_priority(queue->queued),
                run_setup(pair->run)->ports[queue->place.port].name);
    if (queue->finding == FIRES_LATE)
        result_conclude(result, VERDICT_FAIL, alone ? "no-watchdog" : "watchdog-misses-one-of-two",
                        "%s was still paused after %s. %s", name,
                        time_text(pair->times.detect).text, remedy);
    else if (queue->finding == RESTORES_LATE)
        result_conclude(result, VERDICT_FAIL,
                        alone ? "watchdog-restores-late" : "watchdog-restores-one-of-two",
                        "%s had not been restored %s after the storm. %s", name,
                        time_text(pair->times.restore).text, remedy);
    else if (queue->finding == NEVER_RESTORES)
        result_conclude(result, VERDICT_FAIL,
                        alone ? "watchdog-never-restores" : "watchdog-restores-one-of-two",
                        "%s had not been restored %s after the storm. %s To recover now, clear the "
                        "watchdog or bounce the port.",
                        name, time_text(pair->terms->longest_restore).text, remedy);
    else if (queue->finding == WRONG_ACTION)
        result_conclude(result, VERDICT_FAIL, "wrong-watchdog-action",
                        "%s did not get the action in device.watchdog_action. %s", name, remedy);
    else if (queue->finding == DOES_NOT_HOLD)
        result_conclude(result, VERDICT_INCONCLUSIVE, "never-stops",
                        "%s did not stay paused, so its watchdog can't be tried. Check that it "
                        "obeys pauses, and that the tester's NIC lets them out; or set the test's "
                        "at_once to \"none\".",
                        name);
    else
        result_conclude(result, VERDICT_INCONCLUSIVE, "nothing-arrived",
                        "%s lost a frame from port a in a short pause, so its watchdog can't be "
                        "tried. Check that the device forwards between the two, and clear its "
                        "watchdog.",
                        name);
}

/* Later tests must not take a priority that these storms leave stuck for one without PFC. */
static void note_second_priority_stops(const struct pair *pair)
{
    const struct stormed_queue *second = &pair->queues[SECOND_QUEUE];
    if (second->place.port == pair->queues[FIRST_QUEUE].place.port &&
        second->finding < DOES_NOT_HOLD)
        run_note_stop(pair->run, second->place.pause_class);
}

/* A fault counts if it shows twice, except in a stuck queue, which can't be tried again. Where no
 * time is declared, the second storm is the longest allowed. Returns whether the watchdog works. */
static bool try_round(struct pair *pair, struct result *result)
{
    const struct watchdog_times longest = pair->terms->longest;
    run_progress(pair->run, 0, 0, "storming %s",
                 pair->from == FIRST_QUEUE ? "two queues at once" : "the second queue alone");
    for (int faults = 0; trials_run(pair->run, storm_and_restore, pair);) {
        const struct stormed_queue *worst = worst_queue(pair);
        note_second_priority_stops(pair);
        if (worst->finding == WORKS && faults > 0)
            result_conclude(result, VERDICT_INCONCLUSIVE, "unconfirmed-fault",
                            "The watchdog failed a queue in 1 of 2 trials, too few to be sure. If "
                            "it polls, give device.watchdog_poll; and run the test again.");
        if (worst->finding == WORKS)
            return faults == 0;
        if (worst->finding == FIRES_LATE && pair->times.detect < longest.detect) {
            pair->times.detect = longest.detect;
        } else if (worst->finding == RESTORES_LATE && pair->times.restore < longest.restore) {
            pair->times.restore = longest.restore;
        } else if (worst->finding == NEVER_RESTORES || ++faults == 2) {
            explain(pair, worst, result);
            break;
        }
    }
    run_suspect_storm(pair->run);
    return false;
}

void watchdog_judge_pair(struct run *run, struct egress_queue second,
                         const struct pair_terms *terms, struct result *result)
{
    const struct setup *setup = run_setup(run);
    struct pair pair = {
        .run = run,
        .engine = run_engine(run),
        .terms = terms,
        .queues = {{.place = {setup->receiver, setup_pause_class(setup)}}, {.place = second}},
        .from = SECOND_QUEUE,
        .times = terms->expected};
    for (struct stormed_queue *queue = pair.queues; queue < pair.queues + QUEUES; queue++) {
        const int priority = queue->place.pause_class == WHOLE_LINK ? (int)setup->traffic.priority
                                                                    : queue->place.pause_class;
        queue->queued = flow_open(pair.engine, setup->sender, queue->place.port, priority,
                                  run_smallest_frame(run));
        queue->keepalive = flow_open(pair.engine, setup->sender, queue->place.port,
                                     run_other_priority(run), run_smallest_frame(run));
        queue->barrier = flow_open(pair.engine, queue->place.port, setup->sender,
                                   run_other_priority(run), run_smallest_frame(run));
    }
    bool works = try_round(&pair, result);
    pair.from = FIRST_QUEUE;
    for (int round = 0; works && round < ROUNDS; round++)
        works = try_round(&pair, result);
    if (works)
        result_conclude(result, VERDICT_PASS, "within-limit",
                        "The watchdog broke both storms within about %s, and restored both queues "
                        "within about %s of their end.",
                        time_text(pair.times.detect).text, time_text(pair.times.restore).text);
    for (size_t i = 0; i < QUEUES; i++) {
        flow_close(pair.queues[i].queued);
        flow_close(pair.queues[i].keepalive);
        flow_close(pair.queues[i].barrier);
    }
}
