#include "pfc_engine/analyze/responses.h"

#include <string.h>

void responses_init(struct responses *responses, struct span path)
{
    responses->marking_is_sure = true;
    response_reset(&responses->response, path);
}

static void spread_add(struct spread *spread, struct span time)
{
    spread->all = spread->count++ == 0 ? time : span_union(spread->all, time);
    spread->sum += (double)span_middle(time);
}

static void add_by_quanta(struct silences *silences, uint16_t quanta, struct span silence)
{
    struct silences_of_quanta *row = silences->by_quanta;
    const struct silences_of_quanta *end = row + silences->quanta_count;
    while (row < end && row->quanta < quanta)
        row++;
    if (row == end || row->quanta != quanta) {
        if (silences->quanta_count == MOST_QUANTA_VALUES)
            return;
        memmove(row + 1, row, (size_t)(end - row) * sizeof(*row));
        *row = (struct silences_of_quanta){.quanta = quanta};
        silences->quanta_count++;
    }
    spread_add(&row->lengths, silence);
}

static void add_silence(struct silences *silences, const struct pause_event *event,
                        const struct capture_hold *hold)
{
    const bool on_time = event->outcome != OUTCOME_NOT_RESUMED;
    const picos asked = hold->release - hold->begin;
    if (on_time && !silences->on_time)
        *silences = (struct silences){.on_time = true};
    if (on_time != silences->on_time)
        return;
    spread_add(&silences->lengths, event->silence);
    spread_add(&silences->asked, (struct span){asked, asked});
    spread_add(&silences->excess, span_shift(event->silence, -asked));
    if (hold->quanta > 0)
        add_by_quanta(silences, hold->quanta, event->silence);
}

int64_t responses_count(const struct responses *responses)
{
    return responses->outcomes[OUTCOME_STOP] + responses->outcomes[OUTCOME_EARLY];
}

static void moments_add(struct moments *moments, int64_t count, double run_up, double delay)
{
    const double run_up_step = run_up - moments->mean_run_up;
    const double delay_step = delay - moments->mean_delay;
    moments->mean_run_up += run_up_step / (double)count;
    moments->mean_delay += delay_step / (double)count;
    moments->run_ups += run_up_step * (run_up - moments->mean_run_up);
    moments->delays += delay_step * (delay - moments->mean_delay);
    moments->both += run_up_step * (delay - moments->mean_delay);
}

/* It takes two pauses to prove a lateness that one step of the clock could have made. Where the
 * link wasn't full, that is all of it. */
static void add_lateness(struct responses *responses, const struct pause_event *event, bool stopped)
{
    struct span delay = event->stop.loop_delay;
    const picos seen_twice = min_i64(responses->latest, delay.low);
    responses->latest = max_i64(responses->latest, delay.low);
    delay.low = event->full ? max_i64(seen_twice, delay.low - event->possible_step) : seen_twice;
    response_add_to_slowest(&responses->response, delay, stopped);
}

void responses_add(struct responses *responses, const struct pause_event *event,
                   const struct capture_hold *hold)
{
    const enum outcome outcome = event->outcome;
    const bool stopped = outcome == OUTCOME_STOP || outcome == OUTCOME_EARLY;
    if (stopped) {
        const bool same =
            responses_count(responses) == 0 || responses->frame_bytes == event->frame_bytes;
        responses->frame_bytes = same ? event->frame_bytes : 0;
        responses->idle_earlier += event->idle_earlier;
        response_add(&responses->response, &event->stop);
        responses->message_cuts.count += event->mid_message;
        responses->message_cuts.expected += event->mid_message_share;
        responses->message_cuts.variance +=
            event->mid_message_share * (1 - event->mid_message_share);
        moments_add(&responses->moments, responses_count(responses) + 1, (double)event->run_up,
                    (double)event->stop.loop_delay.low);
    }
    responses->outcomes[outcome]++;
    responses->ignored_at_line_rate += outcome == OUTCOME_IGNORED && event->full;
    if (event->timed)
        add_lateness(responses, event, stopped);
    if (event->timed && outcome != OUTCOME_IGNORED && outcome != OUTCOME_TOO_SHORT) {
        const struct count_range bytes = event->stop.in_flight.bytes;
        responses->most_bytes =
            (struct count_range){max_i64(responses->most_bytes.low, bytes.low),
                                 max_i64(responses->most_bytes.high, bytes.high)};
    }
    if (event->has_silence)
        add_silence(&responses->silences, event, hold);
}
