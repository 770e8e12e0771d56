#include "pfc_engine/run/device_counters.h"

#include <math.h>
#include <stdlib.h>

#include "pfc_engine/run/run_private.h"

#define PORT_PLACEHOLDER "{port}"
/* Beyond the declared lag, a counter that has not moved in this time never will. */
#define LONGEST_POLL (15 * SECOND)
#define SHORTEST_STEP (20 * MILLISECOND)
#define LONGEST_STEP (250 * MILLISECOND)

enum {
    TIMED_UPDATES = 4,
    MOST_CLEARINGS = 4 /* that may each hide an update which is waited for */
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

const struct counter *counters_find(const struct counters *counters, const char *name, size_t guess)
{
    for (size_t i = 0; i < counters->count; i++)
        if (strcmp(counters->items[(guess + i) % counters->count].name, name) == 0)
            return &counters->items[(guess + i) % counters->count];
    return NULL;
}

picos counters_wait(const struct run *run, picos time, int64_t origin_ms)
{
    const struct device_host *host = run_host(run);
    return host->wait ? (host->wait(host->context, time) - origin_ms) * MILLISECOND : 0;
}

int64_t counters_now_ms(const struct run *run)
{
    return run_host(run)->wait ? run_host(run)->wait(run_host(run)->context, 0) : 0;
}

bool counters_read_all(const struct run *run, struct counters *counters, struct error *error)
{
    *counters = (struct counters){0};
    return run_host(run)->read_counters(run_host(run)->context, counters, error);
}

void counters_forget_reads(struct run *run)
{
    for (enum evidence_counter counter = 0; counter < EVIDENCE_COUNTERS; counter++)
        history_of(run, counter)->was_read = false;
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
    const bool read = counters_read_all(run, &counters, error);
    *reading = (struct reading){.pause_class = pause_class,
                                .clearing = counters.clearing,
                                .is_live = counters.poll_interval == POLLED_ON_REQUEST};
    text_append(priority, sizeof(priority), "%d", pause_class);
    text_append(reading->name, sizeof(reading->name), "%s",
                which == XOFF_COUNTER ? run_host(run)->xoff_counter : run_host(run)->drop_counter);
    fill_in(reading->name, PRIORITY_PLACEHOLDER, priority);
    fill_in(reading->name, PORT_PLACEHOLDER, counters.device_port);
    const struct counter *counter = counters_find(&counters, reading->name, 0);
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
        counters_wait(run, 0, watch->origin_ms) + run_host(run)->counter_lag + LONGEST_POLL;
    for (picos step = 0, began = 0; began < deadline && !engine_halted(run_engine(run));
         step = min_i64(SHORTEST_STEP + 2 * step, LONGEST_STEP)) {
        const struct reading old = watch->reading;
        began = run_host(run)->wait ? counters_wait(run, step, watch->origin_ms) : deadline;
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
    watch->origin_ms = counters_now_ms(run);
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
        (counters_wait(run, 0, watch.origin_ms) - watch.last_unchanged) / (TIMED_UPDATES - 1);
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
