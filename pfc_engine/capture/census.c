#include "pfc_engine/capture/census.h"

#include "pfc_engine/warning.h"

static void describe_counts(const struct census *census, struct result *result)
{
    const struct roce_counts *roce = &census->queue_pairs.total;
    const struct {
        const char *name;
        int64_t count;
        bool always;
    } counts[] = {
        {"total", census->total, true},
        {"total_bytes", census->bytes, true},
        {"pfc", census->pfc, true},
        {"pause", census->pause, true},
        {"roce", roce->frames, true},
        {"cnp", roce->cnps, true},
        {"icrc_bad", roce->icrc_bad, true},
        {"lldp", census->lldp, true},
        {"profinet_cyclic", census->cyclic.profinet_frames, true},
        {"ethercat", census->cyclic.ethercat_frames, true},
        {"cut_frames", census->cut, true},
        {"steps_back", census->steps_back, true},
        {"naks", roce->naks, false},
        {"ce_frames", roce->marked, false},
        {"icrc_unchecked", roce->icrc_unchecked, roce->frames > 0},
        {"fcs_frames", census->with_fcs, false},
        {"fcs_bad", census->corrupt, false},
        {"invalid_pauses", census->invalid_pauses, false},
        {"undecoded_frames", census->undecoded, false},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].always || counts[i].count > 0)
            result_count(result, counts[i].name, counts[i].count);
    const double milliseconds = (double)census->pauses.watched / MILLISECOND;
    result_metric(result, "captured_ms",
                  (struct estimate){milliseconds, milliseconds, milliseconds});
}

static void describe_stamp(const char *name, struct capture_time time, struct result *result)
{
    result_fact(result, name, "%ld.%09ld", (long)time.seconds, (long)(time.fraction / NANOSECOND));
}

static void warn_of_files(const struct analysis_request *request, struct result *result)
{
    char damage[RESULT_TEXT_BYTES] = "";
    int64_t dropped = 0;
    for (size_t i = 0; i < request->file_count; i++) {
        const struct capture_notes *notes = capture_reader_notes(request->files[i].reader);
        const char *name = request->files[i].name;
        dropped = min_i64(NEVER, dropped + notes->dropped);
        /* A long path keeps its end. */
        if (notes->damage[0] != '\0')
            text_append(damage, sizeof(damage), " %s %s.",
                        name + max_i64(0, (int64_t)strlen(name) - RESULT_TEXT_BYTES / 4),
                        notes->damage);
    }
    if (damage[0] != '\0')
        warning_add(result, "%s The results are of the frames before that.", damage + 1);
    if (dropped > 0)
        warning_add(result, "The capturing program says that it lost %ld frames.", (long)dropped);
}

static void warn_of_limits(const struct census *census, struct result *result)
{
    const struct {
        int64_t frames;
        int most;
        const char *what;
    } limits[] = {
        {census->queue_pairs.unfollowed_frames, MOST_FOLLOWED_PAIRS, "RoCEv2 flows (queue pairs)"},
        {census->cyclic.unfollowed_frames, MOST_CYCLIC_STREAMS, "cyclic streams"},
        {census->adverts.unfollowed_frames, MOST_ADVERTS, "sets of DCBX tables"},
        {census->pauses.pauser_table.count > 0 && census->pauses.unfollowed_frames > 0, MOST_PATHS,
         "pairs of addresses"},
        {census->pauses.unfollowed_pauses, MOST_PAUSERS, "stations that pause"},
        {census->pauses.unfollowed_senders, MOST_STOPS, "paused senders and priorities"},
        {census->pauses.senders.overflowed, MOST_SENDERS, "senders around a pause"},
        {census->crowded, MOST_CHANNELS, "interfaces and directions"},
    };
    char passed[RESULT_TEXT_BYTES / 2] = "";
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].frames > 0)
            text_append(passed, sizeof(passed), "%s more than %d %s", passed[0] ? ", and" : "",
                        limits[i].most, limits[i].what);
    if (passed[0] != '\0')
        warning_add(result,
                    "The capture has%s, which is the limit. The rest are in these "
                    "counts, but have no result of their own.",
                    passed);
    if (census->queue_pairs.unfollowed_frames > 0)
        result_count(result, "roce_unfollowed_frames", census->queue_pairs.unfollowed_frames);
}

static void warn_of_frames(const struct census *census, struct result *result)
{
    if (census->undecoded > 0)
        warning_add(result,
                    "%ld frames are only in the total: their link type is "
                    "unknown, or they end inside its header.",
                    (long)census->undecoded);
    if (census->invalid_pauses > 0)
        warning_add(result,
                    "%ld pause frames are cut, corrupt, tagged or wrongly "
                    "addressed. They are counted, and taken to pause nothing.",
                    (long)census->invalid_pauses);
    if (census->queue_pairs.total.icrc_bad > 0)
        warning_add(result, "%ld RoCEv2 frames have a wrong ICRC.",
                    (long)census->queue_pairs.total.icrc_bad);
    if (census->unstamped > 0)
        result_note(result, "%ld frames have no stamp, or an impossible one, and are only counted.",
                    (long)census->unstamped);
    if (census->steps_back + census->leaps > 0)
        result_note(result, "Stamps step back or leap. Records that are merely out of order were "
                            "sorted, and no pause is timed across a step of the clock.");
}

void census_describe(const struct census *census, const struct analysis_request *request,
                     struct result *result)
{
    describe_counts(census, result);
    if (census->total > census->unstamped) {
        describe_stamp("first_stamp", census->first_stamp, result);
        describe_stamp("last_stamp", census->last_stamp, result);
    }
    warn_of_files(request, result);
    warn_of_limits(census, result);
    warn_of_frames(census, result);
    text_append(result->method, sizeof(result->method), "Counted.");
    if (census->total == 0)
        result_judge(result, VERDICT_INCONCLUSIVE, "The capture holds no frame.");
    else
        result_judge(result, VERDICT_PASS, "The capture holds %ld frame%s over %s.",
                     (long)census->total, census->total == 1 ? "" : "s",
                     time_text(census->pauses.watched).text);
}

static bool has_result(const struct results *results, const char *name)
{
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->items[i]->name, name) == 0)
            return true;
    return false;
}

static bool was_read_whole(const struct analysis_request *request)
{
    for (size_t i = 0; i < request->file_count; i++)
        if (capture_reader_notes(request->files[i].reader)->damage[0] != '\0')
            return false;
    return !*request->stop;
}

void census_check_judged(const struct census *census, const struct analysis_request *request,
                         struct results *results)
{
    const struct capture_settings *settings = &request->settings;
    const struct pauses *pauses = &census->pauses;
    const struct {
        bool has_limit;
        bool overflowed;
        const char *result;
        const char *what;
    } limits[] = {
        {settings->max_response > 0,
         pauses->unfollowed_frames + pauses->unfollowed_pauses > 0 || pauses->unfollowed_senders ||
             pauses->senders.overflowed,
         RESPONSE_RESULT, "paused sender"},
        {settings->watchdog_factor > 0, census->cyclic.unfollowed_frames > 0, CYCLIC_RESULT,
         "cyclic stream"},
    };
    for (size_t i = 0; i < COUNT_OF(limits) && census->total > 0; i++) {
        if (limits[i].has_limit && !has_result(results, limits[i].result))
            result_judge(results->items[0], VERDICT_INCONCLUSIVE,
                         "A limit was given, but the capture has no %s to judge by it.",
                         limits[i].what);
        else if (limits[i].has_limit && limits[i].overflowed)
            result_judge(results->items[0], VERDICT_INCONCLUSIVE,
                         "Not every %s was judged: there are too many. Filter the capture.",
                         limits[i].what);
        else if (limits[i].has_limit && !was_read_whole(request))
            result_judge(
                results->items[0], VERDICT_INCONCLUSIVE,
                "The capture was not read to its end, so the limit was tried on only a part.");
    }
}
