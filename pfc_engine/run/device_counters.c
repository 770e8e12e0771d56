#include "pfc_engine/run/device_counters.h"

#include <math.h>
#include <stdlib.h>

#include "pfc_engine/run/run_private.h"

#define PORT_PLACEHOLDER "{port}"
/* Beyond the declared lag, a counter that has not moved in this time never will. */
#define LONGEST_POLL (15 * SECOND)
#define LONGEST_STEP SECOND
#define TIMING_STEP (20 * MILLISECOND)

enum {
    MOST_READINGS = 12, /* so a lag of 1 s outlasts a poll of 10 s */
    TIMED_UPDATES = 4,
    MOST_CLEARINGS = 4, /* that may each hide an update which is waited for */
    MOST_LISTED_AT_0 = 2048
};

/* One counter, at one time. */
struct reading {
    char name[TEXT_BYTES];
    int pause_class;
    int64_t value;
    uint64_t clearing;
    bool is_live; /* the command asks the hardware, and not a copy */
};

enum timing_state {
    NOT_TIMED,
    TIMED,
    STOOD_STILL /* although it had cause to move */
};

struct counter_history {
    struct reading last;
    bool was_read;   /* by a trial of this test */
    bool is_watched; /* for an update, so that a trial's own readings need not wait for one */
    enum timing_state state;
    picos update_time; /* the device updates it at least this often */
    int64_t read_in;   /* the trial of the last reading */
    int64_t fresh_for; /* the trial after one whose closing reading waited for an update */
};

static struct counter_history *history_of(const struct run *run, enum evidence_counter counter)
{
    static const struct finding_kind kind = {
        "counter history", EVIDENCE_COUNTERS * sizeof(struct counter_history), NULL};
    return (struct counter_history *)run_finding(run, &kind) + counter;
}

static struct tester_counts count_ours(const struct run *run)
{
    const struct engine *engine = run_engine(run);
    struct tester_counts counts = {.tx_pause_frames = engine_pauses_sent(engine)};
    for (size_t i = 0; i < run_setup(run)->port_count; i++) {
        counts.tx_frames += engine_traffic(engine, i)->tx_frames;
        counts.rx_frames += engine_traffic(engine, i)->rx_frames;
        counts.rx_xoff_frames += (int64_t)engine_pauses_heard(engine, i).xoff;
    }
    return counts;
}

/* The device lists its counters in the same order each time, so the search starts at `guess`. */
static const struct counter *find(const struct counters *counters, const char *name, size_t guess)
{
    for (size_t i = 0; i < counters->count; i++)
        if (strcmp(counters->items[(guess + i) % counters->count].name, name) == 0)
            return &counters->items[(guess + i) % counters->count];
    return NULL;
}

/* Gives the device's time after the wait. */
static picos wait_for(const struct run *run, picos time, int64_t origin_ms)
{
    const struct device_host *host = run_host(run);
    return host->wait ? (host->wait(host->context, time) - origin_ms) * MILLISECOND : 0;
}

static int64_t milliseconds_now(const struct run *run)
{
    return run_host(run)->wait ? run_host(run)->wait(run_host(run)->context, 0) : 0;
}

static bool read_all(const struct run *run, struct counters *counters, struct error *error)
{
    *counters = (struct counters){0};
    return run_host(run)->read_counters(run_host(run)->context, counters, error);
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
    const int64_t origin = milliseconds_now(run);
    picos step = run_host(run)->counter_lag;
    bool settled = step == 0;
    int changes = 0;
    run_progress(run, 0, 0, "reading the device's counters");
    bool read = read_all(run, latest, error);
    for (int i = 1; i < MOST_READINGS && read && !settled && !engine_halted(run_engine(run)); i++) {
        struct counters previous = *latest;
        const picos waited = wait_for(run, step, origin);
        read = read_all(run, latest, error);
        const bool was_polled = waited >= latest->poll_interval;
        const bool moved = !are_same(&previous, latest);
        const bool may_be_old = latest->poll_interval == 0 && earlier && are_same(earlier, latest);
        changes += moved;
        settled = was_polled && (moved ? changes > 1 : !may_be_old);
        step =
            min_i64(run_host(run)->counter_lag, moved && was_polled ? TIMING_STEP : LONGEST_STEP);
        free(previous.items);
    }
    return read;
}

void counters_begin_test(struct run *run, struct counters_before *before)
{
    *before = (struct counters_before){0};
    if (!run_host(run)->read_counters)
        return;
    for (enum evidence_counter counter = 0; counter < EVIDENCE_COUNTERS; counter++)
        history_of(run, counter)->was_read = false;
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
        const struct counter *earlier = find(before, now->name, i);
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

void counters_end_test(struct run *run, struct counters_before *before, struct result *result)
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

static void fill_in(char name[TEXT_BYTES], const char *placeholder, const char *text)
{
    char *place = strstr(name, placeholder);
    char rest[TEXT_BYTES] = "";
    if (!place || !text)
        return;
    text_append(rest, sizeof(rest), "%s%s", text, place + strlen(placeholder));
    *place = '\0';
    text_append(name, TEXT_BYTES, "%s", rest);
}

/* The one whose name begins most like this. */
static const char *likest_name(const struct counters *counters, const char *name)
{
    const char *likest = "";
    size_t most = 0;
    for (size_t i = 0; i < counters->count; i++) {
        const char *each = counters->items[i].name;
        size_t same = 0;
        while (name[same] != '\0' && name[same] == each[same])
            same++;
        if (i == 0 || same > most) {
            likest = each;
            most = same;
        }
    }
    return likest;
}

static bool read_one(const struct run *run, enum evidence_counter which, int pause_class,
                     struct reading *reading, struct error *error)
{
    struct counters counters;
    char priority[16] = "";
    const bool read = read_all(run, &counters, error);
    *reading = (struct reading){.pause_class = pause_class,
                                .clearing = counters.clearing,
                                .is_live = counters.poll_interval == POLLED_ON_REQUEST};
    text_append(priority, sizeof(priority), "%d", pause_class);
    text_append(reading->name, sizeof(reading->name), "%s",
                which == XOFF_COUNTER ? run_host(run)->xoff_counter : run_host(run)->drop_counter);
    fill_in(reading->name, PRIORITY_PLACEHOLDER, priority);
    fill_in(reading->name, PORT_PLACEHOLDER, counters.device_port);
    const struct counter *counter = find(&counters, reading->name, 0);
    const bool usable = counter && fabs(counter->value) < 0x1p53;
    if (usable)
        reading->value = (int64_t)counter->value;
    else if (read)
        error_set(
            error, 0,
            "device.counters prints no count named \"%.96s\", or N/A for it. Give a name such "
            "as \"%s\": a result's `counters` has them all, with \"device.\" in front",
            reading->name, likest_name(&counters, reading->name));
    free(counters.items);
    return usable;
}

bool counters_need_timing(const struct run *run, enum evidence_counter counter)
{
    const struct counter_history *history = history_of(run, counter);
    return history->is_watched || (run_host(run)->wait && history->state != TIMED);
}

static bool was_cleared(const struct reading *earlier, const struct reading *later)
{
    return later->value < earlier->value || later->clearing != earlier->clearing;
}

/* Times are from `origin_ms`. */
struct update_watch {
    struct run *run;
    enum evidence_counter counter;
    void (*trial)(void *context);
    void *context;
    int64_t origin_ms;
    struct reading reading;
    picos last_unchanged; /* when the last reading began that did not show the first update */
    int updates;
    int clearings;
    bool was_late; /* some reading after a trial did not show it */
};

/* False, with the trials given up, if the command failed. */
static bool watch_read(struct update_watch *watch, int pause_class)
{
    struct error error;
    if (read_one(watch->run, watch->counter, pause_class, &watch->reading, &error))
        return true;
    error.cause = "command-failed";
    trials_give_up(watch->run, &error);
    return false;
}

/* Reads the counter until it rises or never will. False if the command failed. */
static bool await_update(struct update_watch *watch)
{
    struct run *run = watch->run;
    const picos deadline =
        wait_for(run, 0, watch->origin_ms) + run_host(run)->counter_lag + LONGEST_POLL;
    for (picos step = 0, began = 0; began < deadline && !engine_halted(run_engine(run));
         step = min_i64(TIMING_STEP + 2 * step, LONGEST_STEP / 4)) {
        const struct reading old = watch->reading;
        began = run_host(run)->wait ? wait_for(run, step, watch->origin_ms) : deadline;
        if (!watch_read(watch, old.pause_class))
            return false;
        if (was_cleared(&old, &watch->reading)) {
            watch->clearings++;
        } else if (watch->reading.value > old.value) {
            watch->updates++;
            break;
        }
        watch->was_late = true;
        if (watch->updates == 0)
            watch->last_unchanged = began;
    }
    return true;
}

/* Runs the trial and waits for the counter to show it, so many times or until it doesn't. False if
 * the trials were given up. */
static bool provoke_updates(struct update_watch *watch, int wanted, const char *activity)
{
    struct run *run = watch->run;
    struct counter_history *history = history_of(run, watch->counter);
    watch->origin_ms = milliseconds_now(run);
    history->is_watched = true;
    bool valid = watch_read(watch, setup_pause_class(run_setup(run)));
    for (int i = 0; valid && watch->updates < wanted &&
                    i <= watch->updates + min_i64(watch->clearings, MOST_CLEARINGS);
         i++) {
        run_progress(run, watch->updates, wanted, "%s", activity);
        valid = trials_run(run, watch->trial, watch->context) && await_update(watch);
        trial_catch_up(run);
    }
    history->is_watched = false;
    history->last = watch->reading;
    return valid;
}

static void explain_staleness(const struct run *run, const char *name, struct error *error)
{
    error_set(error, 0,
              "The counter \"%.96s\" moves, but once stood still for %s although it had cause to "
              "move. Have the device update it more often, or raise device.counter_lag",
              name, time_text(run_host(run)->counter_lag + LONGEST_POLL).text);
}

/* Each trial follows an update at once, and shows only with the next. So the time that N updates
 * take is at least N - 1 of the device's polls, whenever in a poll the first trial came. That time
 * includes the trials, so it is not held against a live counter that showed each at once. */
bool counters_time_updates(struct run *run, enum evidence_counter counter,
                           void (*trial)(void *context), void *context)
{
    struct counter_history *history = history_of(run, counter);
    struct update_watch watch = {run, counter, trial, .context = context};
    struct error error;
    history->state = NOT_TIMED;
    if (!provoke_updates(&watch, TIMED_UPDATES, "timing the updates of the device's counter"))
        return false;
    const picos poll =
        (wait_for(run, 0, watch.origin_ms) - watch.last_unchanged) / (TIMED_UPDATES - 1);
    const bool is_prompt = watch.reading.is_live && !watch.was_late;
    history->state = watch.updates == TIMED_UPDATES ? TIMED : STOOD_STILL;
    history->update_time = history->state == TIMED && !is_prompt ? poll + poll / 8 : 0;
    /* The search that follows finds for itself that a counter never moves. */
    if (history->state == TIMED || watch.updates == 0)
        return true;
    explain_staleness(run, watch.reading.name, &error);
    error.cause = "command-failed";
    trials_give_up(run, &error);
    return false;
}

bool counters_were_read(const struct run *run, enum evidence_counter counter)
{
    return history_of(run, counter)->was_read;
}

/* If the test read another priority's counter than the trial moves, that one is read again, now
 * that the device is known to have updated them. */
bool counters_prove_alive(struct run *run, enum evidence_counter counter,
                          void (*trial)(void *context), void *context)
{
    const struct reading relied_on = history_of(run, counter)->last;
    struct update_watch watch = {run, counter, trial, .context = context};
    struct error error;
    if (!provoke_updates(&watch, 1, "checking that the device's counter still moves"))
        return false;
    const bool is_other = strcmp(watch.reading.name, relied_on.name) != 0;
    if (watch.updates > 0 && is_other && !watch_read(&watch, relied_on.pause_class))
        return false;
    if (watch.updates > 0 && (!is_other || watch.reading.value <= relied_on.value))
        return true;
    error_set_cause(&error, "counter-stopped",
                    "The device stopped updating the counter \"%.96s\", on which this test rests: "
                    "%s. Keep its polling on, and run the test again",
                    watch.reading.name,
                    watch.updates > 0 ? "it rose only after the test"
                                      : "an overfill after the test did not move it");
    trials_give_up(run, &error);
    return false;
}

/* A trial opens and closes with a reading, and nothing moves the counter between two trials. */
static void await_fresh_count(struct run *run, struct counter_history *history)
{
    const struct device_host *host = run_host(run);
    const bool closes = history->read_in == run->trials_begun;
    const bool is_fresh = !closes && history->fresh_for == run->trials_begun;
    if (history->is_watched || !host->wait)
        return;
    const picos longer = is_fresh ? 0 : max_i64(0, history->update_time - host->counter_lag);
    host->wait(host->context, host->counter_lag + longer);
    run->excused += longer;
    history->read_in = run->trials_begun;
    history->fresh_for = closes ? run->trials_begun + 1 : 0;
}

static int64_t read_in_trial(struct run *run, enum evidence_counter counter, int pause_class)
{
    struct counter_history *history = history_of(run, counter);
    struct reading reading;
    struct error error;
    trial_sound(run);
    await_fresh_count(run, history);
    const bool read = read_one(run, counter, pause_class, &reading, &error);
    const bool is_same = read && strcmp(reading.name, history->last.name) == 0;
    const bool is_late =
        is_same && history->state == STOOD_STILL && reading.value > history->last.value;
    if (is_late)
        explain_staleness(run, reading.name, &error);
    if (!read || is_late)
        trial_command_failed(run, &error);
    else if (is_same && was_cleared(&history->last, &reading))
        trial_void(run, VOID_COUNTER_CLEARED);
    history->last = reading;
    history->was_read = true;
    trial_catch_up(run);
    return reading.value;
}

int64_t counters_read_drops(struct run *run)
{
    return read_in_trial(run, DROP_COUNTER, setup_pause_class(run_setup(run)));
}

int64_t counters_read_xoffs(struct run *run, int pause_class)
{
    return read_in_trial(run, XOFF_COUNTER, pause_class);
}

void counters_stall_receiver(struct run *run, bool stalled)
{
    struct error error;
    trial_sound(run);
    if (!run_host(run)->stall(run_host(run)->context, stalled, &error))
        trial_command_failed(run, &error);
    trial_catch_up(run);
}
