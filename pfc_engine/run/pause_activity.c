#include "pfc_engine/run/pause_activity.h"

#include "pfc_engine/measure/activity.h"
#include "pfc_engine/run/run_private.h"

/* UNSET if there is no counter, or it could not be read. It is read before a test knows that it
 * will go by it, since it need not start from 0. */
static int64_t counted_at_port_a(const struct run *run)
{
    if (engine_abilities(run->engine, run->setup.sender)->pause_counting != COUNTS_ALWAYS)
        return UNSET;
    struct pause_counts counts;
    return port_read_pause_counts(engine_port(run->engine, run->setup.sender),
                                  setup_pause_class(&run->setup), &counts)
               ? (int64_t)(counts.xoff + counts.xon)
               : UNSET;
}

void pause_activity_begin(struct run *run)
{
    run->result_began = engine_now(run->engine);
    run->pauses_counted = counted_at_port_a(run);
    engine_restart_activity(run->engine);
}

/* Of the port that was paused most often. Returns whether it warns. */
static bool describe_busiest(struct run *run, bool provoked, struct result *result)
{
    const picos now = engine_now(run->engine);
    const struct port_traffic *a = engine_traffic(run->engine, run->setup.sender);
    const struct activity *busiest = &a->activity;
    const bool would_show =
        engine_abilities(run->engine, run->setup.sender)->pause_view == PAUSES_AS_FRAMES ||
        a->pauses[setup_pause_class(&run->setup)].xoff > 0;
    for (size_t i = 0; i < run->setup.port_count; i++)
        if (engine_traffic(run->engine, i)->activity.frames > busiest->frames)
            busiest = &engine_traffic(run->engine, i)->activity;
    struct activity seen = *busiest;
    activity_close(&seen, now);
    return (would_show || busiest->frames > 0) && now > run->result_began &&
           activity_describe(&seen, ALL_CLASSES, now - run->result_began, provoked, result);
}

void pause_activity_describe(struct run *run, struct result *result)
{
    const size_t port = run->setup.sender;
    if (result_find_metric(result, "pause_frames"))
        return;
    if (engine_counts_pauses_by_nic(run->engine, port) &&
        engine_abilities(run->engine, port)->pause_counting == COUNTS_ALWAYS) {
        const int64_t counted = counted_at_port_a(run);
        if (counted != UNSET && run->pauses_counted != UNSET)
            result_count(result, "pause_frames", counted - run->pauses_counted);
    } else if (!describe_busiest(run, run->provokes_pauses, result) &&
               run->idle_warning[0] != '\0') {
        result_note(result, "Before anything was sent: %s", run->idle_warning);
    }
}

void pause_activity_note_idle(struct run *run)
{
    struct results scratch = {0};
    struct result *result = results_add(&scratch, "idle");
    if (describe_busiest(run, false, result))
        text_append(run->idle_warning, sizeof(run->idle_warning), "%s",
                    result->notes[result->note_count - 1]);
    results_release(&scratch);
}
