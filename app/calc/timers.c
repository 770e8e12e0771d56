/* quanta and watchdog. */
#include <errno.h>

#include "app/calc/calculator.h"
#include "pfc_engine/formula/drain.h"

static double in_milliseconds(picos time)
{
    return (double)time / (double)MILLISECOND;
}

static void write_drain(const struct flags *flags, const struct drain_pause *out,
                        struct result *result)
{
    const int64_t *in = flags->value;
    sheet_line(result, "drain_ns", "the drain", in_nanoseconds(out->drain), "8 x %s B / %s",
               grouped(in[FLAG_DRAIN]).text,
               speed_text(flags_or(flags, FLAG_DRAIN_RATE, in[FLAG_SPEED])).text);
    sheet_count(result, "needed_quanta", "to cover it twice", out->needed_quanta,
                "2 x %s x %s / 512", sheet_time(out->drain).text, speed_text(in[FLAG_SPEED]).text);
    text_append(result->reason, sizeof(result->reason), " Twice the drain takes %s quanta.",
                grouped(out->needed_quanta).text);
}

static int work_quanta(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    if (flags_need_either(flags, FLAG_QUANTA, FLAG_DRAIN, error) != 0 ||
        flags_need_with(flags, FLAG_DRAIN_RATE, FLAG_DRAIN, error) != 0)
        return -EINVAL;
    const int64_t speed = in[FLAG_SPEED];
    const int64_t rate = flags_or(flags, FLAG_DRAIN_RATE, speed);
    const struct drain_pause out = drain_pause(flags_or(flags, FLAG_DRAIN, 0), rate, speed);
    const int64_t quanta =
        flags_or(flags, FLAG_QUANTA, min_i64(out.needed_quanta, PAUSE_MAX_QUANTA));
    const picos pause = quanta_time(quanta, speed);
    result_judge(result, VERDICT_PASS, "A pause of %s quanta lasts %s at %s.", grouped(quanta).text,
                 sheet_time(pause).text, speed_text(speed).text);
    if (flags->text[FLAG_DRAIN])
        write_drain(flags, &out, result);
    sheet_line(result, "pause_ns", "the pause", in_nanoseconds(pause), "%s x 512 bits / %s",
               grouped(quanta).text, speed_text(speed).text);
    sheet_count(result, "pause_bytes", "which holds back", quanta * QUANTUM_BYTES, "%s x 64",
                grouped(quanta).text);
    sheet_line(result, "refresh_ns", "to keep it up, refresh every", in_nanoseconds(pause) / 2,
               "%s / 2", sheet_time(pause).text);
    warning_check_pause(result, quanta, speed, in[FLAG_DRAIN], rate);
    return 0;
}

const struct calculator quanta_calculator = {
    "quanta",
    {"calc quanta", NULL, "How long a pause lasts, and how long it must be for a queue to drain.",
     "--speed 100G --drain 4MB",
     USES(SPEED_FLAG, {FLAG_QUANTA, NULL, "the time in the pause frame"},
          {FLAG_DRAIN, NULL, "the bytes that must drain during the pause"},
          {FLAG_DRAIN_RATE, NULL, "how fast they do (default: the link's speed)"})},
    "A quantum is 512 bit times, so the longest pause is 4,194,240 B at every speed.",
    work_quanta,
};

static void check_window(const struct flags *flags, const struct drain_watchdog *out,
                         struct result *result)
{
    const int64_t *in = flags->value;
    warning_check_watchdog(result, flags_or(flags, FLAG_DETECT, out->longest), in[FLAG_BUFFER],
                           in[FLAG_SLOWEST_SPEED]);
    if (in[FLAG_DETECT] > out->longest)
        warning_add(result,
                    "a watchdog of %s is over half the application's timeout, which may then "
                    "expire before the storm is broken.",
                    time_text(in[FLAG_DETECT]).text);
    if (out->longest < 100 * MILLISECOND || out->shortest > 5 * SECOND)
        result_note(result, "SONiC can't be set to that: it takes 100 ms to 5 s.");
}

static int work_watchdog(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    const struct drain_watchdog out =
        drain_watchdog(in[FLAG_BUFFER], in[FLAG_SLOWEST_SPEED], in[FLAG_TIMEOUT]);
    if (out.shortest == NEVER)
        return error_set(error, -ERANGE, "--buffer takes days to drain at --slowest-speed");
    sheet_line(result, "drain_ms", "the slowest honest drain", in_milliseconds(out.drain),
               "8 x %s B / %s", grouped(in[FLAG_BUFFER]).text,
               speed_text(in[FLAG_SLOWEST_SPEED]).text);
    sheet_line(result, "detect_min_ms", "detect no sooner than", in_milliseconds(out.shortest),
               "%d x %s", DRAIN_WATCHDOG_FACTOR, sheet_time(out.drain).text);
    sheet_line(result, "detect_max_ms", "and no later than", in_milliseconds(out.longest), "%s / 2",
               sheet_time(in[FLAG_TIMEOUT]).text);
    check_window(flags, &out, result);
    if (out.shortest <= out.longest)
        result_judge(result, VERDICT_PASS, "Set the detection time between %s and %s.",
                     time_text(out.shortest).text, time_text(out.longest).text);
    else if (out.drain < out.longest)
        result_judge(result, VERDICT_PASS,
                     "The detection time can be at most %s, which leaves little over the drain.",
                     time_text(out.longest).text);
    else
        result_judge(result, VERDICT_FAIL,
                     "No detection time suits both the drain and the application. Shrink the "
                     "buffer, or lengthen the timeout.");
    return 0;
}

const struct calculator watchdog_calculator = {
    "watchdog",
    {"calc watchdog", NULL, "The range for a PFC watchdog's detection time.",
     "--buffer 4MB --slowest-speed 25G --timeout 200ms",
     USES({FLAG_BUFFER, flag_required, "the most that a queue can hold"},
          {FLAG_SLOWEST_SPEED, flag_required, "the slowest that it may drain"},
          {FLAG_TIMEOUT, flag_required, "the application's timeout"},
          {FLAG_DETECT, NULL, "a detection time to check"})},
    "Ten drain times is pfcbench's rule. The published min(timeout / 2, drain / 3) is not used, "
    "since it would fire on every full queue.",
    work_watchdog,
};
