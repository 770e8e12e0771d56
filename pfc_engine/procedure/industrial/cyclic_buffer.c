#include "pfc_engine/procedure/industrial/cyclic_buffer.h"

#include <math.h>
#include <string.h>

#include "pfc_engine/formula/industrial.h"
#include "pfc_engine/result/check.h"

static int64_t parameter(const struct result *result, const char *name)
{
    return (int64_t)*result_find_parameter(result, name);
}

/* The last one that has a round trip. */
static const struct result *find_load(const struct results *results)
{
    for (size_t i = results->count; i-- > 0;)
        if (strcmp(results->items[i]->name, CYCLIC_LOAD_RESULT) == 0 &&
            result_find_metric(results->items[i], "round_trip_ns"))
            return results->items[i];
    return NULL;
}

static bool is_depth(const struct result *result)
{
    return strcmp(result->name, BUFFER_DEPTH_RESULT) == 0 &&
           result_find_metric(result, "buffer_bytes");
}

static bool is_device(const struct result *result)
{
    return strcmp(result->name, CYCLIC_DEVICE_RESULT) == 0 &&
           result_find_parameter(result, "priority");
}

/* Of two results, either of which may be NULL. */
static const struct result *shallower(const struct result *one, const struct result *other)
{
    if (!one || !other)
        return one ? one : other;
    return result_find_metric(other, "buffer_bytes")->low <
                   result_find_metric(one, "buffer_bytes")->low
               ? other
               : one;
}

/* The least depth at the IO device's priority, with frames of up to that size; or NULL. */
static const struct result *depth_for(const struct results *results, const struct result *device,
                                      int64_t largest_frame_bytes)
{
    const struct result *shallowest = NULL;
    for (size_t i = 0; i < results->count; i++) {
        const struct result *each = results->items[i];
        if (is_depth(each) && parameter(each, "priority") == parameter(device, "priority") &&
            parameter(each, "frame_size") <= largest_frame_bytes)
            shallowest = shallower(shallowest, each);
    }
    return shallowest;
}

/* Each result may be NULL. The last two are of the IO device with the smallest frames. */
struct depth_finding {
    bool any;                        /* at any priority or size */
    const struct result *shallowest; /* at the cyclic priorities and sizes */
    const struct result *unmeasured; /* its priority has no depth at any cyclic size */
    const struct result *uncovered;  /* its priority has none with frames as small as its own */
};

static const struct result *with_smaller_frames(const struct result *so_far,
                                                const struct result *device)
{
    return so_far && parameter(so_far, "frame_size") <= parameter(device, "frame_size") ? so_far
                                                                                        : device;
}

static struct depth_finding find_depth(const struct results *results, const struct result *load)
{
    struct depth_finding found = {0};
    for (size_t i = 0; i < results->count; i++) {
        const struct result *each = results->items[i];
        found.any |= is_depth(each);
        if (!is_device(each))
            continue;
        const struct result *depth =
            depth_for(results, each, parameter(load, "largest_frame_size"));
        found.shallowest = shallower(found.shallowest, depth);
        if (!depth)
            found.unmeasured = with_smaller_frames(found.unmeasured, each);
        else if (!depth_for(results, each, parameter(each, "frame_size")))
            found.uncovered = with_smaller_frames(found.uncovered, each);
    }
    return found;
}

static struct industrial_queue queue_for(const struct result *load, double trip_ns, double bytes)
{
    return (struct industrial_queue){parameter(load, "speed_bps"),
                                     llround(trip_ns * (double)NANOSECOND), (int64_t)bytes,
                                     parameter(load, "margin_ppm"), INDUSTRIAL_ALIGNMENT_BYTES};
}

/* The terms are shown at their upper bounds, on which a pass rests. */
static struct count_range add_requirement(const struct result *load, struct result *result)
{
    const struct estimate trip = *result_find_metric(load, "round_trip_ns");
    const struct estimate bytes = *result_find_metric(load, "in_flight_bytes");
    const struct industrial_queue least = queue_for(load, trip.low, bytes.low);
    const struct industrial_queue most = queue_for(load, trip.high, bytes.high);
    const struct industrial_depth depth = industrial_depth(&most);
    result_step(result, "delay_product_bytes", "round trip x speed",
                (double)depth.delay_product_bytes, "%s x %s / 8", time_text(most.round_trip).text,
                speed_text(most.speed_bps).text);
    result_step(result, "in_flight_bytes", "frames in flight", (double)depth.in_flight_bytes,
                "%.0f, as sent in one round trip",
                result_find_metric(load, "in_flight_frames")->high);
    result_step(result, "with_margin_bytes", "their sum, with the margin",
                (double)depth.with_margin_bytes, "%ld B + %g%%", (long)depth.depth_bytes,
                (double)most.margin_ppm / 1e4);
    result_step(result, "aligned_bytes", "rounded up", (double)depth.aligned_bytes,
                "to a multiple of %d", INDUSTRIAL_ALIGNMENT_BYTES);
    const struct count_range required = {industrial_depth(&least).aligned_bytes,
                                         depth.aligned_bytes};
    result_metric(result, "round_trip_ns", trip);
    result_metric(
        result, "required_depth_bytes",
        (struct estimate){(double)required.high, (double)required.low, (double)required.high});
    return required;
}

static void explain_unmeasured(const struct result *device, struct result *result)
{
    result_conclude(result, VERDICT_INCONCLUSIVE, "priority-not-measured",
                    "The depth was not measured at priority %ld, which cyclic frames of %ld B use. "
                    "Remove priority and frame_sizes from buffer-depth, or see its result there.",
                    (long)parameter(device, "priority"), (long)parameter(device, "frame_size"));
}

static void judge(const struct result *load, const struct depth_finding *found,
                  struct count_range required, struct result *result)
{
    const struct estimate depth = *result_find_metric(found->shallowest, "buffer_bytes");
    const long size = (long)parameter(found->shallowest, "frame_size");
    result_parameter(result, "frame_size", (double)size);
    result_metric(result, "buffer_bytes", depth);
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject),
                "The queue of priority %ld holds %.0f to %.0f B of %ld B frames, and the cyclic "
                "traffic needs %s B. The spare depth",
                (long)parameter(found->shallowest, "priority"), depth.low, depth.high, size,
                count_range_text(required).text);
    const struct check spare = {
        .subject = subject,
        .bounds =
            bounds_between((int64_t)depth.low - required.high, (int64_t)depth.high - required.low),
        .unit = CHECK_BYTES,
        .limit = AT_LEAST(0),
        .code = "buffer-too-small",
        .remedy = "Give its priority more buffer, or shorten the round trip.",
        .to_settle = "Give its priority more buffer."};
    result_check(result, &spare);
    if (load->verdict == VERDICT_FAIL)
        result_conclude_if_heavier(
            result, VERDICT_FAIL, "buffer-not-reserved",
            "The idle device holds %.0f B of real-time frames, but cycles were "
            "missed under load, so that depth is not there when it is "
            "needed. Reserve it for the priority, and serve that first.",
            depth.value);
    else if (found->unmeasured && result->verdict != VERDICT_FAIL)
        explain_unmeasured(found->unmeasured, result);
    else if (found->uncovered)
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "smallest-frame-not-measured",
            "Small frames fill a buffer soonest, and the depth was not measured with the smallest "
            "cyclic frames. Add %ld to the frame_sizes of buffer-depth.",
            (long)parameter(found->uncovered, "frame_size"));
    else if (load->verdict == VERDICT_INCONCLUSIVE)
        result_conclude_if_heavier(result, VERDICT_INCONCLUSIVE, load->code, "%s", load->reason);
}

void cyclic_buffer_add(struct results *results)
{
    const struct result *load = find_load(results);
    const struct depth_finding found = load ? find_depth(results, load) : (struct depth_finding){0};
    if (!found.any)
        return;
    struct result *result = results_add(results, CYCLIC_BUFFER_RESULT);
    result->decisive = true;
    result_parameter(result, "priority",
                     (double)parameter(found.shallowest ? found.shallowest : load, "priority"));
    text_append(result->method, sizeof(result->method),
                "The industrial buffer formula, with the slowest round trip that cyclic saw under "
                "load, against the least that buffer-depth found at the cyclic priorities and "
                "frame sizes.");
    const struct count_range required = add_requirement(load, result);
    if (found.shallowest)
        judge(load, &found, required, result);
    else
        explain_unmeasured(found.unmeasured, result);
}
