#include "pfc_engine/formula/warning.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "pfc_engine/formula/ratio.h"
#include "traffic/frame/pause.h"

#define COUNTER "warnings"

const struct metric_description warning_metrics[] = {
    {COUNTER, "warnings", .sense = NEITHER_IS_WORSE, .column = "warnings"},
    {0},
};

int64_t warning_count(const struct result *result)
{
    const struct estimate *count = result_find_metric(result, COUNTER);
    return count ? (int64_t)count->value : 0;
}

void warning_add(struct result *result, const char *format, ...)
{
    char text[RESULT_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    result_note(result, WARNING_PREFIX "%s", text);

    const double count = (double)warning_count(result) + 1;
    if (!result_find_metric(result, COUNTER))
        result_count(result, COUNTER, 0);
    for (size_t i = 0; i < result->metric_count; i++)
        if (strcmp(result->metrics[i].name, COUNTER) == 0)
            result->metrics[i].estimate = (struct estimate){count, count, count};
}

int64_t drain_quanta(int64_t bytes, int64_t drain_bps, int64_t speed_bps)
{
    return ratio_up(2 * bytes, speed_bps, QUANTUM_BYTES * drain_bps);
}

void warning_check_pause(struct result *result, int64_t quanta, int64_t speed_bps,
                         int64_t drain_bytes, int64_t drain_bps)
{
    if (drain_bytes == UNSET)
        return;
    const picos drain = wire_time(drain_bytes, drain_bps);
    const int64_t needed = drain_quanta(drain_bytes, drain_bps, speed_bps);
    const picos length = quanta_time(quanta, speed_bps);
    if (needed <= quanta)
        return;
    if (needed <= PAUSE_MAX_QUANTA)
        warning_add(result,
                    "a pause of %ld quanta (%s) is too short to cover twice the %s in which %ld B "
                    "drain. Send %ld quanta, or refresh the pause before it ends.",
                    (long)quanta, time_text(length).text, time_text(drain).text, (long)drain_bytes,
                    (long)needed);
    else
        warning_add(result,
                    "one pause is too short to cover twice the %s in which %ld B drain: that "
                    "takes %ld quanta, and a frame holds %d. This is no fault if the port sends "
                    "that many, and refreshes the pause every %s.",
                    time_text(drain).text, (long)drain_bytes, (long)needed, PAUSE_MAX_QUANTA,
                    time_text(quanta_time(PAUSE_MAX_QUANTA, speed_bps) / 2).text);
}

void warning_check_ecn(struct result *result, int64_t kmin_bytes, int64_t xoff_bytes)
{
    if (kmin_bytes != UNSET && xoff_bytes != UNSET && kmin_bytes >= xoff_bytes)
        warning_add(result,
                    "ECN would start after XOFF: marking begins at %ld B, and a sender is paused "
                    "at %ld B, before anything tells it to slow down. Lower the ECN minimum.",
                    (long)kmin_bytes, (long)xoff_bytes);
}

void warning_check_watchdog(struct result *result, picos detect, int64_t queue_bytes,
                            int64_t slowest_bps)
{
    if (detect == UNSET || queue_bytes == UNSET)
        return;
    const picos drain = wire_time(queue_bytes, slowest_bps);
    const picos shortest = ratio_up(drain, DRAIN_WATCHDOG_FACTOR, 1);
    if (detect < shortest)
        warning_add(result,
                    "a watchdog of %s is near an honest drain time: %ld B take %s at %s, so it "
                    "could fire on a burst. Give it at least %s.",
                    time_text(detect).text, (long)queue_bytes, time_text(drain).text,
                    speed_text(slowest_bps).text, time_text(shortest).text);
}

void warning_check_total(struct result *result, int64_t total_bytes, int64_t queues,
                         int64_t buffer_bytes, const char *what)
{
    if (buffer_bytes != UNSET && total_bytes > buffer_bytes)
        warning_add(result,
                    "the headroom for all ports is beyond %s: %ld lossless queues need %ld B, and "
                    "it has %ld B. Frames drop if too many are paused at once. Make fewer ports or "
                    "priorities lossless, or shorten the cables.",
                    what, (long)queues, (long)total_bytes, (long)buffer_bytes);
}
