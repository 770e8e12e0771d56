/* The figures and the verdict of one IO device. */
#include <math.h>

#include "pfc_engine/procedure/industrial/cyclic.h"
#include "pfc_engine/result/check.h"

struct device_view {
    const struct cyclic_findings *findings;
    const struct fieldbus *bus;
    const struct stream_setup *stream;
    const struct cycle_totals *totals;
    const struct cycle_totals *timed; /* whose jitter is the better known */
    int64_t lost_by_wire;             /* in the wire-paced trial, if the main one missed nothing */
    char setting[256];                /* what it ran beside */
};

/* The largest jitter among a few frames says little about that of the rest. */
static bool timed_most_frames(const struct cycle_totals *totals)
{
    return totals->cycles.frames >= 2 && 2 * totals->cycles.frames >= totals->cycle_count;
}

/* The wire-paced trial is the shorter, so it stands only if the other showed nothing worse. */
static const struct cycle_totals *better_timed(const struct cycle_totals *by_cpu,
                                               const struct cycle_totals *by_wire)
{
    if (!by_wire || !timed_most_frames(by_wire) || by_cpu->cycles.frames < 2)
        return by_cpu;
    return cycles_jitter(&by_cpu->cycles).low > cycles_jitter(&by_wire->cycles).high ? by_cpu
                                                                                     : by_wire;
}

static void describe_setting(struct device_view *view)
{
    static const char *const flow_controls[] = {"", ", with PAUSE on", ", with PFC on"};
    const char *flow_control = flow_controls[view->bus->params->flow_control];
    const long frames = (long)view->findings->burst_frames;
    if (frames == 0)
        text_append(view->setting, sizeof(view->setting), "with no other traffic%s", flow_control);
    else
        text_append(view->setting, sizeof(view->setting), "under bursts of %ld frames of %ld B%s",
                    frames, (long)view->bus->load.frame_bytes, flow_control);
}

static void add_figures(const struct device_view *view, struct result *result)
{
    const struct cycle_totals *totals = view->totals;
    struct cycles counted = totals->cycles;
    counted.missed += view->lost_by_wire;
    counted.longest_run = max_i64(counted.longest_run, view->lost_by_wire > 0);
    cycles_describe(&counted, &view->timed->cycles, result);
    for (size_t i = 0; i < result->metric_count; i++)
        if (strcmp(result->metrics[i].name, "missed_cycles") == 0)
            result->metrics[i].estimate.high += (double)totals->doubtful;
    if (!latency_bounds_are_empty(&totals->latency)) {
        latency_bounds_describe(&totals->latency, result_distribution(result, "latency_ns"));
        result_metric(result, "latency_ns", latency_bounds_percentile(&totals->latency, 50));
        result_metric(result, "latency_max_ns", latency_bounds_percentile(&totals->latency, 100));
        result_metric(result, "send_jitter_ns", estimate_of_span(view->timed->send_jitter));
    }
    result_metric(result, "longest_gap_ns", estimate_of_span(totals->longest_gap));
    result_count(result, "cycles", totals->cycle_count);
    result_count(result, "lost_frames", totals->sent - totals->received + view->lost_by_wire);
    result_metric(result, "late_frames",
                  (struct estimate){(double)totals->late, (double)totals->late,
                                    (double)(totals->late + totals->doubtful)});
    result_metric(result, "watchdog_trips", estimate_of_count(totals->watchdog_trips, 1));
    result_count(result, "voided_cycles", totals->voided);
    if (view->bus->params->flow_control != CYCLIC_NO_FLOW_CONTROL)
        result_count(result, "paused_cycles", totals->held);
    if (view->findings->burst_frames > 0)
        result_count(result, "loaded_cycles", totals->loaded);
}

struct cause {
    const char *code;
    const char *remedy;
};

static bool is_outage(const struct device_view *view)
{
    return view->findings->outage > 0 && view->totals->received < view->totals->sent;
}

static struct cause cause_of_misses(const struct device_view *view)
{
    const struct cycle_totals *totals = view->totals;
    if (view->bus->params->flow_control == CYCLIC_PAUSE &&
        (totals->held > 0 || view->findings->load.pauses_sent > 0))
        return (struct cause){
            "stopped-by-pause",
            "PAUSE stops every priority: turn it off on the ports that carry cyclic frames"};
    if (totals->late == totals->cycle_count - totals->voided)
        return (struct cause){"always-late",
                              "Every frame was late: shorten the path, or raise max_latency"};
    if (is_outage(view))
        return (struct cause){"outage",
                              "No buffer cures that: look in the switches' logs for a link that "
                              "went down, a topology change or a restart"};
    if (view->findings->burst_frames == 0)
        return (struct cause){
            "missed-cycles", "Check the device's error counters and latency, or raise max_latency"};
    if (totals->late > totals->sent - totals->received)
        return (struct cause){
            "late-under-load",
            "Serve its priority first, from a queue of its own, and keep other frames short"};
    return (struct cause){"lost-under-load",
                          "Reserve buffer for its priority, or limit the best-effort queues"};
}

#define ADD_TO_REASON(result, ...)                                                                 \
    text_append((result)->reason, sizeof((result)->reason), __VA_ARGS__)

static void explain_misses(const struct device_view *view, struct result *result)
{
    const struct cycle_totals *totals = view->totals;
    const struct cause cause = cause_of_misses(view);
    result_conclude(result, VERDICT_FAIL, cause.code,
                    "%s missed %ld of %ld cycles %s: %ld lost, %ld later than %s", result->subject,
                    (long)(totals->cycles.missed + view->lost_by_wire), (long)totals->cycle_count,
                    view->setting, (long)(totals->sent - totals->received + view->lost_by_wire),
                    (long)totals->late, time_text(fieldbus_deadline(view->bus, view->stream)).text);
    if (totals->held > 0)
        ADD_TO_REASON(result, ", %ld held back by pauses", (long)totals->held);
    if (totals->voided > 0)
        ADD_TO_REASON(result, "; %ld more were discarded for the tester's stalls",
                      (long)totals->voided);
    ADD_TO_REASON(result, ". Its watchdog %s.",
                  totals->watchdog_trips.low > 0    ? "would have tripped"
                  : totals->watchdog_trips.high > 0 ? "may have tripped"
                  : totals->voided > 0              ? "was not seen to trip"
                                                    : "would have held");
    if (is_outage(view))
        ADD_TO_REASON(result, " No frame at all arrived for %s.",
                      time_text_down(view->findings->outage).text);
    ADD_TO_REASON(result, " %s.", cause.remedy);
    if (!is_outage(view) && view->findings->burst_frames > 0 &&
        view->bus->params->burst_bytes == UNSET)
        ADD_TO_REASON(
            result,
            " If bursts are limited in production, give the largest as the test's `burst`, or 0.");
}

bool cyclic_device_was_tried(const struct cyclic_findings *findings, size_t index)
{
    const struct cycle_totals *totals = &findings->totals[index];
    if (findings->bus->devices[index].setup->to != findings->bus->load.target)
        return findings->load.queued;
    return findings->load.queued && totals->loaded > totals->voided_loaded &&
           !background_overflow_is_untried(&findings->load);
}

static void explain_no_load(const struct device_view *view, struct result *result)
{
    const struct background_record *load = &view->findings->load;
    struct cause cause = {
        "too-few-under-load",
        "too few of its frames were timed beside their queue. Raise `burst` or `duration`"};
    if (load->received == 0)
        cause = (struct cause){"bursts-not-forwarded",
                               "none of them arrived. Check the device's MTU and VLAN"};
    else if (!load->queued)
        cause = (struct cause){
            "no-queue",
            "they built no queue in the device. Two ports of one speed never do: add a third port, "
            "make port a the faster, raise `burst`, or set burst_ports = \"all\""};
    else if (background_overflow_is_untried(load))
        cause = (struct cause){
            "too-few-at-full-buffer",
            "too few cyclic frames met the buffer while it was full. Raise `burst` or `duration`"};
    result_conclude_if_heavier(result, VERDICT_INCONCLUSIVE, cause.code,
                               "%s kept every cycle %s, but %s.", result->subject, view->setting,
                               cause.remedy);
}

static void judge_jitter(const struct device_view *view, struct estimate jitter_ns,
                         struct result *result)
{
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject), "The jitter of %s %s", result->subject, view->setting);
    const struct check jitter = {
        .subject = subject,
        .bounds = bounds_between(llround(jitter_ns.low * NANOSECOND),
                                 llround(jitter_ns.high * NANOSECOND)),
        .unit = CHECK_TIME,
        .limit = AT_MOST(view->bus->params->max_jitter),
        .key = "max_jitter",
        .code = "high-jitter",
        .remedy = "A frame waits for the one on the wire: keep other traffic off its path, or "
                  "shorten that traffic's frames.",
        .to_settle = view->timed != view->totals
                         ? "The tester's clocks and timestamps resolve no less."
                         : "Finer bounds need a NIC that timestamps every frame, a wire, no flow "
                           "control, and bursts from a port of their own."};
    result_check(result, &jitter);
}

static void conclude_pass(const struct device_view *view, struct result *result)
{
    const struct cycle_totals *totals = view->totals;
    const bool loaded = view->findings->burst_frames > 0;
    result_conclude(result, VERDICT_PASS, loaded ? "on-time-under-load" : "on-time",
                    "%s kept all %ld cycles of %s %s, with %s of at most %s.", result->subject,
                    (long)(totals->cycle_count - totals->voided),
                    time_text(view->stream->cycle).text, view->setting,
                    view->stream->reflect ? "a round trip" : "a latency",
                    time_text(totals->latency.highs.most_ns * NANOSECOND).text);
    if (totals->voided > 0)
        ADD_TO_REASON(result, " %ld more were discarded for the tester's stalls.",
                      (long)totals->voided);
    if (loaded && view->stream->to != view->bus->load.target)
        ADD_TO_REASON(result, " The bursts went to another port than its frames did.");
    if (!loaded && view->bus->params->burst_bytes != 0)
        ADD_TO_REASON(result, " A verdict under load needs a third port or a speed step; if the "
                              "device has a step of its own, give the test a `burst`.");
}

static void judge(const struct device_view *view, size_t index, struct result *result)
{
    const struct cycle_totals *totals = view->totals;
    const struct estimate *jitter = result_find_metric(result, "jitter_ns");
    const bool judges_jitter = view->bus->params->max_jitter != UNSET;
    const char *name = result->subject;
    if (totals->received == 0 && totals->sent > 0) {
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "nothing-arrived",
            "No frame of %s arrived. Check that the device forwards its EtherType, size "
            "and tag; if it drops VLAN 0, give the stream a `vlan`.",
            name);
        return;
    }
    if (totals->cycles.missed + view->lost_by_wire > 0)
        explain_misses(view, result);
    else if (totals->watchdog_trips.low > 0)
        result_conclude(result, VERDICT_FAIL, "watchdog-tripped",
                        "%s went %s without a frame %s, which would have tripped its watchdog. "
                        "Raise watchdog_factor, or serve its priority first.",
                        name, time_text_down(totals->longest_gap.low).text, view->setting);
    else if (!cycle_totals_suffice(totals))
        result_conclude(result, VERDICT_INCONCLUSIVE, "host-stall",
                        "The tester's stalls spoilt %ld of the %ld cycles of %s, and a pass allows "
                        "a tenth. " STALL_REMEDY,
                        (long)totals->voided, (long)totals->cycle_count, name);
    else if (!jitter || (judges_jitter && !timed_most_frames(view->timed)))
        result_conclude(result, VERDICT_INCONCLUSIVE, "host-stall",
                        "%ld of the %ld frames of %s arrived, but the tester stalled so often that "
                        "it could time only %ld. " STALL_REMEDY,
                        (long)totals->received, (long)totals->sent, name,
                        (long)totals->cycles.frames);
    else if (totals->received < totals->sent)
        result_conclude(result, VERDICT_INCONCLUSIVE, "loss-after-stall",
                        "%s lost frames only where a stall of the tester had sent two cycles close "
                        "together. " STALL_REMEDY,
                        name);
    else if (totals->doubtful > 0 || totals->watchdog_trips.high > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE,
                        totals->doubtful > 0 ? "maybe-late" : "watchdog-at-limit",
                        "Too close to call: within the tester's bounds, %s may have %s.", name,
                        totals->doubtful > 0 ? "been late. Raise max_latency"
                                             : "tripped its watchdog. Raise watchdog_factor");
    if (jitter && judges_jitter)
        judge_jitter(view, *jitter, result);
    if (view->findings->burst_frames > 0 && !cyclic_device_was_tried(view->findings, index))
        explain_no_load(view, result);
    if (result->reason[0] == '\0' || result->verdict == VERDICT_PASS)
        conclude_pass(view, result);
}

static void add_method(const struct device_view *view, struct result *result)
{
    const struct cyclic_findings *findings = view->findings;
    const char *second_run =
        engine_abilities(view->bus->engine, view->stream->from)->launch_error > 0
            ? ", one way, in a second run sent by launch time and timestamped by the NIC"
            : ", one way, in a second run paced by the wire and timestamped by the NIC";
    text_append(result->method, sizeof(result->method),
                "Numbered %s frames, each timed by the CPU's clock from its first bit out to its "
                "last bit in%s. Jitter is the change in latency from one cycle to the next%s.",
                view->stream->kind == KIND_PROFINET ? "PROFINET RT" : "EtherCAT",
                view->stream->reflect ? ", there and back, less its stay with the tester" : "",
                view->timed != view->totals ? second_run : "");
    if (findings->bus->params->flow_control != CYCLIC_NO_FLOW_CONTROL &&
        findings->load.pauses_heard + findings->load.pauses_sent == 0)
        result_note(result, "No pause frame went either way, so flow control played no part. Give "
                            "the test a pause_time, or larger bursts.");
}

void cyclic_describe_device(const struct cyclic_findings *findings, size_t index, bool valid,
                            struct result *result)
{
    const struct fieldbus *bus = findings->bus;
    const struct io_device *device = &bus->devices[index];
    const struct cycle_totals *by_wire = findings->by_wire ? &findings->by_wire[index] : NULL;
    const struct cycle_totals *totals = &findings->totals[index];
    struct device_view view = {findings, bus, device->setup, totals,
                               .timed = better_timed(totals, by_wire)};
    if (by_wire && totals->cycles.missed == 0)
        view.lost_by_wire = by_wire->sent - by_wire->received;
    stream_name_copy(device->setup, device->copy, result->subject, sizeof(result->subject));
    result_parameter(result, "frame_size", (double)view.stream->mix.sizes[0]);
    result_parameter(result, "priority", (double)view.stream->priority);
    result_parameter(result, "cycle_ns", in_nanoseconds(view.stream->cycle));
    result_parameter(result, "max_latency_ns", in_nanoseconds(fieldbus_deadline(bus, view.stream)));
    if (bus->params->max_jitter != UNSET)
        result_parameter(result, "max_jitter_ns", in_nanoseconds(bus->params->max_jitter));
    result_parameter(result, "watchdog_factor", (double)view.stream->watchdog_factor);
    result_parameter(result, "burst_bytes",
                     (double)(findings->burst_frames * bus->load.frame_bytes));
    describe_setting(&view);
    add_method(&view, result);
    /* What an interrupted run saw is worth having; what a faulty tester saw is not. */
    if (valid || (run_trials(bus->run)->gave_up_on == VOID_HALTED && view.totals->sent > 0))
        add_figures(&view, result);
    if (valid)
        judge(&view, index, result);
}
