#include <errno.h>
#include <math.h>

#include "app/calc/calculator.h"
#include "pfc_engine/formula/credits.h"

static double in_gigabits(const struct flags *flags)
{
    return (double)flags->value[FLAG_SPEED] / (double)GIGABIT;
}

static bool has_qos(const struct flags *flags)
{
    return flags->text[FLAG_QOS] != NULL;
}

/* The guide's rule for short frames has no overhead, so it can fall below that for full ones. */
static int write_credits(const struct flags *flags, int64_t *credits, struct result *result,
                         struct error *error)
{
    const int64_t *in = flags->value;
    const double km = (double)in[FLAG_DISTANCE] / 1e6;
    const int64_t full = credits_for_full_frames(in[FLAG_SPEED], in[FLAG_DISTANCE], has_qos(flags));
    *credits = full;
    sheet_count(result, flags->text[FLAG_PAYLOAD] ? "full_frame_credits" : "credits",
                "credits for full frames", full, "%g km x %g / 2 + %ld", km, in_gigabits(flags),
                (long)credits_overhead(has_qos(flags)));
    if (!flags->text[FLAG_PAYLOAD])
        return 0;
    const struct short_frame_credits out =
        credits_for_short_frames(in[FLAG_SPEED], in[FLAG_DISTANCE], in[FLAG_PAYLOAD]);
    if (out.data_rate == 0)
        return error_set(error, -EINVAL,
                         "--speed: with --payload it must be 1G, 2G, 4G, 8G, 10G, 16G or 32G");
    *credits = max_i64(full, out.credits);
    sheet_count(result, "desired_distance_km", "the distance to configure", out.desired_km,
                "%g km x 2,112 / %s, rounded up", km, grouped(in[FLAG_PAYLOAD]).text);
    sheet_count(result, "credits", "credits for that payload", out.credits, "%s x %g / 2.125",
                grouped(out.desired_km).text, out.data_rate);
    result_note(result,
                "That distance holds in LS mode only: LD mode caps it at the measured one.");
    if (out.credits < full)
        warning_add(result, "the rule for short frames gives less here than that for full ones. "
                            "The larger figure stands.");
    return 0;
}

static int write_pool(const struct flags *flags, int64_t credits, struct result *result,
                      struct error *error)
{
    const int64_t *in = flags->value;
    const struct credit_pool pool = credits_share_pool(in[FLAG_POOL], in[FLAG_PORTS], credits);
    if (pool.unreserved < 0)
        return error_set(error, -EINVAL, "--pool: each of %ld ports keeps %d credits. Give more",
                         (long)in[FLAG_PORTS], CREDITS_KEPT_BY_EACH_PORT);
    sheet_count(result, "unreserved_credits", "free in the pool", pool.unreserved,
                "%s - %ld ports x %d", grouped(in[FLAG_POOL]).text, (long)in[FLAG_PORTS],
                CREDITS_KEPT_BY_EACH_PORT);
    sheet_count(result, "long_ports", "ports that can have as many", pool.long_ports,
                "%s / (%s - %d), of %ld", grouped(pool.unreserved).text, grouped(credits).text,
                CREDITS_KEPT_BY_EACH_PORT, (long)in[FLAG_PORTS]);
    if (pool.long_ports == 0)
        warning_add(result, "the pool can give one port only %s credits, so the link would idle.",
                    grouped(pool.unreserved + CREDITS_KEPT_BY_EACH_PORT).text);
    return 0;
}

static int write_reach(const struct flags *flags, int64_t needed, struct result *result,
                       struct error *error)
{
    const int64_t credits = flags->value[FLAG_CREDITS];
    const int64_t overhead = credits_overhead(has_qos(flags));
    const double km = credits_longest_km(flags->value[FLAG_SPEED], credits, has_qos(flags));
    if (km < 0)
        return error_set(error, -EINVAL, "--credits: a link of no length takes %ld. Give more",
                         (long)overhead);
    sheet_line(result, "max_distance_km", "the longest link, full frames", km,
               "(%s - %ld) x 2 / %g", grouped(credits).text, (long)overhead, in_gigabits(flags));
    text_append(result->reason, sizeof(result->reason), "%s%s credits keep %.10g km full.",
                result->reason[0] != '\0' ? " " : "", grouped(credits).text, floor(km * 10) / 10);
    if (flags->text[FLAG_DISTANCE] && needed > credits)
        warning_add(result, "with %s credits the link would idle.", grouped(credits).text);
    return 0;
}

static int work(const struct flags *flags, struct result *result, struct error *error)
{
    int64_t credits = flags->value[FLAG_CREDITS];
    if (flags_need_either(flags, FLAG_DISTANCE, FLAG_CREDITS, error) != 0 ||
        flags_need_with(flags, FLAG_PAYLOAD, FLAG_DISTANCE, error) != 0 ||
        flags_need_with(flags, FLAG_POOL, FLAG_PORTS, error) != 0 ||
        flags_need_with(flags, FLAG_PORTS, FLAG_POOL, error) != 0 ||
        (flags->text[FLAG_DISTANCE] && write_credits(flags, &credits, result, error) != 0))
        return -EINVAL;
    result->verdict = VERDICT_PASS;
    if (flags->text[FLAG_DISTANCE])
        result_judge(result, VERDICT_PASS, "The link needs %s credits.", grouped(credits).text);
    if (flags->text[FLAG_CREDITS] && write_reach(flags, credits, result, error) != 0)
        return -EINVAL;
    return flags->text[FLAG_POOL] ? write_pool(flags, credits, result, error) : 0;
}

const struct calculator fc_credits_calculator = {
    "fc-credits",
    {"calc fc-credits", NULL, "Fibre Channel credits for a long link, and how far credits reach.",
     "--speed 8G --distance 50km --pool 676 --ports 24",
     USES(SPEED_FLAG, {FLAG_DISTANCE, NULL, "the link's length"},
          {FLAG_PAYLOAD, NULL, "the mean payload, if frames are shorter than 2,112 B"},
          {FLAG_CREDITS, NULL, "the credits that a port has, to find the longest link"},
          {FLAG_POOL, NULL, "the credits of the port group"}, {FLAG_PORTS, NULL, "its ports"},
          {FLAG_QOS, NULL, "QoS is on, which takes 14 credits more"})},
    "The rules of Brocade's Fabric OS guide, with its nominal speeds.",
    work,
};
