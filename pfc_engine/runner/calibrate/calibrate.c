#include "pfc_engine/runner/calibrate/calibrate.h"

#include <errno.h>

#include "pfc_engine/fixture/line_rate.h"
#include "pfc_engine/fixture/link_check.h"
#include "pfc_engine/runner/calibrate/steps.h"
#include "traffic/engine/links.h"

enum {
    CABLE_TRIES = 20
};

static const struct metric_description tester_metrics[] = {
    {"line_rate_from_bytes", "at line rate from", .sense = HIGHER_IS_WORSE, .varies = true},
    {"worst_stall_ns", "worst stall", .sense = NOT_COMPARED},
    {"stamp_depth_ns", "PHY delay, mean", .sense = NEITHER_IS_WORSE},
    {"stamp_depth_range_ns", "PHY delay, range", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"send_delay_ns", "send to timestamp, mean", .sense = NOT_COMPARED},
    {"send_delay_range_ns", "send to timestamp, range", .sense = NOT_COMPARED},
    {"host_loop_ns", "send to host, mean", .sense = NEITHER_IS_WORSE},
    {"host_loop_range_ns", "send to host, range", .sense = NEITHER_IS_WORSE},
    {"obey_response_ns", "our NIC's response", .sense = HIGHER_IS_WORSE, .varies = true},
    {"stamp_noise_ns", "timestamp noise", .sense = NEITHER_IS_WORSE},
    {"clock_rate_ppm", "NIC clock against CPU", .sense = NOT_COMPARED},
    {"clock_offset_ns", "clock offset, b to a", .sense = NOT_COMPARED},
    {"clock_drift_ppm", "clock drift, b to a", .sense = NOT_COMPARED},
    {"loss_free_pps", "loss-free rate", .sense = LOWER_IS_WORSE, .varies = true},
    {"loss_free_64_pps", "loss-free rate at 64 B", .sense = NEITHER_IS_WORSE},
    {"receive_pps", "received on all cores, smallest frames", .sense = NEITHER_IS_WORSE},
    {"receive_bps", "received on all cores, largest frames", .sense = NEITHER_IS_WORSE},
    {"both_sending_percent", "link load, both sending", .sense = NEITHER_IS_WORSE},
    {0},
};

const struct result_kind calibrate_results[] = {
    {"calibrate", tester_metrics},
    {0},
};

static bool frames_arrive(struct run *run, size_t from, size_t to, struct error *obstacle)
{
    struct engine *engine = run_engine(run);
    const struct port_setup *ports = run_setup(run)->ports;
    struct flow *flow = flow_open(engine, from, to, 0, MIN_FRAME_BYTES);
    for (int i = 0; i < CABLE_TRIES && flow_received(flow) == 0; i++) {
        flow_set_limit(flow, flow_limit(flow) + 1);
        flow_await(flow, 1, LOOPBACK_TIMEOUT);
    }
    const bool arrived = flow_received(flow) > 0;
    flow_close(flow);
    /* Tagged, those frames were plain UDP. */
    if ((!arrived || run_setup(run)->traffic.vlan != UNSET) &&
        link_check_blocks_roce(run, from, to, 0, obstacle))
        return false;
    if (!arrived)
        error_set_cause(obstacle, "no-path", "Frames don't get from port %s to port %s. %s",
                        ports[from].name, ports[to].name,
                        from == to ? "Put a loopback module in it" : "Cable the two to each other");
    return arrived && link_check_timestamps(run, from, to, obstacle);
}

/* A switch in the loop would pass for a slow tester, and make every device seem that much faster.
 */
static bool check_cable(struct run *run, struct error *obstacle)
{
    const struct setup *setup = run_setup(run);
    if (!frames_arrive(run, setup->sender, setup->receiver, obstacle) ||
        !frames_arrive(run, setup->receiver, setup->sender, obstacle))
        return false;
    if (link_check_is_direct(run))
        return true;
    return error_set_cause(
        obstacle, "switch-in-loopback",
        "Wrong cable: there is a switch between ports %s and %s, whose latency would be "
        "taken for the tester's. Cable the two straight to each other",
        setup->ports[setup->sender].name, setup->ports[setup->receiver].name);
}

static struct timing loopback_timing(const struct run *run, const struct calibration *calibration)
{
    const bool has_wire = engine_abilities(run_engine(run), run_setup(run)->receiver)->has_wire;
    struct timing timing = {.method = TIMING_SOFTWARE,
                            .mark = has_wire ? MARK_END : MARK_UNKNOWN,
                            .host_latency = calibration->loop.usual_most,
                            .calibration = calibration};
    if (calibration->send.known) {
        timing.method = TIMING_RX_TIMESTAMPS;
        timing.mark = calibration->mark;
    }
    return timing;
}

static void find_limits(struct run *run, struct calibration *calibration, struct result *result)
{
    const size_t ends[CALIBRATED_PORTS] = {run_setup(run)->sender, run_setup(run)->receiver};
    const size_t count = calibration->port_count;
    run_progress(run, 0, 0, "watching for stalls");
    calibration->worst_stall = loopback_watch_stalls(run_engine(run));
    loopback_find_rates(run, result);
    run_progress(run, 0, 0, "sending fillers");
    for (size_t from = 0; from < count && from < CALIBRATED_PORTS; from++)
        loopback_prove_fillers(run, ends[from], ends[count > 1 ? 1 - from : from],
                               &calibration->ports[from]);
    if (count > 1 && calibration->ports[0].fillers_leave && calibration->ports[1].fillers_leave)
        calibration->both_sending_percent = loopback_send_from_both(run);
}

static bool measure(struct run *run, struct calibration *calibration, struct result *result,
                    struct error *obstacle)
{
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    const size_t ends[CALIBRATED_PORTS] = {setup->sender, setup->receiver};
    const size_t count = ends[0] == ends[1] ? 1 : CALIBRATED_PORTS;
    calibration->port_count = count;
    calibration->flow_control = (enum pause_kind)setup->flow_control;
    for (size_t i = 0; i < count; i++)
        calibration->ports[i] =
            calibration_port_of(&setup->ports[ends[i]], engine_port(engine, ends[i]));
    run_progress(run, 0, 0, "sending pauses round the loopback");
    for (size_t from = 0; from < count; from++) {
        const size_t to = count - 1 - from;
        if (!loopback_prove_pauses(engine, ends[from], ends[to], &calibration->ports[from],
                                   &calibration->ports[to]))
            return error_set_cause(obstacle, "counter-unread",
                                   "The pause counter of port %s could not be read. Look in the "
                                   "kernel's log for a fault of its driver or firmware",
                                   setup->ports[ends[to]].name);
    }
    engine_watch_clocks(engine);
    if (!loopback_time_delays(run, calibration, result))
        return error_set_cause(
            obstacle, "lossy-path",
            "The loopback loses single frames. Check the cable, the modules and the FEC mode");
    if (calibration->loop.mean.high < 0 ||
        (calibration->timestamp_depth.known && calibration->timestamp_depth.usual_most < 0))
        return error_set_cause(
            obstacle, "wrong-cable-length",
            "Frames come back sooner than a signal can go down %s. Set link.cable to the "
            "length of the loopback cable",
            length_text(setup->ports[ends[1]].cable_mm).text);
    run_amend_preflight(run)->timing = loopback_timing(run, calibration);
    run_amend_preflight(run)->loop.high =
        calibration->loop.usual_most + slot_time(MIN_FRAME_BYTES, engine_speed(engine, ends[1])) +
        cable_time_range(setup->ports[ends[1]].cable_mm).high;
    const struct line_rate rate = line_rate_measure(run);
    calibration->line_rate_from_bytes = rate.is_reached ? rate.frame_bytes : 0;
    loopback_time_obeying(run, calibration, rate.frame_bytes);
    if (result)
        find_limits(run, calibration, result);
    return true;
}

/* Every later run would inherit the error. */
static bool was_steady(struct engine *engine, struct error *obstacle)
{
    if (links_have_bounced(engine))
        return error_set_cause(obstacle, "link-flap",
                               "The link went down. Check the cable, the modules and the FEC mode");
    return engine_clocks_kept_time(engine) ||
           error_set_cause(
               obstacle, "clock-step",
               "A NIC's clock was set, or its timestamps wrapped. Stop any PTP daemon on it");
}

static const char *best_timing(const struct calibration *calibration)
{
    if (calibration->timestamp_depth.known)
        return "Each response to a pause will be timed by hardware timestamps";
    if (calibration->send.known)
        return "Each response of a switch will be timed by marker frames. For a NIC under test, "
               "only the mean response can be measured";
    return "Responses will be timed by the CPU's clock, which measures only their mean";
}

static void judge(const struct run *run, const struct calibration *calibration,
                  struct result *result)
{
    const struct calibrated_port *a = &calibration->ports[0];
    const struct calibrated_port *b = &calibration->ports[calibration->port_count - 1];
    const picos pause_length = engine_pause_length(run_engine(run));
    if (b->pauses_leave)
        result_conclude(result, VERDICT_PASS, "calibrated",
                        "Pauses leave port %s and show at port %s. %s.", b->name, a->name,
                        best_timing(calibration));
    else if (engine_abilities(run_engine(run), run_setup(run)->receiver)->drops_our_pauses)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "tester-drops-pauses",
            "The driver of port %s drops the pause frames that it is given. Use another "
            "NIC as port %s.",
            b->name, b->name);
    else
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "pauses-not-seen",
            "Pauses sent from port %s did not show at port %s: the sender drops them, or the "
            "receiver hides them.%s The measured delays still hold. A device that never stops "
            "will be inconclusive, and finding XOFF may need device.counters.",
            b->name, a->name,
            a->pauses_leave ? " The other way works, so swap the ports' roles." : "");
    if (calibration->worst_stall > pause_length / 2)
        result_note(
            result,
            "The tester stalled for over half of the longest pause, %s. It will pace its "
            "XOFFs with filler frames where it can. An isolated core (`cores`) would be better.",
            time_text(pause_length).text);
}

static bool needs_receive_rate(const struct run_request *request)
{
    bool needed = false;
    for (size_t i = 0; i < request->test_count; i++)
        needed |= request->tests[i].procedure->needs.receive_rate;
    return needed;
}

int calibrate_run(const struct run_request *request, struct calibration *calibration,
                  struct results *results, struct error *error)
{
    /* The probes stand in for pauses, so they must be as short, and only IPv4 has such frames. No
     * device is in the path, so the figures hold for IPv6 too. */
    struct setup setup = *request->setup;
    struct run_request over_ipv4 = *request;
    setup.traffic.family = FAMILY_IPV4;
    over_ipv4.setup = &setup;
    over_ipv4.cores = NULL;
    struct run *run = run_create(&over_ipv4, results);
    struct engine *engine = run_engine(run);
    struct result *result = results ? results_add(results, "calibrate") : NULL;
    struct error obstacle = {0};
    *calibration = (struct calibration){0};
    bool done = link_check_await_links(run, &obstacle);
    const bool in_use = done && !link_check_listen(run, error);
    done = done && !in_use && check_cable(run, &obstacle) &&
           measure(run, calibration, result, &obstacle) && was_steady(engine, &obstacle);
    if (done && (results || needs_receive_rate(request)))
        loopback_find_receive_rate(request, calibration);
    done = done && !engine_halted(engine);
    if (!done)
        *calibration = (struct calibration){0};
    if (result && done) {
        text_append(
            result->method, sizeof(result->method),
            "Times single frames each way over a loopback cable, less the cable's delay. Then "
            "watches a second for stalls, searches for the loss-free rate, and sends filler "
            "frames from each port and from both.");
        judge(run, calibration, result);
        calibration_describe(calibration, result, results);
        scope_describe(run, traffic_smallest_frame(&request->setup->traffic), calibration, result,
                       results);
    } else if (result) {
        if (*request->stop)
            error_set_cause(&obstacle, "halted", "The calibration was interrupted");
        else if (engine_halted(engine) || in_use)
            links_objection(engine, &obstacle);
        result_conclude_from(result, VERDICT_INCONCLUSIVE, &obstacle);
    }
    run_destroy(run);
    return in_use ? -EBUSY : 0;
}
