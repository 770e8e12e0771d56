#include "pfc_engine/procedure/conformance/pause_storm.h"

#include "pfc_engine/fixture/declared_watchdog.h"
#include "pfc_engine/procedure/conformance/custom_pause.h"

/* A time is found to one part in this many. */
enum {
    STEPS = 400,
    DEAD_PORT_TRIES = 8
};
/* For all those tries. A link that only bounced is back by then. */
#define DEAD_PORT_TIME (2 * SECOND)

void storm_open(struct storm *storm, struct run *run)
{
    const struct setup *setup = run_setup(run);
    *storm = (struct storm){.run = run, .engine = run_engine(run)};
    storm->queued = flow_open(storm->engine, setup->sender, setup->receiver,
                              (int)setup->traffic.priority, run_smallest_frame(run));
    storm->keepalive = flow_open(storm->engine, setup->sender, setup->receiver,
                                 run_other_priority(run), run_smallest_frame(run));
}

void storm_close(struct storm *storm)
{
    flow_close(storm->queued);
    flow_close(storm->keepalive);
}

static picos step_for(const struct storm *storm, picos duration)
{
    const int64_t speed = min_i64(engine_hold(storm->engine)->speed_bps,
                                  engine_speed(storm->engine, flow_from(storm->queued)));
    return max_i64(duration / STEPS, 4 * slot_time(run_smallest_frame(storm->run), speed));
}

/* A watchdog restores once no XOFF has come for a while, which on a slow link may be less than
 * the usual time between refreshes. */
static void allow_hold(struct storm *storm, picos duration)
{
    engine_allow_hold(storm->engine, duration + duration / 4 + run_patience(storm->run));
    engine_refresh_hold_every(storm->engine, step_for(storm, duration));
}

void storm_end(struct storm *storm)
{
    if (engine_hold(storm->engine)->active)
        engine_xon(storm->engine);
    engine_restore_hold(storm->engine);
}

static picos delivery_time(const struct storm *storm)
{
    const struct run *run = storm->run;
    return 2 * (run_preflight(run)->reaction + run_transit(run, run_smallest_frame(run)) +
                run_device_stall(run));
}

/* A frame that our port would not take is not one that the device kept. */
static void check_taken(struct storm *storm)
{
    if (flow_status(storm->queued)->refused_since != NEVER ||
        flow_status(storm->keepalive)->refused_since != NEVER)
        trial_void(storm->run, VOID_PORT_BLOCKED);
}

static void release(struct storm *storm)
{
    if (!engine_xon(storm->engine))
        trial_void(storm->run, VOID_PORT_BLOCKED);
}

static bool passes(struct storm *storm, struct flow *flow, picos timeout)
{
    flow_restart(flow, pacer_make(1, 0));
    flow_set_limit(flow, 1);
    const bool came = flow_await(flow, 1, timeout);
    check_taken(storm);
    return came;
}

/* Sends one more keepalive, and waits for it, to show that a software device has not merely
 * stalled. Returns false, having sent none, if the device is hardware or would hold the keepalive
 * too. */
static bool await_keepalive(struct storm *storm, picos timeout, bool or_queued)
{
    if (run_device_stall(storm->run) == 0 || !run_preflight(storm->run)->barrier_passes)
        return false;
    const picos deadline = engine_now(storm->engine) + timeout;
    flow_send_more(storm->keepalive, 1);
    while (!(or_queued && flow_received(storm->queued) > 0) &&
           flow_sink(storm->keepalive)->next < flow_limit(storm->keepalive) &&
           engine_pass(storm->engine, deadline))
        continue;
    return true;
}

static picos longest_delivery(const struct storm *storm)
{
    return run_device_stall(storm->run) > 0 ? run_patience(storm->run) : delivery_time(storm);
}

/* Whether the queued frame arrives after an XON. A keepalive spares the long wait. */
static bool is_delivered(struct storm *storm)
{
    const bool alive = await_keepalive(storm, 4 * longest_delivery(storm), true);
    return flow_await(storm->queued, 1, alive ? delivery_time(storm) / 2 : longest_delivery(storm));
}

static bool link_is_up(const struct run *run, size_t port)
{
    struct port_status status;
    port_status(engine_port(run_engine(run), port), &status);
    return status.link_up;
}

static bool port_is_dead(struct storm *storm)
{
    for (int i = 0; i < DEAD_PORT_TRIES; i++)
        if (passes(storm, storm->keepalive, DEAD_PORT_TIME / DEAD_PORT_TRIES) ||
            engine_halted(storm->engine))
            return false;
    return true;
}

/* A watchdog takes down the link of the stormed port, if that has a wire, and no other. */
static bool looks_disabled(const struct run *run)
{
    const size_t stormed = run_setup(run)->receiver;
    return link_is_up(run, run_setup(run)->sender) &&
           !(engine_abilities(run_engine(run), stormed)->has_wire && link_is_up(run, stormed));
}

static void note_time_of_leak(void *context, const struct arrival *arrival)
{
    struct storm *storm = context;
    const struct hold *hold = engine_hold(storm->engine);
    if (arrival->flow == storm->queued && hold->active)
        storm->acted_after = span_shift(arrival->seen, -hold->began);
}

/* Under 802.3x a keepalive would wait too, so none is sent. */
static void hold_burst(struct storm *storm)
{
    struct run *run = storm->run;
    struct engine *engine = run_engine(run);
    const struct hold *hold = engine_hold(engine);
    flow_restart(storm->queued, pacer_make(1, 0));
    flow_restart(storm->keepalive, pacer_make(step_for(storm, storm->shape.burst), 0));
    engine_on_receive(engine, RECEIVE_FLOWS, note_time_of_leak, storm);
    trial_hold(run, engine_long_hold_style(engine));
    engine_allow_hold(engine, engine_hold_limit(engine) + hold_delay(hold));
    const struct span began = hold->last_sent;
    engine_fill_hold_until(engine, began.low + storm->shape.burst);
    engine_wait(engine, min_i64(storm->shape.burst / 2,
                                run_preflight(run)->reaction + run_device_stall(run)));
    flow_set_limit(storm->queued, 1);
    flow_set_limit(storm->keepalive, run_preflight(run)->barrier_passes ? INT32_MAX : 0);
    while (flow_received(storm->queued) == 0 && trial_alive(run) &&
           !hold_is_filled(hold, engine_now(engine))) {
        engine_pass(engine, hold->fill_until);
        check_taken(storm);
    }
    flow_stop(storm->keepalive);
    storm->action = flow_received(storm->queued) > 0 ? WATCHDOG_FORWARDS : WATCHDOG_ANY;
    engine_stop_listening(engine, RECEIVE_FLOWS);
    storm->last_xoff = hold->last_sent;
    engine_fill_hold_until(engine, NEVER);
    release(storm);
    storm->lasted = span_between(began, hold->last_sent);
}

static void find_action(struct storm *storm)
{
    struct run *run = storm->run;
    struct engine *engine = run_engine(run);
    struct flow *keepalive = storm->keepalive;
    const picos began = engine_hold(engine)->began;
    if (storm->action != WATCHDOG_FORWARDS) {
        storm->acted_after = (struct span){0, storm->lasted.high};
        storm->action = is_delivered(storm) ? WATCHDOG_ANY : WATCHDOG_DROPS;
    }
    flow_stop(keepalive);
    flow_await(keepalive, flow_sent(keepalive), longest_delivery(storm));
    storm->keepalives_lost = flow_sent(keepalive) - flow_received(keepalive);
    /* A watchdog goes on ignoring pauses for a while, which a pause that merely leaked does not.
     * Nor is one as quick as the first pause of a fast link is to run out. */
    const picos soonest =
        min_i64(SHORTEST_WATCHDOG, 2 * engine_pause_length(engine) + delivery_time(storm));
    if (storm->action == WATCHDOG_FORWARDS &&
        (storm_is_obeyed(storm) || storm->acted_after.high < soonest)) {
        storm->action = WATCHDOG_ANY;
        trial_void(run, VOID_LEAK);
    }
    /* Only the link tells of a port that died after the last keepalive, or under 802.3x, where a
     * watchdog that drops also silences it. */
    const bool keepalives_ended =
        run_preflight(run)->barrier_passes && flow_sink(keepalive)->next < flow_sent(keepalive);
    if (storm->action != WATCHDOG_DROPS ||
        (!keepalives_ended && link_is_up(run, run_setup(run)->receiver)))
        return;
    const struct span died = {flow_sink(keepalive)->next > 0
                                  ? flow_turn_of(keepalive, flow_sink(keepalive)->next - 1) - began
                                  : 0,
                              (keepalives_ended
                                   ? flow_turn_of(keepalive, flow_sink(keepalive)->next)
                                   : engine_now(engine)) -
                                  began};
    if (!port_is_dead(storm))
        return;
    if (!looks_disabled(run)) {
        trial_void(run, VOID_NOTHING_ARRIVED);
        return;
    }
    storm->action = WATCHDOG_DISABLES;
    storm->acted_after = run_preflight(run)->barrier_passes ? died : storm->acted_after;
    engine_note_port_disabled(engine);
}

void storm_send(struct storm *storm, struct storm_shape shape)
{
    storm->shape = shape;
    storm->action = WATCHDOG_ANY;
    for (int i = 0; i < shape.bursts && storm->action == WATCHDOG_ANY && trial_alive(storm->run);
         i++) {
        allow_hold(storm, shape.burst);
        hold_burst(storm);
        storm_end(storm);
        const picos gap_ends = engine_now(storm->engine) + shape.gap;
        find_action(storm);
        if (storm->action == WATCHDOG_ANY)
            engine_wait(storm->engine, gap_ends - engine_now(storm->engine));
    }
}

struct first_delivery {
    const struct flow *flow;
    int64_t index; /* -1 until one has come */
};

static void note_first(void *context, const struct arrival *arrival)
{
    struct first_delivery *first = context;
    if (arrival->flow == first->flow && first->index < 0)
        first->index = arrival->index;
}

bool storm_await_delivery(struct storm *storm, picos timeout, struct span *after)
{
    struct engine *engine = storm->engine;
    struct flow *flow = storm->queued;
    struct first_delivery first = {flow, -1};
    const picos since = storm->last_xoff.low;
    flow_restart(flow, pacer_make(1, 0));
    flow_set_limit(flow, INT32_MAX);
    engine_on_receive(engine, RECEIVE_FLOWS, note_first, &first);
    do
        flow_set_interval(flow, step_for(storm, engine_now(engine) - since));
    while (first.index < 0 && engine_pass(engine, since + timeout));
    check_taken(storm);
    flow_stop(flow);
    engine_wait(engine, first.index >= 0 ? run_transit(storm->run, run_smallest_frame(storm->run))
                                         : delivery_time(storm));
    engine_stop_listening(engine, RECEIVE_FLOWS);
    if (first.index >= 0)
        *after = (struct span){
            first.index > 0 ? flow_turn_of(flow, first.index - 1) - storm->last_xoff.high : 0,
            flow_turn_of(flow, first.index) - since};
    return first.index >= 0;
}

bool storm_is_obeyed(struct storm *storm)
{
    struct run *run = storm->run;
    struct engine *engine = run_engine(run);
    trial_hold(run, HOLD_PLAIN);
    engine_wait(engine, run_preflight(run)->reaction + run_device_stall(run) / 4);
    bool held = !passes(storm, storm->queued,
                        min_i64(delivery_time(storm) / 2, engine_hold_limit(engine) / 2));
    if (held && await_keepalive(storm, run_patience(run), false))
        held = flow_received(storm->queued) == 0;
    storm->last_xoff = engine_hold(engine)->last_sent;
    release(storm);
    return held && is_delivered(storm);
}

void storm_flood_xons(struct storm *storm, picos duration)
{
    struct run *run = storm->run;
    const struct custom_pause xon =
        custom_pause_of(run, pause_for_class(setup_pause_class(run_setup(run)), 0));
    allow_hold(storm, duration);
    custom_pause_hold(run, &xon);
}
