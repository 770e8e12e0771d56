#include "pfc_engine/procedure/industrial/depth_search.h"

#include <math.h>

#define FIRST_BURST_BYTES (32 * KIB)
/* A burst this long that leaves no queue behind it shows that none will form. */
#define TELLING_BURST_BYTES (4 * MIB)
/* Well inside half the range of the sequence number, even three times over. */
#define MOST_BURST_FRAMES (INT64_C(1) << 21)
/* A device that passes more of a long burst than this has lost frames for another reason. */
#define MOST_PASSED_SHARE 0.995
enum {
    GROWTH = 4,
    OVERLOAD_FACTOR = 3,
    /* Of the depth: what may drain in the senders' gaps, and the search's step without a wire. */
    IDLE_ONE_IN = 50,
    STEP_ONE_IN = 100,
};

static double frames_drained_in(const struct depth_search *search, picos time)
{
    return search->passed * (double)search->burst.flow_count * (double)time /
           (double)search->burst.slot;
}

static bool send_burst(struct depth_search *search, int64_t frames)
{
    const double spare = fmax(0.5, (double)search->longest * (1 - search->passed) / IDLE_ONE_IN);
    search->burst.frames = frames;
    search->burst.idle_allowed = (picos)fmin(
        (double)SECOND, spare * (double)SECOND / fmax(1e-9, frames_drained_in(search, SECOND)));
    if (!microburst_send(&search->burst))
        return false;
    search->idle = max_i64(search->idle, search->burst.idle);
    return true;
}

static void explain_no_loss(const struct depth_search *search, bool queued, struct result *result)
{
    const struct microburst *burst = &search->burst;
    if (queued)
        result_conclude(result, VERDICT_INCONCLUSIVE, "buffer-not-filled",
                        "A burst of %ld frames of %ld B built a queue and lost nothing. %s.",
                        (long)burst->frames, (long)search->frame_bytes,
                        burst->frames < MOST_BURST_FRAMES ? "Raise max_buffer"
                                                          : "Use larger frame_sizes");
    else
        result_tester_lacks(
            result, "overload",
            "The device passed a burst of %ld frames of %ld B as fast as it came, so no "
            "queue formed. %s.",
            (long)burst->frames, (long)search->frame_bytes,
            search->senders_are_given
                ? "Raise `senders`, or make port b slower"
                : "Add a third port to `ports`, or make port a faster than port b");
}

/* Grows the burst until it loses frames. Gaps matter only if it may be the last. */
static bool find_overflow(struct depth_search *search, struct result *result)
{
    struct microburst *burst = &search->burst;
    const int64_t most =
        min_i64(MOST_BURST_FRAMES, search->max_buffer_bytes / search->frame_bytes + 1);
    for (burst->frames = min_i64(most, FIRST_BURST_BYTES / search->frame_bytes);;
         burst->frames = min_i64(most, GROWTH * burst->frames)) {
        const picos length = burst->frames * burst->slot / (int64_t)burst->flow_count;
        const bool telling =
            burst->frames == most || burst->frames * search->frame_bytes >= TELLING_BURST_BYTES;
        burst->idle_allowed = telling ? length / STEP_ONE_IN : NEVER;
        if (!microburst_send(burst))
            return false;
        if (burst->received < burst->frames)
            break;
        const bool queued =
            (double)(burst->drain_time - run_transit(burst->run, search->frame_bytes)) >
            (1 - MOST_PASSED_SHARE) * (double)length;
        if (burst->frames == most || (telling && !queued)) {
            explain_no_loss(search, queued, result);
            return false;
        }
    }
    search->longest = max_i64(1, burst->before_loss);
    search->passed = fmin(MOST_PASSED_SHARE, (double)(burst->received - burst->before_loss) /
                                                 (double)(burst->frames - burst->before_loss));
    return true;
}

/* Steps away from the guess, further each time, until the answer is bracketed; then bisects. */
static bool find_longest(struct depth_search *search, int64_t guess, int64_t lossy,
                         struct count_range *longest)
{
    const int64_t resolution = search->has_wire ? 1 : max_i64(1, guess / STEP_ONE_IN);
    int64_t lossless = 0;
    int64_t frames = guess - resolution / 2;
    for (int64_t step = resolution; lossy - lossless > resolution; step *= 2) {
        if (frames <= lossless || frames >= lossy)
            frames = lossless + (lossy - lossless) / 2;
        if (!send_burst(search, frames))
            return false;
        const bool lost = search->burst.received < frames;
        *(lost ? &lossy : &lossless) = frames;
        step = min_i64(step, MOST_BURST_FRAMES);
        frames += lost ? -step : step;
    }
    *longest = (struct count_range){lossless, lossy - 1};
    return true;
}

/* The least share of the last burst that would have drained during it, had it come at line rate. */
static double least_passed_at_line_rate(const struct microburst *burst)
{
    const picos draining = burst->total_time - run_preflight(burst->run)->loop.low;
    return (double)(burst->received - 1) * (double)burst->slot /
           ((double)burst->flow_count * (double)max_i64(1, draining));
}

static void add_repeat(struct depth_search *search, struct count_range longest, int64_t beyond,
                       double ideal_passed)
{
    const double kept = 1 - search->passed;
    const double middle = (double)(longest.low + longest.high) / 2;
    /* Whole frames, in the burst and in the count of the drain; and the senders' gaps. */
    const double counting = 1 + middle * (double)search->burst.flow_count / (double)beyond;
    const double doubt = counting + frames_drained_in(search, search->idle);
    search->repeats++;
    search->longest = max_i64(1, longest.low);
    search->bursts.low = min_i64(search->bursts.low, longest.low);
    search->bursts.high = max_i64(search->bursts.high, longest.high);
    search->burst_sum += middle;
    search->depth_sum += middle * kept;
    search->depth_squares += middle * kept * middle * kept;
    search->least_depth = fmin(search->least_depth, (double)longest.low * kept - doubt);
    search->most_depth = fmax(search->most_depth, (double)longest.high * kept + doubt);
    search->passed_sum += search->passed;
    /* Late or slow senders let more drain, which makes a burst seem longer than it may be. */
    const double late = frames_drained_in(search, search->idle);
    search->burst_squares += middle * middle;
    search->least_ideal_burst =
        fmin(search->least_ideal_burst,
             ((double)longest.low * kept - late) / (1 - fmin(search->passed, ideal_passed)));
    search->most_ideal_burst = fmax(search->most_ideal_burst, (double)longest.high + late / kept);
    search->least_passed = fmin(search->least_passed, search->passed - 1 / (double)beyond);
    search->most_passed = fmax(search->most_passed, search->passed + 1 / (double)beyond);
}

/* A burst far over the limit shows where the first loss falls, and what share then gets through. */
static bool repeat_once(struct depth_search *search, struct result *result)
{
    const struct microburst *burst = &search->burst;
    /* A virtual port's host is the likelier to stall, the longer the burst. */
    const int64_t factor = OVERLOAD_FACTOR - !search->has_wire;
    int64_t frames = 0;
    search->idle = 0;
    do {
        frames = min_i64(OVERLOAD_FACTOR * MOST_BURST_FRAMES,
                         max_i64(2 * frames, factor * search->longest + PORT_BURST));
        if (!send_burst(search, frames))
            return false;
    } while (burst->received == frames && frames < search->longest * GROWTH * OVERLOAD_FACTOR &&
             frames < OVERLOAD_FACTOR * MOST_BURST_FRAMES);
    const int64_t received = burst->received;
    const double ideal_passed = least_passed_at_line_rate(burst);
    struct count_range longest = {frames, frames};
    if (received < frames && !find_longest(search, burst->before_loss, frames, &longest))
        return false;
    const int64_t middle = (longest.low + longest.high) / 2;
    search->passed =
        received < frames ? fmax(0, (double)(received - middle) / (double)(frames - middle)) : 1;
    if (search->passed > MOST_PASSED_SHARE) {
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "random-loss",
            "The device loses a frame of %ld B now and then, and not as a full queue would. Check "
            "its error counters and the cables, or send from a faster port.",
            (long)search->frame_bytes);
        return false;
    }
    add_repeat(search, longest, frames - middle, ideal_passed);
    return true;
}

bool depth_search_run(struct depth_search *search, int64_t repeats, struct result *result)
{
    struct run *run = search->burst.run;
    search->has_wire = engine_abilities(run_engine(run), run_setup(run)->sender)->has_wire;
    search->bursts.low = INT64_MAX;
    search->least_depth = search->least_ideal_burst = INFINITY;
    search->least_passed = 1;
    run_progress(run, 0, repeats, "%ld B: overflowing the queue", (long)search->frame_bytes);
    if (!find_overflow(search, result))
        return false;
    while (search->repeats < repeats) {
        run_progress(run, search->repeats, repeats, "%ld B: finding the longest burst",
                     (long)search->frame_bytes);
        if (!repeat_once(search, result))
            return false;
    }
    return true;
}
