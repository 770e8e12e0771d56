/* How much does a queue hold, with no pause to hold it? The longest back-to-back burst without
 * loss, less what drained while it lasted. The drain is counted too, so no clock enters the figure.
 */
#include <math.h>

#include "pfc_engine/fixture/senders.h"
#include "pfc_engine/generate/job.h"
#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/industrial/cyclic_buffer.h"
#include "pfc_engine/procedure/industrial/depth_search.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/pause_activity.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure buffer_depth_procedure;

struct params {
    const struct job *cyclic; /* the profile's cyclic streams; there may be none */
    struct number_list frame_sizes;
    int64_t senders;
    int64_t repeats;
    int64_t priority;
    int64_t min_buffer_bytes;
    int64_t max_buffer_bytes;
};

/* clang-format off */
static const struct key keys[] = {
    {FRAME_SIZES_KEY(frame_sizes),
     .unless_set = "the cyclic streams' sizes, or else the smallest, 128, 512 and 1518",
     .help = "One result for each of these sizes."},
    {"senders", PARAM(senders), COUNT(2, MAX_PORTS - 1),
     .unless_set = "one port that is faster than b, or else two",
     .help = "Ports that send to port b at once, for RFC 8239's microburst test."},
    {REPEATS_KEY(repeats), .default_text = "3", .help = "How often the longest burst is found."},
    {"priority", PARAM(priority), COUNT(0, 7),
     .unless_set = "each of the cyclic streams' priorities, or else traffic.priority",
     .help = "The priority whose queue is measured."},
    {"min_buffer", PARAM(min_buffer_bytes), BUFFER_SIZE(1), .unless_set = "not judged",
     .limit = "min_buffer_bytes", .help = "A queue that holds less fails."},
    {MAX_BUFFER_KEY(max_buffer_bytes)},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"buffer_bytes", "depth", .sense = LOWER_IS_WORSE, .column = "depth",
     .beside = "buffer_frames"},
    {"buffer_frames", "depth, in frames", .sense = LOWER_IS_WORSE, .place = IN_DETAILS},
    {"buffer_deviation_bytes", "standard deviation", .sense = NEITHER_IS_WORSE},
    {"drained_percent", "drains during a burst", .sense = NEITHER_IS_WORSE},
    {"burst_frames", "burst", .sense = NEITHER_IS_WORSE, .column = "burst"},
    {"burst_per_port_frames", "burst from each port", .sense = LOWER_IS_WORSE,
     .column = "each port"},
    {"burst_deviation_frames", "its standard deviation", .sense = NEITHER_IS_WORSE},
    {0},
};

/* By which the share that drains may exceed what senders at line rate would let drain. */
#define LINE_RATE_SLACK 1.02

static double deviation_of(double sum, double squares, double count)
{
    const double mean = sum / count;
    return sqrt(fmax(0, squares - count * mean * mean) / fmax(1, count - 1));
}

static void add_figures(const struct depth_search *search, struct result *result)
{
    const double count = (double)search->repeats;
    const double size = (double)search->frame_bytes;
    const double mean = search->depth_sum / count;
    const struct estimate frames = {round(mean), fmax(0, floor(search->least_depth)),
                                    ceil(search->most_depth)};
    const double deviation =
        round(size * deviation_of(search->depth_sum, search->depth_squares, count));
    result_metric(result, "burst_frames",
                  (struct estimate){floor(search->burst_sum / count), (double)search->bursts.low,
                                    (double)search->bursts.high});
    result_metric(result, "buffer_frames", frames);
    result_metric(result, "buffer_bytes", estimate_scaled(frames, size));
    if (search->repeats > 1)
        result_metric(result, "buffer_deviation_bytes",
                      (struct estimate){deviation, deviation, deviation});
    result_metric(result, "drained_percent",
                  (struct estimate){round(1000 * search->passed_sum / count) / 10,
                                    fmax(0, floor(1000 * search->least_passed) / 10),
                                    ceil(1000 * search->most_passed) / 10});
    result_count(result, "trials", run_trials(search->burst.run)->valid);
}

static void judge(const struct depth_search *search, int64_t min_buffer_bytes,
                  struct result *result)
{
    const struct estimate bytes = *result_find_metric(result, "buffer_bytes");
    const struct check depth = {.subject = "The queue's depth",
                                .bounds = bytes,
                                .unit = CHECK_BYTES,
                                .limit = AT_LEAST(min_buffer_bytes),
                                .key = "min_buffer",
                                .code = "buffer-too-small",
                                .remedy = "Give this priority's queue more buffer.",
                                .to_settle = "Give this priority's queue more buffer."};
    result_check(result, &depth);
    result_explain_pass(result,
                        "The queue holds %.0f to %.0f B of %ld B frames, and takes a burst of %.0f "
                        "of them without loss.",
                        bytes.low, bytes.high, (long)search->frame_bytes,
                        (double)search->bursts.low);
}

/* The most of line rate that the senders can have reached. Port b's link limits the drain, so a
 * greater share drains only from slower senders. A virtual link limits nothing. */
static double most_rate_reached(const struct depth_search *search)
{
    const struct microburst *burst = &search->burst;
    const picos drain_slot =
        slot_time(search->frame_bytes, engine_speed(burst->engine, flow_to(burst->flows[0])));
    const double passed_at_line_rate =
        (double)burst->slot / ((double)burst->flow_count * (double)drain_slot);
    return search->has_wire ? passed_at_line_rate / fmax(1e-9, search->least_passed) : 1;
}

/* What RFC 8239 asks for, besides the frame size and the iterations. */
static void add_microburst(const struct depth_search *search, struct result *result)
{
    const double senders = (double)search->burst.flow_count;
    const double count = (double)search->repeats;
    if (most_rate_reached(search) * LINE_RATE_SLACK < 1) {
        if (result->verdict == VERDICT_PASS)
            result_tester_lacks(
                result, "line-rate",
                "The senders reached at most %.0f%% of line rate with frames of %ld "
                "B, so these were no microbursts. The depth is still right. Use "
                "larger frame_sizes, fewer senders, or a NIC for each sender.",
                ceil(100 * most_rate_reached(search)), (long)search->frame_bytes);
        return;
    }
    const struct estimate each = {floor(search->burst_sum / count / senders),
                                  fmax(0, floor(search->least_ideal_burst / senders)),
                                  ceil(search->most_ideal_burst / senders)};
    const double deviation =
        round(10 * deviation_of(search->burst_sum, search->burst_squares, count) / senders) / 10;
    result_metric(result, "burst_per_port_frames", each);
    if (search->repeats > 1)
        result_metric(result, "burst_deviation_frames",
                      (struct estimate){deviation, deviation, deviation});
    if (result->verdict == VERDICT_PASS)
        text_append(result->reason, sizeof(result->reason),
                    " At line rate, each of the %.0f senders can send at least %.0f.", senders,
                    each.low);
}

/* Says in the result why not, unless equal bursts from the senders last equally long. */
static bool name_senders(const struct microburst *burst, struct result *result)
{
    const struct port_setup *ports = run_setup(burst->run)->ports;
    const struct port_setup *first = &ports[flow_from(burst->flows[0])];
    char names[RESULT_TEXT_BYTES] = "";
    for (size_t i = 0; i < burst->flow_count; i++) {
        const struct port_setup *port = &ports[flow_from(burst->flows[i])];
        text_append(names, sizeof(names), "%s%s", i > 0 ? ", " : "", port->name);
        if (port->speed_bps == first->speed_bps)
            continue;
        result_conclude(
            result, VERDICT_UNSUPPORTED, "mixed-speeds",
            "The senders of a microburst need one speed, but port %s has %s and port %s "
            "has %s. List the ports of port %s's speed first, and lower `senders`.",
            first->name, speed_text(first->speed_bps).text, port->name,
            speed_text(port->speed_bps).text, first->name);
        return false;
    }
    result_fact(result, "ingress_ports", "%s", names);
    result_fact(result, "egress_port", "%s", ports[flow_to(burst->flows[0])].name);
    return true;
}

static void measure(struct depth_search *search, const struct params *params, struct result *result)
{
    result_parameter(result, "senders", (double)search->burst.flow_count);
    result_parameter(result, "repeats", (double)params->repeats);
    text_append(result->method, sizeof(result->method),
                "A search for the longest back-to-back burst from %s that loses nothing, less the "
                "share that drains meanwhile, which is counted in a longer burst. The bounds cover "
                "every repeat.",
                search->burst.flow_count == 1   ? "one port"
                : search->burst.flow_count == 2 ? "two ports at once"
                                                : "all senders at once");
    if (params->senders != UNSET && !name_senders(&search->burst, result))
        return;
    if (!depth_search_run(search, params->repeats, result))
        return;
    add_figures(search, result);
    judge(search, params->min_buffer_bytes, result);
    if (params->senders != UNSET)
        add_microburst(search, result);
}

/* NULL if no cyclic stream has that priority. */
static const struct stream_setup *first_stream_at(const struct job *cyclic, int64_t priority)
{
    for (size_t i = 0; i < cyclic->stream_count; i++)
        if (cyclic->streams[i].priority == priority)
            return &cyclic->streams[i];
    return NULL;
}

/* The frames are tagged as the cyclic streams' are. */
static int64_t vlan_at(const struct job *cyclic, int64_t priority)
{
    const struct stream_setup *stream = first_stream_at(cyclic, priority);
    if (stream)
        return stream->vlan;
    return cyclic->stream_count > 0 ? cyclic->streams[0].vlan : UNSET;
}

static struct result *test_size(struct run *run, const struct params *params, int64_t priority,
                                int64_t frame_bytes)
{
    struct result *result = results_add(run_results(run), buffer_depth_procedure.name);
    struct depth_search search = {.frame_bytes = frame_bytes,
                                  .max_buffer_bytes = params->max_buffer_bytes,
                                  .senders_are_given = params->senders != UNSET};
    trials_reset(run);
    pause_activity_begin(run);
    result_parameter(result, "frame_size", (double)frame_bytes);
    result_parameter(result, "priority", (double)priority);
    if (run_can_send(run, frame_bytes, result)) {
        microburst_open(&search.burst, run, params->senders, (int)priority,
                        vlan_at(params->cyclic, priority), frame_bytes);
        measure(&search, params, result);
        microburst_close(&search.burst);
    }
    run_end_result(run, result);
    if (params->senders > 2 && strcmp(result->code, "rate-not-reached") == 0)
        text_append(result->reason, sizeof(result->reason),
                    " Fewer `senders` are also easier to start together.");
    return result;
}

static struct number_list choose_priorities(const struct run *run, const struct params *params)
{
    struct number_list priorities = {0};
    if (params->priority != UNSET)
        return (struct number_list){{params->priority}, 1};
    for (size_t i = 0; i < params->cyclic->stream_count; i++)
        number_list_insert(&priorities, params->cyclic->streams[i].priority);
    if (priorities.count == 0)
        number_list_insert(&priorities, run_setup(run)->traffic.priority);
    return priorities;
}

/* A priority that no cyclic stream uses gets the sizes of them all. */
static struct number_list choose_sizes(const struct run *run, const struct params *params,
                                       int64_t priority)
{
    const int64_t usual_sizes[] = {run_smallest_frame(run), 128, 512, 1518};
    const struct job *cyclic = params->cyclic;
    const bool is_used = first_stream_at(cyclic, priority) != NULL;
    struct number_list sizes = params->frame_sizes;
    if (sizes.count > 0)
        return sizes;
    for (size_t i = 0; i < cyclic->stream_count; i++)
        if (!is_used || cyclic->streams[i].priority == priority)
            number_list_insert(&sizes, cyclic->streams[i].mix.sizes[0]);
    for (size_t i = 0; cyclic->stream_count == 0 && i < COUNT_OF(usual_sizes); i++)
        number_list_insert(&sizes, min_i64(usual_sizes[i], run_largest_frame(run)));
    return sizes;
}

static bool is_shallower(const struct result *result, const struct result *so_far)
{
    const struct estimate *bytes = result_find_metric(result, "buffer_bytes");
    return bytes && (!so_far || bytes->value < result_find_metric(so_far, "buffer_bytes")->value);
}

static void run_buffer_depth(struct run *run, const struct params *params)
{
    const struct number_list priorities = choose_priorities(run, params);
    struct result *shallowest = NULL;
    for (size_t i = 0; i < priorities.count; i++) {
        const struct number_list sizes = choose_sizes(run, params, priorities.items[i]);
        for (size_t j = 0; j < sizes.count; j++) {
            struct result *result = test_size(run, params, priorities.items[i], sizes.items[j]);
            if (priorities.count > 1)
                text_append(result->subject, sizeof(result->subject), "priority %ld",
                            (long)priorities.items[i]);
            if (is_shallower(result, shallowest))
                shallowest = result;
        }
    }
    if (shallowest)
        shallowest->decisive = true;
    cyclic_buffer_add(run_results(run));
}

static bool resolve(struct params *params, const struct job *cyclic, struct objection *objection)
{
    (void)objection;
    params->cyclic = cyclic;
    return true;
}

static size_t ports_asked(const struct params *params)
{
    return senders_ports_asked(params->senders);
}

const struct procedure buffer_depth_procedure = {
    .name = BUFFER_DEPTH_RESULT,
    .summary = "Find how much a queue holds, by back-to-back bursts and without flow control.",
    .needs = {.ports_asked = ports_asked, .spare_ports = 1, .no_pauses = true},
    .suits_plain_switch = true,
    .keys = keys,
    .resolve = resolve,
    .metrics = metrics,
    .run = run_buffer_depth,
};
