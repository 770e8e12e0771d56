#include "pfc_engine/analyze/statistics.h"

#include <stdarg.h>
#include <stdio.h>

#include "pfc_engine/analyze/finding.h"
#include "pfc_engine/formula/warning.h"

static void describe_timestamp(const char *name, struct capture_time time, struct result *result)
{
    result_fact(result, name, "%ld.%09ld", (long)time.seconds, (long)(time.fraction / NANOSECOND));
}

void statistics_describe(const struct capture_statistics *stats, struct result *result)
{
    const struct roce_counts roce = queue_pairs_total(&stats->queue_pairs);
    const struct {
        const char *name;
        int64_t count;
        bool always;
    } counts[] = {
        {"total", stats->total, true},
        {"total_bytes", stats->bytes, true},
        {"pfc", stats->pfc, true},
        {"pause", stats->pause, true},
        {"roce", roce.frames, true},
        {"cnp", roce.cnps, true},
        {"icrc_bad", roce.icrc_bad, true},
        {"lldp", stats->lldp, true},
        {"profinet_cyclic", stats->cyclic.profinet_frames, true},
        {"ethercat", stats->cyclic.ethercat_frames, true},
        {"cut_frames", stats->cut, true},
        {"steps_back", stats->steps_back, true},
        {"naks", roce.naks, false},
        {"ce_frames", roce.marked, false},
        {"icrc_unchecked", roce.icrc_unchecked, roce.frames > 0},
        {"fcs_frames", stats->with_fcs, false},
        {"fcs_bad", stats->fcs.damaged + stats->fcs.doubtful, false},
        {"invalid_pauses", stats->invalid_pauses, false},
        {"undecoded_frames", stats->undecoded, false},
        {"roce_unfollowed_frames", stats->queue_pairs.unfollowed.frames, false},
        {"joined_files", stats->files.joined, false},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].always || counts[i].count > 0)
            result_count(result, counts[i].name, counts[i].count);
    const double milliseconds = (double)stats->pauses.watched / MILLISECOND;
    result_metric(result, "captured_ms",
                  (struct estimate){milliseconds, milliseconds, milliseconds});
    if (stats->total > stats->unstamped) {
        describe_timestamp("first_stamp", stats->first_timestamp, result);
        describe_timestamp("last_stamp", stats->last_timestamp, result);
    }
    if (stats->timestamps_from)
        result_fact(result, "stamps_from", "%s", stats->timestamps_from);
    text_append(result->method, sizeof(result->method), "Counted.");
}

int64_t statistics_dropped(const struct capture_statistics *stats)
{
    return min_i64(NEVER, stats->files.dropped + stats->lost_by_tap);
}

/* It is also a warning, so that it is seen whichever result gives the verdict. */
PRINTF_LIKE(3)
static void add_doubt(struct result *result, const char *code, const char *format, ...)
{
    char text[RESULT_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    add_finding(result, VERDICT_INCONCLUSIVE, code, "%s", text);
    warning_add(result, "%s", text);
}

static void judge_damage(const struct capture_statistics *stats, struct result *result)
{
    const struct roce_counts *rest = &stats->queue_pairs.unfollowed;
    if (stats->fcs.damaged > 0)
        add_finding(result, VERDICT_FAIL, "wrong-fcs",
                    "%ld frames were damaged on the wire. Check the cable and the optics.",
                    (long)stats->fcs.damaged);
    else if (stats->fcs.doubtful > 0)
        add_doubt(result, "wrong-fcs",
                  "%ld frames have a wrong FCS, which the capture may have caused. Capture only "
                  "received frames, on a port that keeps their FCS.",
                  (long)stats->fcs.doubtful);
    if (rest->naks + rest->icrc_bad > 0)
        add_finding(result, VERDICT_FAIL, rest->naks > 0 ? "nak" : "wrong-icrc",
                    "Queue pairs with no result of their own have %ld NAKs and %ld wrong ICRCs. "
                    "Split the capture with a filter to see which.",
                    (long)rest->naks, (long)rest->icrc_bad);
}

static void judge_files(const struct capture_statistics *stats, bool stopped, struct result *result)
{
    if (stats->files.damage[0] != '\0')
        add_doubt(result, "not-read-to-end", "%s The results are of the frames before that.",
                  stats->files.damage);
    else if (stopped)
        add_finding(result, VERDICT_INCONCLUSIVE, "not-read-to-end", "It was not read to its end.");
    if (stats->files.dropped > 0)
        add_doubt(result, "capture-loss",
                  "The capturing program says that it lost %ld frames. Capture fewer bytes of "
                  "each, or with a larger buffer.",
                  (long)stats->files.dropped);
    else if (stats->lost_by_tap > 0)
        add_doubt(result, "capture-loss",
                  "The tap or the mirror lost frames. Give it less to copy, or a faster port.");
}

static void judge_limits(const struct capture_statistics *stats, struct result *result)
{
    const struct {
        int64_t frames;
        int most;
        const char *what;
    } limits[] = {
        {stats->queue_pairs.unfollowed.frames, MOST_FOLLOWED_PAIRS, "RoCEv2 flows (queue pairs)"},
        {stats->cyclic.unfollowed_frames, MOST_CYCLIC_STREAMS, "cyclic streams"},
        {stats->adverts.unfollowed_frames, MOST_ADVERTS, "sets of DCBX tables"},
        {stats->pauses.pauser_table.count > 0 && stats->pauses.unfollowed_frames > 0, MOST_PATHS,
         "pairs of addresses"},
        {stats->pauses.unfollowed_pauses, MOST_PAUSERS, "ports that send pauses"},
        {stats->pauses.unfollowed_senders, MOST_PAUSED_SENDERS, "paused senders and priorities"},
        {stats->pauses.senders.overflowed, MOST_SENDERS, "senders around a pause"},
        {stats->too_many_points, MOST_CAPTURE_POINTS, "interfaces and directions"},
    };
    char passed[RESULT_TEXT_BYTES / 2] = "";
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].frames > 0)
            text_append(passed, sizeof(passed), "%s more than %d %s", passed[0] ? ", and" : "",
                        limits[i].most, limits[i].what);
    if (passed[0] != '\0')
        add_doubt(result, "too-many",
                  "There are too many to judge: the capture has%s. The rest are only counted. "
                  "Split it with a filter.",
                  passed);
}

static void judge_frames(const struct capture_statistics *stats, struct result *result)
{
    if (stats->undecoded > 0)
        add_doubt(result, "undecoded-frames",
                  "%ld frames could not be read: their link type, tag or tunnel is unknown, or "
                  "they end inside a header. Capture them whole, as Ethernet.",
                  (long)stats->undecoded);
    if (stats->invalid_pauses > 0)
        add_doubt(result, "invalid-pauses",
                  "%ld pause frames are cut, corrupt, tagged or wrongly addressed, and are taken "
                  "to pause nothing. Check their sender.",
                  (long)stats->invalid_pauses);
    if (stats->unstamped_pauses + stats->cyclic.unstamped_frames > 0 ||
        (stats->unstamped_roce > 0 && stats->pauses.pauser_table.count > 0))
        add_doubt(result, "unstamped-frames",
                  "%ld frames have no timestamp, or an impossible one, so pauses or cycles could "
                  "not be timed. Capture with a timestamp on every frame.",
                  (long)stats->unstamped);
    else if (stats->unstamped > 0)
        result_note(result,
                    "%ld frames have no timestamp, or an impossible one, and are not timed.",
                    (long)stats->unstamped);
    if (stats->steps_back + stats->leaps > 0)
        result_note(result,
                    "Timestamps step back or leap. Records that are merely out of order were "
                    "sorted, and no pause is timed across a step of the clock.");
}

static bool has_result(const struct results *results, const char *name)
{
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->items[i]->name, name) == 0)
            return true;
    return false;
}

static void judge_findings(const struct capture_settings *settings, struct results *results)
{
    const char *lacking = NULL;
    if (results->count == 1)
        lacking = "pause, RoCE, DCBX or cyclic stream";
    else if (settings->max_response > 0 && !has_result(results, RESPONSE_RESULT))
        lacking = "paused sender";
    else if (settings->watchdog_factor > 0 && !has_result(results, CYCLIC_RESULT))
        lacking = "cyclic stream";
    if (lacking)
        add_finding(results->items[0], VERDICT_INCONCLUSIVE, "nothing-to-judge",
                    "It has no %s to judge. Check the port and the filter of the capture.",
                    lacking);
}

void statistics_judge(const struct capture_statistics *stats,
                      const struct analysis_request *request, struct results *results)
{
    struct result *result = results->items[0];
    /* Reading it all earns no pass by itself. */
    if (stats->total == 0)
        result_measured(result, "The capture holds no frame.");
    else
        result_measured(result, "The capture holds %ld frame%s over %s.", (long)stats->total,
                        stats->total == 1 ? "" : "s", time_text(stats->pauses.watched).text);
    judge_damage(stats, result);
    judge_files(stats, *request->stop, result);
    judge_limits(stats, result);
    judge_frames(stats, result);
    judge_findings(&request->settings, results);
}
