#include "pfc_engine/formula/industrial.h"

#include <errno.h>

#include "app/calc/calculator.h"
#include "app/profile/value.h"

enum {
    MOST_GROUPS = 64
};

struct cell {
    struct industrial_group groups[MOST_GROUPS];
    int64_t count;
};

/* "32x128", or with a colon. */
static int take_group(const char *item, void *into, struct error *error)
{
    struct cell *cell = into;
    char pair[64];
    const char *size = pair;
    if (cell->count == MOST_GROUPS)
        return error_set(error, -E2BIG, "at most %d groups are allowed", MOST_GROUPS);
    struct industrial_group *group = &cell->groups[cell->count++];
    snprintf(pair, sizeof(pair), "%s", item);
    char *cross = strpbrk(pair, "xX:");
    if (!cross)
        return error_set(error, -EINVAL, "\"%s\" is not COUNTxSIZE, such as 32x128", item);
    *cross = ':';
    if (value_parse_pair(&size, (struct count_range){1, 100000}, &group->devices, error) != 0)
        return -EINVAL;
    return value_parse_in_range(QUANTITY_SIZE,
                                (struct count_range){MIN_FRAME_BYTES, MAX_FRAME_BYTES}, size,
                                &group->frame_bytes, error);
}

static int check_flags(const struct flags *flags, struct error *error)
{
    static const enum flag_id needs[][2] = {
        {FLAG_FRAMES, FLAG_FRAME_SIZE}, {FLAG_FRAME_SIZE, FLAG_FRAMES}, {FLAG_DEVICES, FLAG_CYCLE},
        {FLAG_HOPS, FLAG_HOP_LATENCY},  {FLAG_HOP_LATENCY, FLAG_HOPS},  {FLAG_HOPS, FLAG_CABLE},
        {FLAG_PROCESSING, FLAG_CABLE}};
    if (flags_need_either(flags, FLAG_RTT, FLAG_CABLE, error) != 0 ||
        flags_not_both(flags, FLAG_RTT, FLAG_CABLE, error) != 0 ||
        flags_need_either(flags, FLAG_FRAMES, FLAG_DEVICES, error) != 0)
        return -EINVAL;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (flags_need_with(flags, needs[i][0], needs[i][1], error) != 0)
            return -EINVAL;
    return 0;
}

static picos write_round_trip(const struct flags *flags, struct result *result)
{
    if (flags->text[FLAG_RTT])
        return flags->value[FLAG_RTT];
    const struct industrial_path path = {flags->value[FLAG_CABLE], flags_or(flags, FLAG_HOPS, 0),
                                         flags_or(flags, FLAG_HOP_LATENCY, 0),
                                         flags_or(flags, FLAG_PROCESSING, 0)};
    const struct industrial_round_trip trip = industrial_round_trip(&path);
    sheet_line(result, "cable_ns", "the cable, one way", in_nanoseconds(trip.cable), "%s x 5 ns",
               sheet_length(path.cable_mm).text);
    sheet_line(result, "hops_ns", "the switches, one way", in_nanoseconds(trip.hops), "%ld x %s",
               (long)path.hops, sheet_time(path.hop_latency).text);
    sheet_line(result, "rtt_ns", "the round trip", in_nanoseconds(trip.total), "2 x (%s + %s + %s)",
               sheet_time(trip.cable).text, sheet_time(trip.hops).text,
               sheet_time(trip.processing).text);
    return trip.total;
}

static void write_load(const struct flags *flags, const struct industrial_load *load,
                       struct result *result)
{
    const struct unit_text cycle = sheet_time(flags->value[FLAG_CYCLE]);
    const int64_t speed = flags->value[FLAG_SPEED];
    const double percent = 100 * load->wire_bps / (double)speed;
    sheet_line(result, "load_bps", "the cyclic load", load->frame_bps, "8 x %s B / %s",
               grouped(load->bytes).text, cycle.text);
    sheet_line(result, "wire_load_bps", "with preambles and gaps", load->wire_bps,
               "8 x (%s + %s x 20) / %s", grouped(load->bytes).text, grouped(load->frames).text,
               cycle.text);
    sheet_line(result, "load_percent", "of the link", percent, "of %s", speed_text(speed).text);
    if (percent > 100)
        warning_add(result, "one cycle's frames take longer than a cycle to send, so no buffer is "
                            "enough. Lengthen the cycle, or use a faster link.");
}

static void write_depth(const struct industrial_queue *queue, const char *in_flight,
                        struct result *result)
{
    const struct industrial_depth out = industrial_depth(queue);
    const double factor = 1 + (double)queue->margin_ppm / 1e6;
    sheet_count(result, "delay_product_bytes", "round trip x speed", out.delay_product_bytes,
                "%s x %s / 8", sheet_time(queue->round_trip).text,
                speed_text(queue->speed_bps).text);
    sheet_count(result, "in_flight_bytes", "frames in flight", out.in_flight_bytes, "%s",
                in_flight);
    sheet_count(result, "depth_bytes", "depth", out.depth_bytes, "%s + %s",
                grouped(out.delay_product_bytes).text, grouped(out.in_flight_bytes).text);
    sheet_count(result, "with_margin_bytes", "with the margin", out.with_margin_bytes, "%s x %g",
                grouped(out.depth_bytes).text, factor);
    sheet_count(result, "aligned_bytes", "aligned", out.aligned_bytes, "up to a multiple of %ld",
                (long)queue->alignment_bytes);
    sheet_count(result, "larger_term_bytes", "beside it: the larger term", out.larger_term_bytes,
                "max(%s, %s) x %g", grouped(out.delay_product_bytes).text,
                grouped(out.in_flight_bytes).text, factor);
    result_judge(result, VERDICT_PASS, "The real-time queue needs %s B.",
                 grouped(out.aligned_bytes).text);
}

static int work(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    struct cell cell = {0};
    if (check_flags(flags, error) != 0 ||
        flags_each_item(flags, FLAG_DEVICES, take_group, &cell, error) != 0)
        return -EINVAL;
    if (cell.count == 0)
        cell.groups[cell.count++] = (struct industrial_group){in[FLAG_FRAMES], in[FLAG_FRAME_SIZE]};
    const struct industrial_load load =
        industrial_load(cell.groups, cell.count, flags_or(flags, FLAG_CYCLE, SECOND));
    struct industrial_queue queue = {in[FLAG_SPEED], write_round_trip(flags, result), load.bytes,
                                     in[FLAG_MARGIN_SHARE], in[FLAG_ALIGN]};
    char in_flight[64] = "one from each device";
    if (flags->text[FLAG_FRAMES]) {
        queue.in_flight_bytes = in[FLAG_FRAMES] * in[FLAG_FRAME_SIZE];
        snprintf(in_flight, sizeof(in_flight), "%ld x %ld B", (long)in[FLAG_FRAMES],
                 (long)in[FLAG_FRAME_SIZE]);
    }
    write_depth(&queue, in_flight, result);
    if (flags->text[FLAG_CYCLE])
        write_load(flags, &load, result);
    if (flags->text[FLAG_CYCLE] && queue.round_trip > in[FLAG_CYCLE])
        warning_add(result, "the round trip is longer than the cycle, so no answer comes in time.");
    return 0;
}

const struct calculator industrial_calculator = {
    "industrial",
    {"calc industrial", NULL,
     "The queue depth for cyclic traffic, such as PROFINET's, and its load.",
     "--speed 100M --rtt 0.8ms --frames 12 --frame-size 84",
     USES(SPEED_FLAG, {FLAG_RTT, NULL, "the round trip"},
          {FLAG_CABLE, NULL, "or the cable to the farthest device, with the next three"},
          {FLAG_HOPS, NULL, "the switches on the way"},
          {FLAG_HOP_LATENCY, NULL, "the latency of each"},
          {FLAG_PROCESSING, NULL, "the device's processing time"},
          {FLAG_FRAMES, NULL, "the frames in flight (default: one from each device)"},
          {FLAG_FRAME_SIZE, NULL, "their size"},
          {FLAG_DEVICES, NULL, "COUNTxSIZE for each kind of device, such as 32x128,16x64"},
          {FLAG_CYCLE, NULL, "the cycle time, for the load"},
          {FLAG_MARGIN_SHARE, "10%", "added for cut-through"},
          {FLAG_ALIGN, "256", "the step in which a depth is set"})},
    "A rule from application notes, and no IEC requirement.",
    work,
};
