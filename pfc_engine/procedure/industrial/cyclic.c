/* Does every IO device get its frame in every cycle, alone or beside best-effort bursts? */
#include "pfc_engine/procedure/industrial/cyclic.h"

#include <stdlib.h>

#include "pfc_engine/formula/industrial.h"
#include "pfc_engine/measure/metrics.h"
#include "pfc_engine/procedure/industrial/cyclic_buffer.h"
#include "pfc_engine/run/pause_activity.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/base/memory.h"

extern const struct procedure cyclic_procedure;

struct params {
    struct cyclic_params of;
};

/* clang-format off */
static const struct key keys[] = {
    {"duration", PARAM(of.duration), TIME(MILLISECOND, LONGEST_DURATION),
     .unless_set = "2s, or what 20 cycles and 2 to 40 bursts take", .help = "How long the cyclic streams run."},
    {"max_latency", PARAM(of.max_latency), TIME(NANOSECOND, 2 * SECOND), .unless_set = "one cycle",
     .help = "A frame that takes longer has missed its cycle. A reflected one must be back by then."},
    {"max_jitter", PARAM(of.max_jitter), TIME(NANOSECOND, 2 * SECOND), .unless_set = "not judged",
     .help = "The limit on the change in latency from one cycle to the next."},
    {"burst", PARAM(of.burst_bytes), BUFFER_SIZE(0),
     .unless_set = "any, given a third port or a speed step",
     .help = "The best-effort burst that the cyclic streams must withstand; 0 for no load."},
    {"burst_frame", PARAM(of.burst_frame_bytes), FRAME_SIZE, .unless_set = "the link's largest",
     .help = "The size of the bursts' frames. Raise link.mtu for jumbo frames."},
    {"burst_priority", PARAM(of.burst_priority), COUNT(0, 7), .default_text = "0",
     .help = "The priority of the bursts."},
    {"burst_ports", PARAM(of.burst_ports), CHOICE("auto", "spare", "all"), .default_text = "auto",
     .help = "Bursts come from the ports that no cyclic stream uses, or from the first one's too. \"auto\" "
             "adds that if the others would overload the far port by under 5%."},
    {"search", PARAM(of.searches), CHOICE("false", "true"), .default_text = "true",
     .help = "Also find the largest burst that leaves every cycle on time."},
    {"flow_control", PARAM(of.flow_control), CHOICE("off", "pause", "pfc"), .default_text = "off",
     .help = "Which of the device's pauses the tester's ports obey."},
    {"pause_time", PARAM(of.pause_time), TIME(0, SECOND), .default_text = "0",
     .help = "With flow_control, the receiving port answers each burst with a pause this long."},
    {"margin", PARAM(of.margin_ppm), SHARE, .default_text = "10%",
     .help = "Added to the depth that the cyclic streams require."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"cycle_ns", "cycle", .sense = NEITHER_IS_WORSE},
    {"cycles", "cycles", .sense = NEITHER_IS_WORSE},
    {"missed_cycles", "missed cycles", .sense = HIGHER_IS_WORSE, .column = "missed", .leads = true},
    {"longest_missed_run_cycles", "most missed in a row", .sense = HIGHER_IS_WORSE,
     .column = "in a row"},
    {"watchdog_trips", "watchdog trips", .sense = HIGHER_IS_WORSE, .column = "trips"},
    {"longest_gap_ns", "longest silence", .sense = NEITHER_IS_WORSE},
    {"paused_cycles", "cycles held by pauses", .sense = NEITHER_IS_WORSE},
    {"loaded_cycles", "cycles beside a queue", .sense = NOT_COMPARED},
    {"voided_cycles", "the number of cycles discarded for the tester's faults was",
     .sense = NOT_COMPARED, .place = IN_DIAGNOSTICS},
    {"jitter_ns", "jitter, most", .sense = HIGHER_IS_WORSE, .column = "jitter", .varies = true},
    {"send_jitter_ns", "the tester's own jitter in sending was", .sense = NOT_COMPARED,
     .place = IN_DIAGNOSTICS},
    {"late_frames", "late", .sense = NEITHER_IS_WORSE, .column = "late"},
    {"lost_frames", "lost", .sense = HIGHER_IS_WORSE, .column = "lost", .leads = true},
    {.include = latency_metrics},
    {0},
};

static const struct metric_description load_metrics[] = {
    {"bursts", "bursts", .sense = NEITHER_IS_WORSE},
    {"queue_delay_ns", "bursts' longest queue", .sense = NEITHER_IS_WORSE},
    {"burst_lost_frames", "lost from the bursts", .sense = NEITHER_IS_WORSE},
    {"on_time_burst_bytes", "largest harmless burst", .sense = LOWER_IS_WORSE},
    {"missing_burst_bytes", "smallest harmful burst", .sense = NEITHER_IS_WORSE},
    {"round_trip_ns", "round trip, slowest", .sense = HIGHER_IS_WORSE, .varies = true},
    {"in_flight_frames", "most in flight", .sense = NEITHER_IS_WORSE, .column = "in flight",
     .beside = "in_flight_bytes"},
    {"in_flight_bytes", "most in flight, in bytes", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"rx_pause_frames", "pauses received", .sense = NEITHER_IS_WORSE},
    {"cell_missed_cycles", "cycles missed by all devices", .sense = HIGHER_IS_WORSE,
     .place = IN_DETAILS, .leads = true},
    {0},
};

static const struct metric_description buffer_metrics[] = {
    {"round_trip_ns", "round trip, slowest", .sense = HIGHER_IS_WORSE, .varies = true},
    {"required_depth_bytes", "required depth", .sense = NEITHER_IS_WORSE},
    {"buffer_bytes", "depth", .sense = LOWER_IS_WORSE, .column = "depth",
     .beside = "buffer_frames"},
    {0},
};

static const struct result_kind other_results[] = {
    {CYCLIC_LOAD_RESULT, load_metrics},
    {CYCLIC_BUFFER_RESULT, buffer_metrics},
    {0},
};

#define USUAL_DURATION (2 * SECOND)
#define USUAL_BURST_BYTES MIB
#define LONGEST_PLAY_BY_WIRE (10 * SECOND)
/* Above this, filling the link for the sake of the jitter is worth it only to judge a limit. */
#define FASTEST_WIRE_UNASKED GIGABIT
#define LEAST_OVERLOAD 1.05
enum {
    FEWEST_CYCLES = 20
};

/* What the cyclic streams and these ports can offer the target, as a share of its speed. */
static double offered_share(const struct run *run, const struct job *job, uint64_t ports,
                            size_t target)
{
    double bps = 0;
    for (size_t i = 0; i < job->stream_count; i++) {
        const struct stream_setup *stream = &job->streams[i];
        const struct industrial_group group = {stream->copies, stream->mix.sizes[0]};
        bps += stream->to == target ? industrial_load(&group, 1, stream->cycle).wire_bps : 0;
    }
    for (; ports != 0; ports &= ports - 1)
        bps += (double)engine_speed(run_engine(run), (size_t)__builtin_ctzll(ports));
    return bps / (double)engine_speed(run_engine(run), target);
}

/* A bit for each port that is to send bursts; none if no queue can be expected and none was asked
 * for. The first stream shows which way the cyclic frames go. */
static uint64_t choose_sources(const struct run *run, const struct job *job,
                               const struct cyclic_params *params)
{
    const struct stream_setup *first = &job->streams[0];
    const uint64_t own = UINT64_C(1) << first->from;
    uint64_t spare = 0;
    size_t ports[MAX_PORTS];
    for (size_t i = 0, count = setup_cabled_ports(run_setup(run), ports); i < count; i++)
        spare |= UINT64_C(1) << ports[i];
    for (size_t i = 0; i < job->stream_count; i++)
        spare &= ~(UINT64_C(1) << job->streams[i].from | UINT64_C(1) << job->streams[i].to);
    const bool has_step =
        engine_speed(run_engine(run), first->from) > engine_speed(run_engine(run), first->to);
    const bool asked = params->burst_bytes != UNSET || params->pause_time > 0 ||
                       params->burst_ports != BURST_PORTS_AUTO;
    if (params->burst_bytes == 0 || (spare == 0 && !has_step && !asked))
        return 0;
    if (spare == 0 || params->burst_ports == BURST_PORTS_ALL)
        return spare | own;
    return params->burst_ports == BURST_PORTS_AUTO &&
                   offered_share(run, job, spare, first->to) < LEAST_OVERLOAD
               ? spare | own
               : spare;
}

/* Says in the result why not, unless every port can do its part. A waiver for the tester must not
 * cover a fault in the profile, so that comes first. */
static bool ports_suit(const struct fieldbus *bus, struct result *result)
{
    const struct run *run = bus->run;
    bool hides_pauses = false;
    if (!fieldbus_suits_ports(bus, result))
        return false;
    for (size_t port = 0; port < run_setup(run)->port_count; port++) {
        const enum pause_view view = engine_abilities(run_engine(run), port)->pause_view;
        const bool sends =
            bus->ports[port].priorities != 0 || background_flow_from(&bus->load, port);
        hides_pauses |= sends && (view == PAUSES_AS_COUNTERS || view == PAUSES_HIDDEN);
    }
    if (!hides_pauses || bus->params->flow_control == CYCLIC_NO_FLOW_CONTROL)
        return true;
    result_tester_lacks(result, "pause-frames",
                        "A sending port does not pass pause frames up, so it can't obey them. Use "
                        "another NIC, or flow_control = \"off\".");
    return false;
}

static picos choose_duration(const struct fieldbus *bus, int64_t burst_frames)
{
    const picos longest = bus->longest_cycle;
    if (bus->params->duration != UNSET)
        return max_i64(bus->params->duration, 3 * longest);
    const picos alone = max_i64(USUAL_DURATION, FEWEST_CYCLES * longest);
    if (burst_frames == 0)
        return alone;
    return max_i64(alone, background_telling_bursts(&bus->load, burst_frames, longest) *
                              background_period(&bus->load, burst_frames, longest));
}

/* A wire-paced trial that can't be had leaves the CPU's bounds, and spoils nothing else. */
static bool run_by_wire(const struct cyclic_findings *findings, struct cycle_totals *totals)
{
    struct fieldbus *bus = findings->bus;
    const bool asked = bus->params->max_jitter != UNSET;
    if (!fieldbus_can_pace_by_wire(bus) ||
        (!asked && engine_speed(bus->engine, bus->devices[0].setup->from) > FASTEST_WIRE_UNASKED))
        return false;
    run_progress(bus->run, 0, 0, "timing the jitter by the NICs' clocks");
    return fieldbus_run(bus,
                        (struct fieldbus_trial){min_i64(findings->duration, LONGEST_PLAY_BY_WIRE),
                                                findings->burst_frames, true, .totals = totals});
}

/* The IO device that comes nearest to failing speaks for the rest. They share one trial, so the
 * pauses and the capture that belong to it go with the load's result. */
static void add_device_results(const struct cyclic_findings *findings, bool valid)
{
    struct run *run = findings->bus->run;
    struct result *worst = NULL;
    double worst_score = -1;
    struct error gave_up = {0};
    if (!valid)
        trials_explain(run, &gave_up);
    for (size_t i = 0; i < findings->bus->device_count; i++) {
        const struct cycle_totals *totals = &findings->totals[i];
        struct result *result = results_add(run_results(run), cyclic_procedure.name);
        cyclic_describe_device(findings, i, valid, result);
        trials_describe(run, result);
        if (!valid)
            result_conclude_from(result, VERDICT_INCONCLUSIVE, &gave_up);
        const double deadline = in_nanoseconds(findings->bus->devices[i].log.plan.cycle);
        const double score =
            (double)totals->cycles.missed + (double)totals->latency.highs.most_ns / deadline / 1e6;
        if (score > worst_score) {
            worst = result;
            worst_score = score;
        }
    }
    if (worst)
        worst->decisive = true;
}

static bool all_were_heard(const struct fieldbus *bus, const struct cycle_totals *totals)
{
    for (size_t i = 0; i < bus->device_count; i++)
        if (totals[i].received == 0)
            return false;
    return true;
}

static void measure(struct fieldbus *bus)
{
    const struct cyclic_params *params = bus->params;
    struct cycle_totals *totals = memory_zeroed(2 * bus->device_count, sizeof(*totals));
    struct cyclic_findings findings = {.bus = bus, .totals = totals};
    if (bus->load.flow_count > 0)
        findings.burst_frames =
            divide_up(params->burst_bytes == UNSET ? USUAL_BURST_BYTES : params->burst_bytes,
                      bus->load.frame_bytes);
    findings.duration = choose_duration(bus, findings.burst_frames);
    run_progress(bus->run, 0, 0, "cycling");
    const bool valid =
        fieldbus_run(bus, (struct fieldbus_trial){findings.duration, findings.burst_frames, false,
                                                  .totals = totals});
    findings.load = bus->load.record;
    findings.outage = fieldbus_saw_outage(bus) ? bus->longest_silence : 0;
    const bool heard = valid && all_were_heard(bus, totals);
    if (heard && run_by_wire(&findings, totals + bus->device_count))
        findings.by_wire = totals + bus->device_count;
    add_device_results(&findings, valid);
    if (heard && findings.burst_frames > 0) {
        cyclic_add_load_result(&findings);
        cyclic_buffer_add(run_results(bus->run));
    }
    free(totals);
}

/* A DUT may hide a slower link or a shaper between two equal ports. One burst shows it, by
 * queuing and then overflowing. */
static bool finds_hidden_step(struct fieldbus *bus)
{
    struct result refusal = {0};
    if (!ports_suit(bus, &refusal))
        return false;
    struct cycle_totals *totals = memory_zeroed(bus->device_count, sizeof(*totals));
    const int64_t frames = divide_up(USUAL_BURST_BYTES, bus->load.frame_bytes);
    const picos duration = background_period(&bus->load, frames, bus->longest_cycle);
    run_progress(bus->run, 0, 0, "looking for a speed step in the device");
    const bool valid =
        fieldbus_run(bus, (struct fieldbus_trial){duration, frames, false, .totals = totals});
    free(totals);
    trials_reset(bus->run);
    return valid && bus->load.record.queued && bus->load.record.overflows > 0;
}

static void open_load(struct fieldbus *bus, const struct job *job)
{
    const struct stream_setup *first = &job->streams[0];
    const uint64_t sources = choose_sources(bus->run, job, bus->params);
    if (sources == 0 && bus->params->burst_bytes == UNSET) {
        background_open(&bus->load, bus->run, bus->params, UINT64_C(1) << first->from, first->to);
        if (finds_hidden_step(bus))
            return;
        background_close(&bus->load);
    }
    background_open(&bus->load, bus->run, bus->params, sources, first->to);
}

static void run_cyclic(struct run *run, const struct params *given)
{
    const struct cyclic_params *params = &given->of;
    const struct stream_setup usual = fieldbus_usual_stream(run_setup(run));
    const struct job job = params->cyclic->stream_count > 0
                               ? *params->cyclic
                               : (struct job){.streams = &usual, .stream_count = 1};
    trials_reset(run);
    pause_activity_begin(run);
    struct fieldbus *bus = fieldbus_open(run, params, &job);
    open_load(bus, &job);
    struct result refusal = {0};
    if (ports_suit(bus, &refusal)) {
        measure(bus);
    } else {
        struct result *result = results_add(run_results(run), cyclic_procedure.name);
        result_conclude(result, refusal.verdict, refusal.code, "%s", refusal.reason);
    }
    fieldbus_close(bus);
}

static bool resolve(struct params *given, const struct job *cyclic, struct objection *objection)
{
    struct cyclic_params *params = &given->of;
    params->cyclic = cyclic;
    if (params->pause_time > 0 &&
        (params->flow_control == CYCLIC_NO_FLOW_CONTROL || params->burst_bytes == 0)) {
        objection->key = "pause_time";
        error_set(
            &objection->error, 0,
            "it needs bursts, and flow_control = \"pause\" or \"pfc\". Set those, or remove it");
        return false;
    }
    return fieldbus_check_streams(cyclic, objection);
}

const struct procedure cyclic_procedure = {
    .name = CYCLIC_DEVICE_RESULT,
    .summary = "Check that PROFINET or EtherCAT frames keep every cycle, also under bursts.",
    .needs = {.spare_ports = 1, .no_pauses = true},
    .suits_plain_switch = true,
    .keys = keys,
    .resolve = resolve,
    .metrics = metrics,
    .other_results = other_results,
    .run = run_cyclic,
};
