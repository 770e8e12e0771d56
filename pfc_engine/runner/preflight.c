#include "pfc_engine/runner/preflight.h"

#include "pfc_engine/fixture/egress_stream.h"
#include "pfc_engine/fixture/link_check.h"
#include "pfc_engine/fixture/rx_backlog.h"
#include "pfc_engine/runner/timing_choice.h"

#define SHORTEST_REACTION (5 * MICROSECOND)
#define LONGEST_REACTION (500 * MILLISECOND)
#define LONGEST_RECOVERY (5 * SECOND)

enum {
    STOPS_TO_BELIEVE = 3,
    NIC_GAP_SAFETY = 2,
    NIC_GAP_SAMPLES = 32,
    NIC_LEAD_FRAMES = 4
};

struct stop_probe {
    struct run *run;
    struct flow *data;
    struct flow *barrier;
    picos wait;
    bool held;
    bool barrier_passed;
    picos resume;
};

static bool await_frame(const struct stop_probe *probe, picos timeout)
{
    return run_is_on_nic(probe->run) ? run_await_nic_frames(probe->run, 1, timeout)
                                     : flow_await(probe->data, 1, timeout);
}

static picos last_heard(const struct stop_probe *probe)
{
    const struct run *run = probe->run;
    return run_is_on_nic(run)
               ? engine_nic(run_engine(run))->heard_at[run_setup(run)->traffic.priority]
               : flow_status(probe->data)->heard_at;
}

/* Pauses, waits, and sends one frame, which should come out only after the XON. A NIC under test
 * sends its own. */
static void try_to_stop(void *context)
{
    struct stop_probe *probe = context;
    struct run *run = probe->run;
    struct engine *engine = run_engine(run);
    if (run_is_on_nic(run) && !run_await_nic_frames(run, NIC_LEAD_FRAMES, run_patience(run)))
        trial_void(run, VOID_NOTHING_ARRIVED);
    flow_recount(probe->data);
    flow_recount(probe->barrier);
    trial_hold(run, HOLD_PLAIN);
    engine_wait(engine, probe->wait);
    if (run_is_on_nic(run)) {
        engine_drain(engine);
    } else {
        flow_set_limit(probe->data, 1);
        flow_set_limit(probe->barrier, 1);
    }
    probe->held = !await_frame(probe, probe->wait);
    probe->barrier_passed = flow_received(probe->barrier) == 1;
    engine_xon(engine);
    const bool prompt = await_frame(probe, run_patience(run) + 2 * probe->wait);
    if (!prompt && !(run_send_shortest_pause(run) && await_frame(probe, run_patience(run))))
        trial_void(run, VOID_NOTHING_ARRIVED);
    probe->resume = prompt ? last_heard(probe) - engine_hold(engine)->last_sent.low : NEVER;
}

/* The longest silence in a sample of the stream of a NIC under test. */
static picos longest_gap(const struct stop_probe *probe)
{
    const struct run *run = probe->run;
    struct engine *engine = run_engine(run);
    picos longest = 0;
    engine_drain(engine);
    for (int i = 0; i < NIC_GAP_SAMPLES; i++) {
        const picos last = max_i64(last_heard(probe), engine_now(engine));
        await_frame(probe, run_patience(run));
        longest =
            max_i64(longest, engine_traffic(engine, run_setup(run)->receiver)->drained_at - last);
    }
    return longest;
}

static void explain_never_stops(struct run *run, picos waited, struct error *obstacle)
{
    const struct setup *setup = run_setup(run);
    const struct traffic_setup *traffic = &setup->traffic;
    const char *b = setup->ports[setup->receiver].name;
    const bool tagged = traffic->vlan != UNSET;
    struct preflight *preflight = run_amend_preflight(run);
    const struct port_traffic *at_a = engine_traffic(run_engine(run), setup->sender);
    const bool direct = !run_is_on_nic(run) && (at_a->own_pauses > 0 || link_check_is_direct(run));
    if (at_a->own_pauses > 0) {
        error_set_cause(
            obstacle, "direct-cable",
            "Wrong cable: the pause frames of port %s arrive on port %s, so the two are cabled to "
            "each other, or through something that forwards pauses. Cable each to the device",
            b, setup->ports[setup->sender].name);
        return;
    }
    error_set_cause(obstacle, direct ? "direct-cable" : "never-stops",
                    "The device never stopped: it was still sending %s after our XOFF. ",
                    time_text(waited).text);
    char *text = obstacle->text;
    const size_t size = sizeof(obstacle->text);
    if (setup->flow_control == PAUSE_WHOLE_LINK)
        text_append(text, size, "Check that the port cabled to %s obeys 802.3x PAUSE. ", b);
    else
        text_append(text, size,
                    "Check that PFC is on for priority %ld on the port cabled to %s, and that it "
                    "maps %s %ld to that priority. ",
                    (long)traffic->priority, b, tagged ? "PCP" : "DSCP",
                    (long)(tagged ? traffic->priority : traffic->dscp));
    if (direct)
        text_append(text, size,
                    "A frame that no switch forwards got through, so the two ports may be cabled "
                    "to each other. ");
    const unsigned stopped = preflight->stopped_priorities;
    preflight->never_stops = (preflight->pauses_leave || stopped != 0) && !direct;
    if (stopped >> traffic->priority & 1)
        text_append(text, size, "It did stop earlier in this run");
    else if (stopped != 0)
        text_append(text, size, "It does stop for another priority");
    else if (preflight->pauses_leave)
        text_append(text, size, "The calibration shows that our pauses do leave the tester");
    else if (engine_abilities(run_engine(run), setup->receiver)->drops_our_pauses)
        text_append(
            text, size,
            "But the driver of port %s is known for dropping our pause frames: use another NIC", b);
    else
        text_append(text, size,
                    "The tester's NIC may be dropping our pause frames, which looks the same. "
                    "To rule that out, run `pfcbench calibrate` with a port a that shows pauses");
}

/* Doubles the wait until the device is seen to hold a frame several times running. */
static bool find_reaction(struct stop_probe *probe, struct error *obstacle)
{
    struct run *run = probe->run;
    struct engine *engine = run_engine(run);
    struct preflight *preflight = run_amend_preflight(run);
    const picos longest = min_i64(min_i64(LONGEST_REACTION, engine_hold_limit(engine) / 4),
                                  max_i64(engine_pause_length(engine),
                                          run_is_on_nic(run) ? LONGEST_RX_BACKLOG : MILLISECOND));
    picos resume = NEVER;
    probe->wait = max_i64(SHORTEST_REACTION, run_transit(run, run_largest_frame(run)));
    /* A NIC's own silences must not pass for stops. */
    if (run_is_on_nic(run))
        probe->wait = max_i64(probe->wait, min_i64(longest, NIC_GAP_SAFETY * longest_gap(probe)));
    for (int stops = 0; stops < STOPS_TO_BELIEVE;) {
        if (!trials_run(run, try_to_stop, probe)) {
            trials_explain(run, obstacle);
            return false;
        }
        if (probe->held) {
            stops++;
            preflight->barrier_passes |= probe->barrier_passed;
            resume = min_i64(resume, probe->resume);
        } else if (probe->wait > longest) {
            explain_never_stops(run, probe->wait, obstacle);
            return false;
        } else {
            stops = 0;
            preflight->barrier_passes = false;
            resume = NEVER;
            probe->wait *= 2;
        }
    }
    /* A resume that takes as long as what was left of the pause is none. */
    const picos left = engine_pause_length(engine) / 4 * 3;
    if (resume >= left && probe->wait < left / 4) {
        engine_release_by_one_quantum(engine);
        resume = 0;
    }
    preflight->reaction = max_i64(probe->wait, min_i64(resume, run_patience(run))) / 4 * 5;
    preflight->first_reaction = preflight->reaction;
    return true;
}

bool preflight_dut(struct run *run, struct error *obstacle)
{
    struct engine *engine = run_engine(run);
    const struct setup *setup = run_setup(run);
    run_progress(run, 0, 0, "checking that the device stops");
    trials_reset(run);
    struct stop_probe probe = {.run = run};
    probe.data = flow_open(engine, setup->sender, setup->receiver, (int)setup->traffic.priority,
                           run_smallest_frame(run));
    probe.barrier = flow_open(engine, setup->sender, setup->receiver, run_other_priority(run),
                              run_smallest_frame(run));
    const bool stops = find_reaction(&probe, obstacle);
    flow_close(probe.data);
    flow_close(probe.barrier);
    if (!stops)
        return false;
    run_note_stop(run, (int)setup->traffic.priority);
    return timing_choose(run, obstacle);
}

bool preflight_suspects_storm(const struct run *run)
{
    return run_preflight(run)->stormed_priorities >> run_setup(run)->traffic.priority & 1;
}

/* A watchdog recovers only while no pause comes, so each wait is longer than the last. The leaks
 * were then its doing, and say nothing of how long the device takes to act. */
bool preflight_await_recovery(struct run *run, struct error *obstacle)
{
    struct engine *engine = run_engine(run);
    struct preflight *preflight = run_amend_preflight(run);
    struct egress_stream egress;
    bool obeys = false;
    if (!preflight_suspects_storm(run))
        return true;
    preflight->reaction = preflight->first_reaction;
    preflight->has_leaked = false;
    trials_reset(run);
    run_progress(run, 0, 0, "waiting for the device to obey pauses again");
    egress_open(&egress, run, (int)run_setup(run)->traffic.priority);
    for (picos wait = MILLISECOND; !obeys && wait < 4 * LONGEST_RECOVERY && !engine_halted(engine);
         wait *= 4) {
        obeys = egress_obeys(&egress);
        engine_wait(engine, !obeys && wait < LONGEST_RECOVERY && !run_is_on_nic(run) ? wait : 0);
    }
    engine_stop_listening(engine, RECEIVE_ALL);
    egress_close(&egress);
    /* A priority that has never stopped may just lack PFC, which preflight_dut() then reports. */
    const unsigned priority_bit = 1U << run_setup(run)->traffic.priority;
    if (obeys || (preflight->stopped_priorities & priority_bit) == 0)
        preflight->stormed_priorities &= ~priority_bit;
    return !preflight_suspects_storm(run) ||
           error_set_cause(
               obstacle, "watchdog-not-restored",
               "The device has ignored pauses since an earlier test, as when its PFC watchdog "
               "has fired and not restored. Clear the watchdog, and declare it as device.watchdog");
}
