#include "pfc_engine/runner/counter_changes.h"

#include <stdlib.h>

#include "pfc_engine/run/device_counters.h"
#include "traffic/engine/links.h"

/* Between two readings. */
#define SHORTEST_STEP (20 * MILLISECOND)
#define LONGEST_STEP SECOND

enum {
    MOST_READINGS = 12, /* so a lag of 1 s outlasts a poll of 10 s */
    MOST_LISTED_AT_0 = 2048
};

static struct tester_counts count_ours(const struct run *run)
{
    const struct engine *engine = run_engine(run);
    const uint64_t failed_reads = links_failed_counter_reads(engine);
    struct tester_counts counts = {.tx_pause_frames = engine_pauses_sent(engine)};
    for (size_t i = 0; i < run_setup(run)->port_count; i++) {
        counts.tx_frames += engine_traffic(engine, i)->tx_frames;
        counts.rx_frames += engine_traffic(engine, i)->rx_frames;
        struct pause_counts pauses = engine_traffic(engine, i)->pauses[engine_pause_class(engine)];
        if (engine_abilities(engine, i)->pause_counting == COUNTS_ALWAYS)
            port_read_pause_counts(engine_port(engine, i), engine_pause_class(engine), &pauses);
        counts.rx_xoff_frames += (int64_t)pauses.xoff;
    }
    if (links_failed_counter_reads(engine) != failed_reads)
        counts.rx_xoff_frames = UNSET;
    return counts;
}

static bool are_same(const struct counters *a, const struct counters *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].value != b->items[i].value)
            return false;
    return a->count == b->count;
}

/* Counters have settled once their usual poll has passed and two readings agree. If that poll is
 * unknown, they must also differ from `earlier`, those from before the test, which may be NULL.
 * Counters that keep moving are up to date too. */
static bool read_settled(struct run *run, const struct counters *earlier, struct counters *latest,
                         struct error *error)
{
    const int64_t origin = counters_now_ms(run);
    picos step = run_host(run)->counter_lag;
    bool settled = step == 0;
    int changes = 0;
    run_progress(run, 0, 0, "reading the device's counters");
    bool read = counters_read_all(run, latest, error);
    for (int i = 1; i < MOST_READINGS && read && !settled && !engine_halted(run_engine(run)); i++) {
        struct counters previous = *latest;
        const picos waited = counters_wait(run, step, origin);
        read = counters_read_all(run, latest, error);
        const bool was_polled = waited >= latest->poll_interval;
        const bool moved = !are_same(&previous, latest);
        const bool may_be_old = latest->poll_interval == 0 && earlier && are_same(earlier, latest);
        changes += moved;
        settled = was_polled && (moved ? changes > 1 : !may_be_old);
        step =
            min_i64(run_host(run)->counter_lag, moved && was_polled ? SHORTEST_STEP : LONGEST_STEP);
        free(previous.items);
    }
    return read;
}

void counter_changes_begin(struct run *run, struct counters_before *before)
{
    *before = (struct counters_before){0};
    if (!run_host(run)->read_counters)
        return;
    counters_forget_reads(run);
    read_settled(run, NULL, &before->device, &before->error);
    engine_drain(run_engine(run));
    before->tester = count_ours(run);
}

static void add_ours(const struct tester_counts *before, const struct tester_counts *after,
                     struct result *result)
{
    result_counter(result, "tester.tx_frames", (double)before->tx_frames, (double)after->tx_frames);
    result_counter(result, "tester.rx_frames", (double)before->rx_frames, (double)after->rx_frames);
    result_counter(result, "tester.tx_pause_frames", (double)before->tx_pause_frames,
                   (double)after->tx_pause_frames);
    if (before->rx_xoff_frames != UNSET && after->rx_xoff_frames != UNSET)
        result_counter(result, "tester.rx_xoff_frames", (double)before->rx_xoff_frames,
                       (double)after->rx_xoff_frames);
}

/* A whole switch prints thousands of counters that stay at 0, which would swell every result. */
static void add_the_devices(const struct counters *before, const struct counters *after,
                            struct result *result)
{
    bool any_fell = false;
    for (size_t i = 0; i < after->count; i++) {
        const struct counter *now = &after->items[i];
        const struct counter *earlier = counters_find(before, now->name, i);
        char name[sizeof(result->counters->name)] = "";
        if (!earlier || (after->count > MOST_LISTED_AT_0 && earlier->value == 0 && now->value == 0))
            continue;
        text_append(name, sizeof(name), "device.%s", now->name);
        result_counter(result, name, earlier->value, now->value);
        any_fell |= now->value < earlier->value;
    }
    if (before->clearing != after->clearing)
        result_note(result, "The device's counters were cleared during the test, so their changes "
                            "are too low.");
    else if (any_fell)
        result_note(result, "Some of the device's counters fell during the test. If they were "
                            "cleared, their changes are too low.");
}

void counter_changes_end(struct run *run, struct counters_before *before, struct result *result)
{
    struct counters after = {0};
    if (!run_host(run)->read_counters)
        return;
    const struct tester_counts ours = count_ours(run);
    if (before->error.text[0] == '\0' &&
        read_settled(run, &before->device, &after, &before->error)) {
        add_ours(&before->tester, &ours, result);
        add_the_devices(&before->device, &after, result);
    } else {
        result_note(result, "The device's counters were not read. %s.", before->error.text);
    }
    free(before->device.items);
    free(after.items);
}
