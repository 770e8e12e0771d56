#include "pfc_engine/procedure/industrial/gate_probe.h"

#include <math.h>
#include <stdlib.h>

#include "pfc_engine/formula/allowance.h"
#include "traffic/base/memory.h"
#include "traffic/base/random.h"

/* One core can follow frames one by one if they are this far apart: on a NIC, and in the kernel. */
#define SHORTEST_SLOT (200 * NANOSECOND)
#define SHORTEST_VIRTUAL_INTERVAL (100 * MICROSECOND)
#define USUAL_LONGEST_CYCLE (10 * MILLISECOND)
#define LONGEST_LARGE_STREAM (10 * SECOND)
/* Without a wire the frames pass through a kernel, which now and then holds them up. */
#define VIRTUAL_OUTLIERS 0.25
#define VIRTUAL_NOISE 0.02

enum {
    RANDOM_FOR_SIZES = 0x67617465,
    LARGE_TRACE = PRIORITIES,
    TRACES,
    SCOUT_FRAMES = 2,
    LEAD_FRAMES = 32,
    SEARCH_CYCLES = 3,
    SEARCH_GROWTH = 4,
    MOST_MADE_UP = 3, /* times a stream's duration */
    FEWEST_FOLDS = 4,
    MARK_CYCLES = 64,
    MARK_FRAMES = 256,
    MOST_SIZES = 10,
    /* A closing is only seen to within a frame, and a switch may count one frame more or less. */
    LEAST_TOLERANCE_FRAMES = 2,
    /* Only some cycles have a large frame ready at the last moment, so those get more cycles. */
    LARGE_CYCLES_FOR_ONE = 32,
    /* A stream stays this far under line rate, so that none builds up in a NIC whose clock is slow.
     */
    SLACK_ONE_IN = 2000
};

struct probe {
    struct run *run;
    struct engine *engine;
    const struct gate_request *request;
    struct gate_findings *found;
    size_t from;
    size_t to;
    struct timing timing;
    picos cycle; /* roughly; until it is found, the longest that is looked for */
    struct gate_trace traces[TRACES];

    struct gate_trace *trace; /* of the stream that is running */
    int order[PRIORITIES];    /* in which they are measured */
    bool sends_large;
    picos large_at;      /* the last frame's timestamp, if it was of the largest size; else NEVER */
    picos least_spacing; /* from such a timestamp to the next */
};

static bool has_wire(const struct probe *probe)
{
    return engine_abilities(probe->engine, probe->to)->has_wire;
}

static picos time_at_b(const struct probe *probe, int64_t bytes)
{
    return has_wire(probe) ? wire_time(bytes, engine_speed(probe->engine, probe->to)) : 0;
}

static int64_t slower_speed(const struct probe *probe)
{
    return min_i64(engine_speed(probe->engine, probe->from),
                   engine_speed(probe->engine, probe->to));
}

static picos interval_at(int64_t frame_bytes, int64_t speed_bps)
{
    const picos slot = slot_time(frame_bytes, speed_bps);
    return slot + slot / SLACK_ONE_IN;
}

static picos interval_of(const struct probe *probe, int64_t frame_bytes)
{
    return max_i64(interval_at(frame_bytes, slower_speed(probe)),
                   has_wire(probe) ? 0 : SHORTEST_VIRTUAL_INTERVAL);
}

/* The frames are always tagged, since a switch with gates goes by the tag's priority. */
static struct flow *open_flow(const struct probe *probe, int priority, int64_t frame_bytes)
{
    struct roce_spec spec = flow_usual_spec(probe->engine, probe->from, probe->to, priority);
    spec.udp.ethernet.tagged = true;
    spec.udp.ethernet.vlan = (uint16_t)max_i64(0, run_setup(probe->run)->traffic.vlan);
    spec.opcode = ROCE_PLAIN_UDP;
    struct flow *flow = flow_open_as(probe->engine, spec, priority, frame_bytes);
    flow_set_pacer(flow, pacer_make(interval_of(probe, frame_bytes),
                                    has_wire(probe) ? LEAD_FRAMES * probe->found->interval : 0));
    return flow;
}

static bool passes(const struct probe *probe, int priority)
{
    return (probe->found->passing >> priority & 1) != 0;
}

/* The latest that a frame was due on our wire, even if the flow no longer remembers it. */
static picos turn_of(const struct flow *flow, int64_t index)
{
    const int64_t remembered = max_i64(index, flow_sent(flow) - FLOW_MEMORY);
    return flow_turn_of(flow, remembered) - (remembered - index) * flow_pacer(flow)->interval;
}

/* The preflight's slower loops may have waited at a gate, so this goes by its quickest. */
static picos longest_transit(const struct probe *probe, int64_t frame_bytes)
{
    const picos frames =
        time_at_b(probe, frame_bytes) + slot_time(frame_bytes, slower_speed(probe));
    return 2 * run_preflight(probe->run)->loop.low + (has_wire(probe) ? frames : 0);
}

/* Software empties a queue in batches, with short breaks. And among frames of several sizes, only
 * the largest show how late one of them can still start. */
static picos least_closure(const struct probe *probe, int64_t frame_bytes)
{
    if (probe->trace == &probe->traces[LARGE_TRACE] && frame_bytes != probe->found->large_bytes)
        return NEVER;
    return has_wire(probe) ? 0 : 2 * probe->found->resolution;
}

static void trace_frame(void *context, const struct arrival *arrival)
{
    struct probe *probe = context;
    const struct gate_findings *found = probe->found;
    if (!arrival->flow)
        return;
    const int64_t bytes = flow_frame_bytes(arrival->flow);
    struct gated_frame frame = {
        .length = time_at_b(probe, bytes),
        .gap = time_at_b(probe, PREAMBLE_AND_GAP_BYTES),
        .waited = arrival->seen.low - turn_of(arrival->flow, arrival->index) -
                  longest_transit(probe, bytes),
        .least_closure = least_closure(probe, bytes),
    };
    if (!timing_frame_start(&probe->timing, probe->engine, arrival, &frame.start)) {
        trial_void(probe->run, VOID_NO_TIMESTAMP);
        return;
    }
    frame.start.low -= found->host_delay;
    frame.spacing = max_i64(found->interval, probe->trace->last.length + frame.gap) +
                    found->interval / 2 +
                    2 * (found->is_timestamped ? span_width(frame.start) : found->host_delay);
    gate_trace_add(probe->trace, &frame);
}

/* The DUT's own frames, such as those of PTP, take the wire without any gate closing. */
static void trace_other(void *context, const struct arrival *arrival)
{
    struct probe *probe = context;
    if (arrival->port == probe->to)
        gate_trace_break(probe->trace);
}

static void begin_trace(struct probe *probe, size_t trace)
{
    probe->trace = &probe->traces[trace];
    engine_on_receive(probe->engine, RECEIVE_FLOWS, trace_frame, probe);
    engine_on_receive(probe->engine, RECEIVE_OTHERS, trace_other, probe);
}

static bool may_go_on(struct probe *probe, picos end)
{
    return engine_now(probe->engine) < end && !gate_trace_is_full(probe->trace) &&
           trial_alive(probe->run);
}

/* The DUT's queue empties before the next priority's turn. */
static void end_trace(struct probe *probe)
{
    flows_await_quiet(probe->engine, engine_now(probe->engine),
                      2 * probe->cycle + longest_transit(probe, probe->found->large_bytes));
    engine_stop_listening(probe->engine, RECEIVE_ALL);
    gate_trace_break(probe->trace);
}

/* The stream makes up for the time in which the tester stalled. */
static void trace_priority(struct probe *probe, int priority, picos duration)
{
    if (!passes(probe, priority) || !trial_alive(probe->run))
        return;
    struct flow *flow = open_flow(probe, priority, probe->found->frame_bytes);
    const picos end = engine_now(probe->engine) + duration;
    begin_trace(probe, (size_t)priority);
    flow_set_limit(flow, INT64_MAX);
    for (picos until = end; may_go_on(probe, until);
         until = end + min_i64(flow_pacer(flow)->idle, MOST_MADE_UP * duration))
        engine_pass(probe->engine, until);
    flow_stop(flow);
    end_trace(probe);
    if (flow_received(flow) == 0)
        trial_void(probe->run, VOID_NOTHING_ARRIVED);
    flow_close(flow);
}

/* Every other frame is of the largest size. The rest, of all sizes, move those about in their
 * window, so that now and then one is next in line just before the gate closes. */
static void send_large_frames(struct probe *probe, picos duration)
{
    struct gate_findings *found = probe->found;
    struct random random = random_seeded(run_setup(probe->run)->seed, RANDOM_FOR_SIZES);
    struct flow *flows[MOST_SIZES];
    int64_t count = 0;
    run_progress(probe->run, 0, 0, "sending the largest frames");
    for (int64_t bytes = found->large_bytes; bytes > found->frame_bytes; bytes = bytes / 2 + 1)
        flows[count++] = open_flow(probe, probe->request->best_effort, bytes);
    flows[count++] = open_flow(probe, probe->request->best_effort, found->frame_bytes);
    picos turn = engine_now(probe->engine);
    const picos end = turn + duration;
    while (may_go_on(probe, end)) {
        struct flow *flow = flows[random_below(&random, 2) ? 0 : random_below(&random, count)];
        flow_set_turn(flow, turn);
        flow_send_more(flow, 1);
        while (flow_sent(flow) < flow_limit(flow) && engine_pass(probe->engine, end))
            continue;
        flow_stop(flow);
        turn = flow_pacer(flow)->turn;
    }
    end_trace(probe);
    found->large_frames = flow_received(flows[0]) > 0 ? LARGE_TRACED : LARGE_LOST;
    while (count > 0)
        flow_close(flows[--count]);
}

static void note_spacing(void *context, const struct arrival *arrival)
{
    struct probe *probe = context;
    if (!arrival->flow || !arrival->frame->timestamped)
        return;
    const picos timestamp = arrival->frame->timestamp;
    if (probe->large_at != NEVER)
        probe->least_spacing = min_i64(probe->least_spacing, timestamp - probe->large_at);
    probe->large_at =
        flow_frame_bytes(arrival->flow) == probe->found->large_bytes ? timestamp : NEVER;
}

/* Frames of several sizes compare only if it is known which end of them the NIC timestamps. No
 * frame starts before a large one has passed, but a short one may well end soon after it. */
static void find_mark(void *context)
{
    struct probe *probe = context;
    const picos length = time_at_b(probe, probe->found->large_bytes);
    probe->large_at = probe->least_spacing = NEVER;
    probe->trace = &probe->traces[LARGE_TRACE];
    engine_on_receive(probe->engine, RECEIVE_FLOWS, note_spacing, probe);
    send_large_frames(probe, max_i64(MARK_CYCLES * probe->cycle, MARK_FRAMES * length));
    if (probe->least_spacing < length - probe->found->resolution)
        probe->timing.mark = MARK_END;
    else if (probe->least_spacing > length + probe->found->resolution)
        probe->timing.mark = MARK_UNKNOWN;
}

/* A stream into a gate that never opens would keep the DUT's buffer from the other priorities. */
static void scout(void *context)
{
    struct probe *probe = context;
    struct flow *flows[PRIORITIES];
    const picos deadline = engine_now(probe->engine) + 2 * LONGEST_GATE_CYCLE;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        flows[priority] = open_flow(probe, priority, probe->found->frame_bytes);
        flow_set_limit(flows[priority], SCOUT_FRAMES);
    }
    probe->found->passing = 0;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        flow_await(flows[priority], SCOUT_FRAMES, deadline - engine_now(probe->engine));
        probe->found->passing |= (unsigned)(flow_received(flows[priority]) > 0) << priority;
        if (flow_sent(flows[priority]) < SCOUT_FRAMES)
            trial_void(probe->run, VOID_PORT_BLOCKED);
        flow_close(flows[priority]);
    }
}

static void clear_traces(struct probe *probe)
{
    for (size_t i = 0; i < TRACES; i++)
        gate_trace_clear(&probe->traces[i]);
}

static void search(void *context)
{
    struct probe *probe = context;
    clear_traces(probe);
    for (int priority = 0; priority < PRIORITIES; priority++) {
        run_progress(probe->run, priority, PRIORITIES, "looking for the cycle");
        trace_priority(probe, priority, SEARCH_CYCLES * probe->cycle);
    }
}

/* Those whose gates hardly closed in the search come first. */
static void order_priorities(struct probe *probe)
{
    for (int priority = 0; priority < PRIORITIES; priority++) {
        int place = priority;
        for (; place > 0 && gate_trace_closed_time(&probe->traces[probe->order[place - 1]]) >
                                gate_trace_closed_time(&probe->traces[priority]);
             place--)
            probe->order[place] = probe->order[place - 1];
        probe->order[place] = priority;
    }
}

/* The priorities go there and back, so each one's two streams lie a little further apart than the
 * next one's. That lets the cycles be counted from the first stream to the last, which ties all of
 * them together. */
static void measure(void *context)
{
    struct probe *probe = context;
    const int64_t cycles = probe->request->cycles;
    const int64_t large_cycles =
        min_i64(LARGE_CYCLES_FOR_ONE * cycles, LONGEST_LARGE_STREAM / probe->cycle);
    const int streams = 2 * PRIORITIES;
    clear_traces(probe);
    for (int i = 0; i < streams; i++) {
        if (i == PRIORITIES && probe->sends_large) {
            begin_trace(probe, LARGE_TRACE);
            send_large_frames(probe, max_i64(cycles, large_cycles) * probe->cycle);
        }
        run_progress(probe->run, i, streams, "timing the windows");
        trace_priority(probe, probe->order[min_i64(i, streams - 1 - i)],
                       (cycles + 1) * probe->cycle / 2);
    }
}

static bool saw_closures(const struct probe *probe)
{
    bool saw = false;
    for (int priority = 0; priority < PRIORITIES; priority++)
        saw |= (double)gate_trace_closed_time(&probe->traces[priority]) >
               probe->found->noise * SEARCH_CYCLES * (double)probe->cycle;
    return saw;
}

/* By the trace of the search. */
static void plan_large_frames(struct probe *probe)
{
    const struct gate_trace *trace = &probe->traces[probe->request->best_effort];
    const picos needed = time_at_b(probe, probe->found->large_bytes + PREAMBLE_AND_GAP_BYTES);
    const bool is_wanted = has_wire(probe) && trace->closed_count > 0;
    probe->sends_large = false;
    for (size_t i = 0; is_wanted && i < trace->open_count; i++)
        probe->sends_large |= span_width(trace->open[i]) >= needed;
    probe->found->large_frames = is_wanted ? LARGE_TOO_LONG : LARGE_NOT_TRIED;
}

static bool fold_into(const struct probe *probe, double cycle)
{
    struct gate_findings *found = probe->found;
    bool folds = gate_fold(&probe->traces[LARGE_TRACE], cycle, found->outliers, &found->large);
    for (int i = 0; i < PRIORITIES; i++)
        if (passes(probe, i))
            folds &= gate_fold(&probe->traces[i], cycle, found->outliers, &found->gates[i]);
        else
            found->gates[i] = gate_exactly(&(struct arcs){.cycle = llround(cycle)});
    return folds;
}

/* Noise may have made the search take a part of the cycle for the whole. The longer traces of the
 * measurement show it, when they are folded into several such parts. Returns how many. */
static int64_t parts_of_cycle(const struct probe *probe)
{
    const struct gate_findings *found = probe->found;
    for (int64_t parts = 2; found->noise > 0 && parts <= probe->request->cycles / FEWEST_FOLDS;
         parts++)
        if (fold_into(probe, (double)parts * found->cycle.length) &&
            gates_change_after(found->gates, llround(found->cycle.length)) > found->noise)
            return parts;
    return 1;
}

static bool measure_cycle(struct probe *probe)
{
    if (!trials_run(probe->run, measure, probe))
        return false;
    probe->found->cycle =
        gate_cycle_refine(probe->traces, TRACES, probe->cycle, probe->found->resolution);
    return true;
}

/* After a search that has found a cycle of about this length, or borne out the declared one. */
static enum gate_outcome measure_gates(struct probe *probe, picos rough, bool is_declared)
{
    struct gate_findings *found = probe->found;
    found->cycle = gate_cycle_refine(probe->traces, PRIORITIES, rough, found->resolution);
    probe->cycle = gate_cycle_as_declared(probe->request->schedule, llround(found->cycle.length));
    order_priorities(probe);
    plan_large_frames(probe);
    if ((probe->sends_large && found->is_timestamped &&
         !trials_run(probe->run, find_mark, probe)) ||
        !measure_cycle(probe))
        return GATES_GAVE_UP;
    if (!gate_cycle_fits(probe->traces, PRIORITIES, llround(found->cycle.length),
                         found->resolution))
        return GATES_HAVE_NO_CYCLE;
    const int64_t parts = is_declared ? 1 : parts_of_cycle(probe);
    probe->cycle = llround((double)parts * found->cycle.length);
    if (parts > 1 && !measure_cycle(probe))
        return GATES_GAVE_UP;
    return fold_into(probe, found->cycle.length) ? GATES_FOUND : GATES_HAVE_NO_CYCLE;
}

static enum gate_outcome try_cycles_up_to(struct probe *probe, picos longest)
{
    struct gate_findings *found = probe->found;
    const picos declared = probe->request->schedule->entries.cycle;
    found->longest_tried = probe->cycle = longest;
    if (!trials_run(probe->run, search, probe))
        return GATES_GAVE_UP;
    if (!saw_closures(probe))
        return GATES_NEVER_CLOSE;
    /* Noise must not make another cycle seem to fit better than the right one. */
    if (found->noise > 0 && declared > 0 &&
        gate_cycle_fits(probe->traces, PRIORITIES, declared, found->resolution))
        return measure_gates(probe, declared, true);
    const picos rough = gate_cycle_find(
        probe->traces, PRIORITIES, (struct cycle_search){longest, found->resolution, found->noise});
    return rough > 0 ? measure_gates(probe, rough, false) : GATES_HAVE_NO_CYCLE;
}

static enum gate_outcome find_gates(struct probe *probe)
{
    const picos declared = probe->request->schedule->entries.cycle;
    if (!trials_run(probe->run, scout, probe))
        return GATES_GAVE_UP;
    if (probe->found->passing == 0)
        return GATES_PASS_NOTHING;
    for (picos longest = declared > 0 ? declared / 2 * 3 : USUAL_LONGEST_CYCLE;;
         longest *= SEARCH_GROWTH) {
        const enum gate_outcome outcome = try_cycles_up_to(probe, longest);
        const bool goes_on = (outcome == GATES_NEVER_CLOSE && longest < USUAL_LONGEST_CYCLE) ||
                             (outcome == GATES_HAVE_NO_CYCLE && longest < LONGEST_GATE_CYCLE);
        if (!goes_on)
            return outcome;
    }
}

/* No frame takes longer to reach the host than a whole loop does. */
static picos host_delay(const struct probe *probe)
{
    const struct preflight *preflight = run_preflight(probe->run);
    const struct calibration *calibration =
        timing_calibration_of(&preflight->timing, probe->engine, probe->to);
    if (has_wire(probe) && calibration && calibration->loop.known)
        return calibration->loop.usual_most;
    const picos loop = preflight->loop.low - time_at_b(probe, run_smallest_frame(probe->run));
    return max_i64(0, min_i64(loop, ALLOWANCE_HOST_LATENCY));
}

/* Among frames of one size, it makes no difference which end is timestamped. */
static void choose_frames_and_clock(struct probe *probe)
{
    const struct setup *setup = run_setup(probe->run);
    struct gate_findings *found = probe->found;
    const struct port_abilities *b = engine_abilities(probe->engine, probe->to);
    struct traffic_setup tagged = setup->traffic;
    tagged.vlan = 0;
    const int64_t followable =
        wire_bytes(SHORTEST_SLOT, slower_speed(probe)) - PREAMBLE_AND_GAP_BYTES;
    const int64_t wanted = probe->request->frame_bytes;
    found->large_bytes =
        run_largest_frame(probe->run) + (setup->traffic.vlan == UNSET ? VLAN_TAG_BYTES : 0);
    found->frame_bytes = max_i64(traffic_smallest_frame(&tagged), wanted != UNSET   ? wanted
                                                                  : has_wire(probe) ? followable
                                                                                    : 0);
    found->frame_bytes = min_i64(found->frame_bytes, found->large_bytes);
    found->interval = interval_of(probe, found->frame_bytes);
    found->finest_interval =
        max_i64(SHORTEST_SLOT, interval_at(traffic_smallest_frame(&tagged),
                                           engine_speed(probe->engine, probe->to)));
    found->large_length = time_at_b(probe, found->large_bytes);
    found->is_timestamped = b->rx_timestamps && setup->timing != TIMING_SOFTWARE;
    found->host_delay = found->is_timestamped ? 0 : host_delay(probe);
    found->resolution =
        found->interval + found->host_delay + b->timestamp_lag + 2 * b->timestamp_error;
    found->outliers = has_wire(probe) ? 0 : VIRTUAL_OUTLIERS;
    found->noise = has_wire(probe) ? 0 : VIRTUAL_NOISE;
    probe->timing =
        (struct timing){found->is_timestamped ? TIMING_RX_TIMESTAMPS : TIMING_SOFTWARE,
                        .mark = has_wire(probe) && !found->is_timestamped ? MARK_END : MARK_START};
}

struct gate_findings *gates_probe(struct run *run, const struct gate_request *request)
{
    struct gate_findings *found = memory_zeroed(1, sizeof(*found));
    struct probe *probe = memory_on_own_lines(1, sizeof(*probe));
    probe->run = run;
    probe->engine = run_engine(run);
    probe->request = request;
    probe->found = found;
    probe->from = run_setup(run)->sender;
    probe->to = run_setup(run)->receiver;
    choose_frames_and_clock(probe);
    found->outcome = find_gates(probe);
    free(probe);
    return found;
}

picos gates_least_tolerance(const struct gate_findings *found)
{
    return LEAST_TOLERANCE_FRAMES * found->finest_interval;
}

struct span gates_allow_for_timing(const struct gate_findings *found, struct span time, picos doubt)
{
    return (struct span){max_i64(0, time.low - doubt - found->host_delay),
                         time.high > 0 ? time.high + doubt : 0};
}

const char *gates_to_settle(const struct gate_findings *found)
{
    if (found->interval > gates_least_tolerance(found))
        return "The test's frames are too far apart to resolve that. Use a smaller frame_size and "
               "a PCI port a that is as fast as b, or raise the limit.";
    return found->is_timestamped
               ? "Either the edges move from cycle to cycle, or the test's frames resolve no less: "
                 "raise the limit, or `cycles`."
               : "The CPU's clock resolves no less, or its core stalled. Raise the limit, give the "
                 "tester an isolated core, or give port b a NIC that timestamps every frame.";
}
