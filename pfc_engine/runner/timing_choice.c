#include "pfc_engine/runner/timing_choice.h"

#include <stdlib.h>

#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/measure/distribution.h"
#include "pfc_engine/run/timed_pause.h"
#include "traffic/base/memory.h"

enum {
    MARK_TRIALS = 10,
    MARK_VOTES_NEEDED = 3,
    MARKER_ROUNDS = 1000,
    TAP_ROUNDS = 4,
    MOST_LOST = 10,
    USUAL_PERCENT = 99
};

struct mark_probe {
    struct run *run;
    struct flow *large;
    struct flow *small;
    struct span timestamps[3];
    size_t count;
    bool lacks_timestamp;
};

static void note_timestamp(void *context, const struct arrival *arrival)
{
    struct mark_probe *probe = context;
    const struct run *run = probe->run;
    if (!arrival->flow || probe->count == COUNT_OF(probe->timestamps))
        return;
    if (timing_timestamp(&run_preflight(run)->timing, run_engine(run), arrival,
                         &probe->timestamps[probe->count]))
        probe->count++;
    else
        probe->lacks_timestamp = true;
}

/* Queues a large, a small and a large frame, and lets them out back to back. */
static void send_mixed_sizes(struct mark_probe *probe)
{
    struct run *run = probe->run;
    struct engine *engine = run_engine(run);
    struct flow *order[] = {probe->large, probe->small, probe->large};
    flow_recount(probe->large);
    flow_recount(probe->small);
    probe->count = 0;
    engine_on_receive(engine, RECEIVE_FLOWS, note_timestamp, probe);
    if (!engine_xoff(engine, HOLD_PLAIN))
        return;
    engine_wait(engine, run_preflight(run)->reaction);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        flow_set_limit(order[i], flow_limit(order[i]) + 1);
        engine_wait(engine, run_transit(run, flow_frame_bytes(order[i])));
    }
    engine_xon(engine);
    flow_await(probe->large, 2, run_patience(run));
}

static enum timestamp_mark read_mark(const struct mark_probe *probe)
{
    const int64_t speed = engine_speed(run_engine(probe->run), flow_to(probe->large));
    if (probe->count != COUNT_OF(probe->timestamps))
        return MARK_UNKNOWN;
    return timing_read_mark(probe->timestamps, slot_time(flow_frame_bytes(probe->large), speed),
                            slot_time(flow_frame_bytes(probe->small), speed));
}

/* Returns whether every frame had the timestamp that the method needs. */
static bool find_mark(struct run *run)
{
    struct engine *engine = run_engine(run);
    const struct setup *setup = run_setup(run);
    const int priority = (int)setup->traffic.priority;
    struct timing *timing = &run_amend_preflight(run)->timing;
    struct mark_probe probe = {.run = run};
    int votes[] = {[MARK_UNKNOWN] = 0, [MARK_START] = 0, [MARK_END] = 0};
    probe.small =
        flow_open(engine, setup->sender, setup->receiver, priority, run_smallest_frame(run));
    probe.large =
        flow_open(engine, setup->sender, setup->receiver, priority, run_largest_frame(run));
    for (int i = 0; i < MARK_TRIALS && timing->mark == MARK_UNKNOWN && !probe.lacks_timestamp;
         i++) {
        send_mixed_sizes(&probe);
        const enum timestamp_mark mark = read_mark(&probe);
        if (++votes[mark] >= MARK_VOTES_NEEDED)
            timing->mark = mark;
    }
    engine_stop_listening(engine, RECEIVE_FLOWS);
    flow_close(probe.small);
    flow_close(probe.large);
    return !probe.lacks_timestamp;
}

static bool tx_timestamps_work(struct run *run)
{
    struct engine *engine = run_engine(run);
    if (!engine_abilities(engine, run_setup(run)->receiver)->tx_timestamps)
        return false;
    const picos deadline = engine_now(engine) + run_patience(run);
    struct span end;
    engine_timed_pause(engine, false, PAUSE_TIMESTAMPED);
    while (!timing_timestamped_end(engine, run_setup(run)->receiver, MIN_FRAME_BYTES, &end)) {
        if (engine_now(engine) > deadline || engine_halted(engine))
            return false;
        engine_wait(engine, run_preflight(run)->loop.high);
    }
    return true;
}

static bool timestamps_arrive(struct run *run)
{
    struct timing *timing = &run_amend_preflight(run)->timing;
    timing->method = TIMING_RX_TIMESTAMPS;
    if (!engine_abilities(run_engine(run), run_setup(run)->receiver)->rx_timestamps)
        return false;
    if (run_is_on_nic(run) ? !engine_nic(run_engine(run))->timestamped : !find_mark(run))
        return false;
    if (timing->mark == MARK_UNKNOWN && timing->calibration)
        timing->mark = timing->calibration->mark;
    return true;
}

static void build_markers(struct run *run, size_t port, bool forwarded)
{
    const struct setup *setup = run_setup(run);
    struct roce_spec spec =
        flow_usual_spec(run_engine(run), setup->receiver, setup->sender, run_other_priority(run));
    spec.opcode = ROCE_PLAIN_UDP;
    spec.queue_pair = MARKER_QUEUE_PAIR;
    /* A switch discards a frame for its own sender, and a NIC one that is not for it. */
    if (!forwarded)
        spec.udp.ethernet.destination = spec.udp.ethernet.source;
    roce_fit(&spec, (size_t)run_smallest_frame(run));
    engine_set_markers(run_engine(run), &spec, port);
}

/* Around an XON, which changes nothing. */
static bool send_markers(struct run *run, struct timed_pause *pause,
                         struct span timestamps[MARKERS])
{
    struct engine *engine = run_engine(run);
    if (!timed_pause_prepare(pause, &run_preflight(run)->timing, engine) ||
        !timed_pause_send(pause, false))
        return false;
    const picos deadline =
        engine_now(engine) + min_i64(run_patience(run), 100 * run_preflight(run)->loop.high);
    while (!(engine_markers(engine)->timestamped[0] && engine_markers(engine)->timestamped[1]) &&
           engine_pass(engine, deadline))
        continue;
    return timed_pause_markers(pause, timestamps);
}

struct samples {
    struct distribution delays; /* from the reading of the clock to the first marker's timestamp */
    struct distribution spacings; /* of the two markers */
    struct distribution calls;    /* how long the CPU took to hand over the three frames */
};

static bool sample(struct run *run, struct samples *samples)
{
    const picos error =
        engine_abilities(run_engine(run), run_setup(run)->receiver)->timestamp_error;
    distribution_reset(&samples->delays);
    distribution_reset(&samples->spacings);
    distribution_reset(&samples->calls);
    for (int lost = 0; samples->delays.count < MARKER_ROUNDS;) {
        struct timed_pause pause;
        struct span timestamps[MARKERS];
        run_progress(run, samples->delays.count, MARKER_ROUNDS, "timing the device's forwarding");
        if (!send_markers(run, &pause, timestamps)) {
            if (++lost > MOST_LOST + samples->delays.count / 2 || engine_halted(run_engine(run)))
                return false;
            continue;
        }
        /* What varies from one timestamp to the next averages out, and shows in their spread. */
        const picos delay = span_middle(timestamps[0]) - pause.call.low;
        const picos spacing = span_middle(timestamps[1]) - span_middle(timestamps[0]);
        const picos call = span_width(engine_hold(run_engine(run))->last_sent);
        distribution_add(&samples->delays, (struct span){delay - 2 * error, delay + error});
        distribution_add(&samples->spacings, (struct span){spacing, spacing});
        distribution_add(&samples->calls, (struct span){call, call});
    }
    return true;
}

/* The send's own delay is known from the loopback, so the rest is the way through the device. Its
 * jitter shows in the markers' spacing, and as more spread than the loopback had. */
static void fit_forwarding(const struct samples *samples, const struct host_delay *send,
                           picos timestamp_lag, struct timing *timing)
{
    const picos drift = timing_drift_allowance(send);
    const struct span mean = span_between(send->mean, distribution_typical(&samples->delays, 0));
    const picos spread =
        distribution_percentile(&samples->delays, USUAL_PERCENT).low - samples->delays.least.high;
    const picos unevenness = distribution_percentile(&samples->spacings, USUAL_PERCENT).high -
                             distribution_percentile(&samples->spacings, 100 - USUAL_PERCENT).low;
    /* The loopback was timed with single frames. A NIC hears of a burst only once the CPU has
     * written all of it, so the markers' part of the call may be more delay in sending. */
    const picos writing =
        distribution_percentile(&samples->calls, 50).high * MARKERS / (MARKERS + 1);
    timing->forwarding = (struct span){mean.low - drift - writing, mean.high + drift};
    timing->forwarding_jitter = max_i64(
        0, max_i64(spread - (send->usual_most - send->least), unevenness - 2 * timestamp_lag));
}

/* Also measures how long the markers take from port b to port a, on an idle device. */
static bool markers_work(struct run *run, struct error *lack)
{
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    const struct port_abilities *a = engine_abilities(engine, setup->sender);
    struct timing *timing = &run_amend_preflight(run)->timing;
    const struct host_delay *send = timing_host_delay(timing);
    if (run_is_on_nic(run))
        return error_set_cause(lack, "needs-switch", "a NIC forwards no marker frames");
    if (!send)
        return error_set_cause(
            lack, "needs-calibration",
            "it needs a file from `pfcbench calibrate`, made with receive timestamps");
    if (!a->rx_timestamps ||
        engine_speed(engine, setup->sender) != engine_speed(engine, setup->receiver))
        return error_set_cause(
            lack, "no-rx-timestamps",
            "port a must timestamp what it receives, and have the speed of port b");
    struct samples *samples = memory_zeroed(1, sizeof(*samples));
    build_markers(run, setup->sender, true);
    const bool sampled = sample(run, samples);
    if (sampled)
        fit_forwarding(samples, send, a->timestamp_lag, timing);
    free(samples);
    if (!sampled)
        return error_set_cause(
            lack, "markers-lost",
            "the device does not forward the marker frames from port b to port a");
    /* Unasked, they are worth having only if the device's latency varies less than the host's. */
    return setup->timing != TIMING_AUTO ||
           timing->forwarding_jitter <= send->usual_most - send->least;
}

static bool tap_works(struct run *run, struct error *lack)
{
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    if (!setup->has_tap)
        return error_set_cause(lack, "no-tap", "no port has the role \"tap\"");
    const struct port_abilities *tap = engine_abilities(engine, setup->tap);
    if (!tap->rx_timestamps)
        return error_set_cause(lack, "no-rx-timestamps",
                               "the tap's NIC does not timestamp what it receives");
    if (engine_traffic(engine, setup->tap)->stray_frames > 0)
        return error_set_cause(lack, "tap-hears-device",
                               "the tap hears the device too, which can delay our frames. Cable "
                               "only the fibre that port b sends on");
    struct port_identity ours;
    struct port_identity taps;
    port_identify(engine_port(engine, setup->receiver), &ours);
    port_identify(engine_port(engine, setup->tap), &taps);
    if (strcmp(ours.nic, taps.nic) != 0 || strcmp(ours.fec, taps.fec) != 0)
        run_amend_preflight(run)->timing.forwarding_jitter = max_i64(
            engine_abilities(engine, setup->receiver)->timestamp_depth, tap->timestamp_depth);
    build_markers(run, setup->tap, false);
    for (int i = 0; i < TAP_ROUNDS; i++) {
        struct timed_pause pause;
        struct span timestamps[MARKERS];
        if (send_markers(run, &pause, timestamps))
            return true;
    }
    return error_set_cause(
        lack, "tap-silent",
        "the tap does not hear what port b sends. Check which of its outputs is cabled");
}

static bool try_method(struct run *run, enum timing_method method, struct error *lack)
{
    run_amend_preflight(run)->timing.method = method;
    if (method == TIMING_HARDWARE)
        return tx_timestamps_work(run) ||
               error_set_cause(lack, "no-tx-timestamps",
                               "the NIC of port b does not timestamp what it sends");
    if (method == TIMING_TAP)
        return tap_works(run, lack);
    return method != TIMING_MARKERS || markers_work(run, lack);
}

static void use_cpu_clock(struct run *run)
{
    struct timing *timing = &run_amend_preflight(run)->timing;
    timing->method = TIMING_SOFTWARE;
    /* A NIC hands the host nothing but whole frames. */
    timing->mark = engine_abilities(run_engine(run), run_setup(run)->receiver)->has_wire
                       ? MARK_END
                       : MARK_UNKNOWN;
    if (timing->mark == MARK_UNKNOWN && !run_is_on_nic(run))
        find_mark(run);
}

bool timing_choose(struct run *run, struct error *obstacle)
{
    const struct setup *setup = run_setup(run);
    struct timing *timing = &run_amend_preflight(run)->timing;
    const enum timing_method wanted = setup->timing == TIMING_AUTO && setup->has_tap
                                          ? TIMING_TAP
                                          : (enum timing_method)setup->timing;
    *timing = (struct timing){.calibration = timing->calibration,
                              .host_latency =
                                  min_i64(run_preflight(run)->loop.high, ALLOWANCE_HOST_LATENCY)};
    struct error lack = {0};
    bool works = false;
    if (wanted == TIMING_SOFTWARE || !timestamps_arrive(run)) {
        use_cpu_clock(run);
        works = wanted == TIMING_SOFTWARE || wanted == TIMING_AUTO ||
                error_set_cause(&lack, "no-rx-timestamps",
                                "the NIC of port b does not timestamp what it receives");
    } else if (wanted != TIMING_AUTO) {
        works = try_method(run, wanted, &lack);
    } else {
        return try_method(run, TIMING_HARDWARE, &lack) || try_method(run, TIMING_MARKERS, &lack) ||
               try_method(run, TIMING_RX_TIMESTAMPS, &lack);
    }
    return works ||
           error_set_cause(obstacle, lack.cause,
                           "The timing method \"%s\" can't be used: %s. Set `timing` to \"%s\" to "
                           "do without it",
                           timing_name(wanted), lack.text, setup->has_tap ? "software" : "auto");
}
