/* Whether our pauses get round a loopback cable, and how long the tester's own NIC takes to stop
 * for one. A run takes that time out of the loop by which it bounds the DUT's delay in pausing. */
#include <stdlib.h>

#include "pfc_engine/measure/distribution.h"
#include "pfc_engine/measure/stop.h"
#include "pfc_engine/run/timed_pause.h"
#include "pfc_engine/runner/calibrate/steps.h"
#include "traffic/base/memory.h"
#include "traffic/engine/links.h"

/* Far longer than any NIC may take to stop. */
#define STREAM_TIME (16 * MICROSECOND)
/* Firmware may take this long to bring a counter up to date. */
#define COUNTER_TIMEOUT (2 * SECOND)
enum {
    PROBES = 8,
    PROOF_TRIES = 3,
    STOPS = 200,
    MOST_DISCARDED = 100,
    WARM_UP_FRAMES = 4,
    SPARE_FRAMES = 32,
    USUAL_PERCENT = 99,
    RANDOM_FOR_PHASE = 0x6f6279
};

struct pause_probe {
    struct engine *engine;
    size_t from;
    size_t to;
    int counter; /* the pause class whose count is watched, or ANY_PRIORITY */
};

static uint64_t frames_shown(const struct pause_probe *probe)
{
    const struct port_traffic *port = engine_traffic(probe->engine, probe->to);
    return (uint64_t)port->own_pauses + port->pauses[engine_pause_class(probe->engine)].xoff;
}

static uint64_t pauses_shown(const struct pause_probe *probe)
{
    struct pause_counts counts;
    port_read_pause_counts(engine_port(probe->engine, probe->to), probe->counter, &counts);
    return counts.xoff + frames_shown(probe);
}

/* The pauses are as short as can be, so that they end by themselves. */
static bool try_pauses(const struct pause_probe *probe, const struct mac *source)
{
    struct engine *engine = probe->engine;
    uint8_t bytes[PAUSE_LENGTH];
    const struct pause pause = pause_for_class(engine_pause_class(engine), 1);
    const bool counts = engine_abilities(engine, probe->to)->pause_counting != COUNTS_NEVER;
    const uint64_t before = pauses_shown(probe);
    const picos deadline = engine_now(engine) + (counts ? COUNTER_TIMEOUT : LOOPBACK_TIMEOUT);
    pause_write(bytes, source, &pause);
    for (int i = 0; i < PROBES; i++)
        engine_send(engine, probe->from, bytes, sizeof(bytes), false);
    for (picos wait = 10 * MICROSECOND; engine_now(engine) < deadline && !engine_halted(engine);
         wait *= 2) {
        engine_wait(engine, wait);
        if (pauses_shown(probe) >= before + PROBES / 2)
            return true;
    }
    return false;
}

static bool try_both_sources(const struct pause_probe *probe, struct calibrated_port *sender)
{
    const bool shown = try_pauses(probe, &engine_abilities(probe->engine, probe->from)->mac);
    engine_wait(probe->engine, MILLISECOND);
    sender->pauses_leave |= shown;
    sender->sourceless_pauses_leave |= shown && try_pauses(probe, &(struct mac){{0}});
    return shown;
}

/* Only the far port's counts are proof. The sender's may include what its firmware then drops. */
static void prove_once(struct engine *engine, size_t from, size_t to,
                       struct calibrated_port *sender, struct calibrated_port *receiver)
{
    const int pause_class = engine_pause_class(engine);
    const struct pause_probe probe = {engine, from, to, pause_class};
    const uint64_t frames_before = frames_shown(&probe);
    struct pause_counts counts;
    struct error obstacle;
    sender->pauses_leave = sender->sourceless_pauses_leave = receiver->counts_any_priority = false;
    receiver->shows_pauses = receiver->shows_them_plainly = try_both_sources(&probe, sender);
    receiver->shows_frames = frames_shown(&probe) >= frames_before + PROBES / 2;
    if (receiver->shows_pauses ||
        engine_abilities(engine, to)->pause_counting != COUNTS_WHILE_OBEYING)
        return;
    receiver->counts_any_priority =
        pause_class != WHOLE_LINK &&
        port_read_pause_counts(engine_port(engine, to), ANY_PRIORITY, &counts) &&
        try_both_sources(&(struct pause_probe){engine, from, to, ANY_PRIORITY}, sender);
    if (links_obey_pfc(engine, to, pause_class, true, &obstacle))
        receiver->shows_pauses = try_both_sources(&probe, sender);
    links_obey_pfc(engine, to, pause_class, false, &obstacle);
}

bool loopback_prove_pauses(struct engine *engine, size_t from, size_t to,
                           struct calibrated_port *sender, struct calibrated_port *receiver)
{
    for (int i = 0; i < PROOF_TRIES; i++) {
        const uint64_t failed_reads = links_failed_counter_reads(engine);
        prove_once(engine, from, to, sender, receiver);
        if (links_failed_counter_reads(engine) == failed_reads)
            return true;
    }
    return false;
}

struct stop_probe {
    struct run *run;
    struct flow *data;
    struct random random;
    struct stop_watch watch;
    struct distribution delays;
};

static void watch_frame(void *context, const struct arrival *arrival)
{
    struct stop_probe *probe = context;
    struct span start;
    if (arrival->flow == probe->data && timing_frame_start(&run_preflight(probe->run)->timing,
                                                           run_engine(probe->run), arrival, &start))
        stop_watch_frame(&probe->watch, start, flow_frame_bytes(probe->data));
}

/* The ring is loaded behind a pause, so that the stream owes nothing to the CPU's speed. */
static void stop_once(struct stop_probe *probe, picos slot)
{
    struct engine *engine = run_engine(probe->run);
    const struct timing *timing = &run_preflight(probe->run)->timing;
    struct flow *data = probe->data;
    const picos stream_time = STREAM_TIME + SPARE_FRAMES * slot;
    struct timed_pause pause;
    struct stop stop;
    flow_restart(data, pacer_make(1, SECOND));
    stop_watch_reset(&probe->watch, engine_speed(engine, flow_to(data)),
                     timing->method == TIMING_SOFTWARE ? timing->host_latency : 0);
    bool sound = timed_pause_prepare(&pause, timing, engine) && engine_xoff(engine, HOLD_PLAIN);
    engine_wait(engine, stream_time);
    flow_set_limit(data, min_i64(stream_time / slot,
                                 engine_abilities(engine, flow_from(data))->tx_ring_frames / 2));
    engine_wait(engine, stream_time);
    engine_xon(engine);
    sound = sound && flow_received(data) == 0 && flow_await(data, WARM_UP_FRAMES, LOOPBACK_TIMEOUT);
    engine_spin(engine, random_below(&probe->random, slot));
    sound = sound && timed_pause_send(&pause, true);
    engine_wait(engine, stream_time);
    engine_drain(engine);
    sound = sound && flow_sink(data)->next < flow_sent(data) &&
            flow_received(data) == flow_sink(data)->next;
    stop_watch_pause(&probe->watch, pause.mean_end);
    if (sound && stop_watch_read(&probe->watch, &stop))
        distribution_add(&probe->delays, stop.loop_delay);
    engine_xon(engine);
    flow_stop(data);
    flow_await(data, flow_sent(data), LOOPBACK_TIMEOUT);
}

/* The mean, widened by any spread that the frames' phase and the host's jitter don't explain. */
static struct span fit_response(const struct stop_probe *probe, picos slot)
{
    const struct run *run = probe->run;
    const struct host_delay *host = timing_host_delay(&run_preflight(run)->timing);
    const picos spread = distribution_percentile(&probe->delays, USUAL_PERCENT).low -
                         distribution_percentile(&probe->delays, 100 - USUAL_PERCENT).low;
    const picos own = max_i64(0, spread - slot - (host->usual_most - host->least));
    const struct span mean = span_between(timing_path(run_engine(run), run_setup(run)->receiver),
                                          distribution_typical(&probe->delays, slot));
    return (struct span){max_i64(0, mean.low - own), max_i64(0, mean.high + own)};
}

void loopback_time_obeying(struct run *run, struct calibration *calibration, int64_t frame_bytes)
{
    struct engine *engine = run_engine(run);
    const struct setup *setup = run_setup(run);
    const struct port_abilities *abilities = engine_abilities(engine, setup->sender);
    const picos slot = slot_time(frame_bytes, engine_speed(engine, setup->receiver));
    struct error obstacle;
    if (!abilities->can_obey || !abilities->has_wire || setup->sender == setup->receiver ||
        !timing_host_delay(&run_preflight(run)->timing))
        return;
    struct stop_probe *probe = memory_zeroed(1, sizeof(*probe));
    probe->run = run;
    probe->random = random_seeded(setup->seed, RANDOM_FOR_PHASE);
    probe->data = flow_open(engine, setup->sender, setup->receiver, (int)setup->traffic.priority,
                            frame_bytes);
    distribution_reset(&probe->delays);
    const bool obeys =
        links_obey_pfc(engine, setup->sender, setup_pause_class(setup), true, &obstacle);
    engine_on_receive(engine, RECEIVE_FLOWS, watch_frame, probe);
    for (int64_t tries = 0; obeys && probe->delays.count < STOPS &&
                            tries < probe->delays.count + MOST_DISCARDED && !engine_halted(engine);
         tries++) {
        run_progress(run, probe->delays.count, STOPS, "timing the NIC's own response");
        stop_once(probe, slot);
    }
    engine_stop_listening(engine, RECEIVE_FLOWS);
    links_obey_pfc(engine, setup->sender, setup_pause_class(setup), false, &obstacle);
    calibration->obeys = probe->delays.count == STOPS;
    if (calibration->obeys)
        calibration->obey_response = fit_response(probe, slot);
    flow_close(probe->data);
    free(probe);
}
