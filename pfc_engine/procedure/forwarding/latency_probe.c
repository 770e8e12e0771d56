#include "pfc_engine/procedure/forwarding/latency_probe.h"

#include <stdlib.h>

#include "pfc_engine/formula/allowance.h"
#include "traffic/base/memory.h"
#include "traffic/engine/scheduled_flow.h"

#define TX_TIMESTAMP_WAIT MILLISECOND
enum {
    /* The load's core spends no more of its time on reading timestamps. */
    READING_ONE_IN = 20,
    /* Our allowance for unlike clocks' being read off the middle of the call. */
    READ_BIAS_ONE_IN = 10
};

static struct engine *engine_of(const struct latency_probe *probe)
{
    return run_engine(probe->load->run);
}

static struct port *port_a(const struct latency_probe *probe)
{
    return engine_port(engine_of(probe), flow_from(probe->flow));
}

static struct port *port_b(const struct latency_probe *probe)
{
    return engine_port(engine_of(probe), flow_to(probe->flow));
}

/* A NIC that gives no time is not asked again, and the earlier frames keep their bounds. */
static void use_method(struct latency_probe *probe, enum timing_method method)
{
    const struct calibration *calibration = probe->timing.calibration;
    probe->timing.method = method;
    if (method == TIMING_SOFTWARE)
        probe->timing.mark = port_abilities(port_b(probe))->has_wire ? MARK_END : MARK_START;
    else
        probe->timing.mark = calibration ? calibration->mark : MARK_UNKNOWN;
}

static void note_arrival(void *context, const struct arrival *arrival)
{
    struct latency_probe *probe = context;
    if (arrival->flow != probe->flow || arrival->index != flow_sent(probe->flow) - 1)
        return;
    probe->has_arrived = true;
    probe->has_start = timing_frame_start(&probe->timing, engine_of(probe), arrival, &probe->start);
}

static void begin(void *context, struct span sending)
{
    struct latency_probe *probe = context;
    probe->sending = sending;
    probe->timed = 0;
    probe->unanswered = 0;
    probe->reading_time = 0;
    probe->next_at = span_middle(sending);
    probe->give_up_at = NEVER;
    flow_recount(probe->flow);
    engine_on_receive(engine_of(probe), RECEIVE_FLOWS, note_arrival, probe);
    if (probe->timing.method == TIMING_HARDWARE &&
        !clock_fix_take(port_a(probe), port_b(probe), &probe->fix))
        use_method(probe, TIMING_RX_TIMESTAMPS);
}

static void send_frame(struct latency_probe *probe)
{
    struct engine *engine = engine_of(probe);
    const picos before = engine_now(engine);
    picos reading = before;
    if (probe->timing.method == TIMING_RX_TIMESTAMPS && !port_read_clock(port_b(probe), &reading))
        use_method(probe, TIMING_SOFTWARE);
    probe->has_arrived = false;
    if (!flow_send_on_control(probe->flow, probe->timing.method == TIMING_HARDWARE))
        return;
    const picos after = engine_now(engine);
    const picos error = probe->timing.method == TIMING_RX_TIMESTAMPS
                            ? port_abilities(port_b(probe))->timestamp_error
                            : 0;
    probe->call = (struct span){reading - error, reading + error + after - before};
    probe->give_up_at =
        after + QUIET_TIME + run_transit(probe->load->run, probe->load->frame_bytes);
}

/* These two give when the frame left port a's connector, later by the delay from port b's connector
 * to its timestamp. */
static bool left_by_timestamp(struct latency_probe *probe, struct span *left)
{
    struct engine *engine = engine_of(probe);
    const picos deadline = engine_now(engine) + TX_TIMESTAMP_WAIT;
    const struct clock_fix before = probe->fix;
    for (bool is_last = false; !timing_timestamped_end(engine, flow_from(probe->flow), 0, left);
         is_last = engine_now(engine) > deadline) {
        if (is_last)
            return false;
        engine_step(engine, engine_now(engine));
    }
    if (!clock_fix_take(port_a(probe), port_b(probe), &probe->fix))
        return false;
    const picos bias = max_i64(before.width, probe->fix.width) / READ_BIAS_ONE_IN;
    const picos error =
        max_i64(before.noise, probe->fix.noise) + (probe->clocks_are_alike ? 0 : bias);
    const struct span a = timing_timestamp_depth(&probe->timing, engine, flow_from(probe->flow));
    const struct span b = timing_timestamp_depth(&probe->timing, engine, flow_to(probe->flow));
    *left = (struct span){
        clock_convert(&before, &probe->fix, left->low) - error + min_i64(a.low, b.low),
        clock_convert(&before, &probe->fix, left->high) + error + max_i64(a.high, b.high)};
    return true;
}

/* The calibrated delay holds only if port a is like the port that sent then. */
static struct span left_by_call(const struct latency_probe *probe)
{
    const struct host_delay *delay = timing_host_delay(&probe->timing);
    if (!delay || !timing_calibration_of(&probe->timing, engine_of(probe), flow_from(probe->flow)))
        return (struct span){probe->call.low, probe->call.high + probe->timing.host_latency};
    const picos drift = timing_drift_allowance(delay);
    return (struct span){probe->call.low + max_i64(0, delay->least - drift),
                         probe->call.high + delay->usual_most + drift};
}

static void time_frame(struct latency_probe *probe)
{
    const struct span a = timing_path(engine_of(probe), flow_from(probe->flow));
    const struct span b = timing_path(engine_of(probe), flow_to(probe->flow));
    struct span left = left_by_call(probe);
    if (!probe->has_start)
        use_method(probe, TIMING_SOFTWARE);
    else if (probe->timing.method == TIMING_HARDWARE && !left_by_timestamp(probe, &left))
        use_method(probe, TIMING_RX_TIMESTAMPS);
    else
        probe->times[probe->count + probe->timed++] = span_between(
            (struct span){left.low + (a.low + b.low) / 2, left.high + (a.high + b.high) / 2},
            probe->start);
}

static picos tend(void *context)
{
    struct latency_probe *probe = context;
    struct engine *engine = engine_of(probe);
    if (probe->give_up_at != NEVER) {
        if (!probe->has_arrived &&
            engine_traffic(engine, flow_to(probe->flow))->drained_at < probe->give_up_at)
            return probe->give_up_at;
        const picos began = engine_now(engine);
        if (probe->has_arrived)
            time_frame(probe);
        const picos took = engine_now(engine) - began;
        probe->unanswered += !probe->has_arrived;
        probe->reading_time += took;
        probe->give_up_at = NEVER;
        probe->next_at =
            max_i64(probe->next_at + span_width(probe->sending) / 2 / probe->each_trial,
                    began + READING_ONE_IN * took);
    }
    const picos now = engine_now(engine);
    if (max_i64(now, probe->next_at) >= probe->sending.high ||
        (int64_t)probe->timed == probe->each_trial || probe->count + probe->timed == MOST_PROBES)
        return NEVER;
    if (now >= probe->next_at)
        send_frame(probe);
    return probe->give_up_at != NEVER ? probe->give_up_at : probe->next_at;
}

struct latency_probe *latency_probe_open(struct offered_load *load, int64_t each_trial)
{
    const struct setup *setup = run_setup(load->run);
    const struct preflight *preflight = run_preflight(load->run);
    struct latency_probe *probe = memory_zeroed(1, sizeof(*probe));
    probe->load = load;
    probe->each_trial = each_trial;
    probe->flow = flow_open(run_engine(load->run), setup->sender, setup->receiver, load->priority,
                            load->frame_bytes);
    probe->timing =
        (struct timing){.calibration = preflight->timing.calibration,
                        .host_latency = min_i64(preflight->loop.high, ALLOWANCE_HOST_LATENCY)};
    if (setup->timing == TIMING_SOFTWARE || !port_abilities(port_b(probe))->rx_timestamps)
        use_method(probe, TIMING_SOFTWARE);
    else if (setup->timing == TIMING_RX_TIMESTAMPS || !port_abilities(port_a(probe))->tx_timestamps)
        use_method(probe, TIMING_RX_TIMESTAMPS);
    else
        use_method(probe, TIMING_HARDWARE);

    struct port_identity a;
    struct port_identity b;
    port_identify(port_a(probe), &a);
    port_identify(port_b(probe), &b);
    probe->clocks_are_alike = a.nic[0] != '\0' && strcmp(a.nic, b.nic) == 0;
    load->companion = (struct load_companion){begin, tend, probe};
    return probe;
}

void latency_probe_close(struct latency_probe *probe)
{
    probe->load->companion = (struct load_companion){0};
    flow_close(probe->flow);
    free(probe);
}

/* Without a transmit timestamp, a frame may have waited in our own NIC: behind a burst of each
 * queue, and behind all that the NIC was given and had not yet sent. */
static picos wait_in_nic(const struct latency_probe *probe, const struct load_count *count)
{
    const struct engine *engine = engine_of(probe);
    const size_t from = flow_from(probe->flow);
    if (probe->timing.method == TIMING_HARDWARE || !engine_abilities(engine, from)->has_wire)
        return 0;
    const double unsent = (double)max_i64(0, count->offered_ppm - count->forwarded_ppm) /
                          (double)max_i64(1, count->forwarded_ppm);
    const double slack = (double)count->slack * (double)count->asked_ppm / (double)WHOLE_PPM;
    return (picos)(slack + (unsent < 1 ? unsent : 1) * (double)count->duration) +
           (picos)engine_queue_count(engine, from) *
               slot_time(probe->load->frame_bytes, engine_speed(engine, from));
}

bool latency_probe_run(struct latency_probe *probe, int64_t rate_ppm, picos duration,
                       struct load_count *count)
{
    if (!load_offer(probe->load, rate_ppm, duration, count))
        return false;
    for (; probe->timed > 0; probe->timed--) {
        struct span *time = &probe->times[probe->count++];
        time->low = max_i64(0, time->low - wait_in_nic(probe, count));
        time->high = max_i64(time->low, time->high);
    }
    probe->lost += count->doubt == LOSS_IN_TESTER ? 0 : probe->unanswered;
    return true;
}
