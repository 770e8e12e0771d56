/* Does every IO device outlast the time that a redundant ring takes to switch over, when one of its
 * links is broken and when it is mended? */
#include <stdlib.h>

#include "pfc_engine/measure/estimate.h"
#include "pfc_engine/procedure/industrial/fieldbus.h"
#include "pfc_engine/result/check.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/base/memory.h"

extern const struct procedure switchover_procedure;

struct params {
    const struct job *cyclic; /* the profile's cyclic streams; there may be none */
    picos settle;
    picos wait;
    int64_t max_duplicates;
    int64_t max_reordered;
    int64_t is_seamless;
};

/* clang-format off */
static const struct key keys[] = {
    {"settle", PARAM(settle), TIME(100 * MILLISECOND, 3600 * SECOND), .default_text = "5s",
     .help = "How long the streams must flow after the break, and after the mend. Make it longer "
             "than the ring takes to notice either."},
    {"wait", PARAM(wait), TIME(100 * MILLISECOND, 3600 * SECOND), .default_text = "60s",
     .help = "How long to wait for the streams to flow again. It is at least their longest watchdog time."},
    {"max_duplicates", PARAM(max_duplicates), COUNT(0, 1000000000), .default_text = "0",
     .limit = "max_duplicates",
     .help = "A stream of which more frames arrive twice fails."},
    {"max_reordered", PARAM(max_reordered), COUNT(0, 1000000000), .default_text = "0",
     .limit = "max_reordered",
     .help = "A stream of which more frames arrive after a later one fails."},
    {"seamless", PARAM(is_seamless), CHOICE("false", "true"), .default_text = "false",
     .help = "The ring sends every frame both ways, as HSR does, so a break may lose none. "
             "device.link_state must then show the break."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"outage_ms", "outage", .sense = HIGHER_IS_WORSE, .column = "outage", .varies = true,
     .leads = true},
    {"break_outage_ms", "outage at the break", .sense = HIGHER_IS_WORSE, .varies = true},
    {"mend_outage_ms", "outage at the mend", .sense = HIGHER_IS_WORSE, .varies = true},
    {"probe_outage_ms", "outage of a 1 ms probe", .sense = HIGHER_IS_WORSE, .varies = true},
    {"watchdog_ms", "its watchdog", .sense = NEITHER_IS_WORSE, .column = "watchdog"},
    {"lost_frames", "lost", .sense = NEITHER_IS_WORSE, .column = "lost"},
    {"duplicate_frames", "duplicates", .sense = HIGHER_IS_WORSE, .column = "duplicates"},
    {"reordered_frames", "out of order", .sense = HIGHER_IS_WORSE, .column = "reordered"},
    {"cycles", "cycles", .sense = NOT_COMPARED},
    {0},
};

#define WARM_UP (500 * MILLISECOND)
/* An outage could pass between the frames of slower streams, so a probe then runs beside them. */
#define PROBE_CYCLE MILLISECOND
enum {
    FEWEST_CYCLES = 4, /* in each state of the ring */
    /* In a row, to show that the ring switched over. A bit error can lose one. */
    FEWEST_LOST = 2,
    /* For a profile without cyclic streams: 200 ms, which is MRP's usual limit. */
    USUAL_WATCHDOG_FACTOR = 200
};

struct switchover {
    struct run *run;
    const struct params *params;
    const struct ring_link *link;
    struct fieldbus *bus;
    size_t device_count; /* without the probe, which is the bus's last device if there is one */
    struct cycle_totals *totals;
    struct outage_log *outages;
    picos longest_wait; /* for the streams to flow again */

    /* Of one trial. */
    enum ring_state state;
    picos began[RING_STATES];
    picos changed_at; /* when the work on the link was done; NEVER until then */
    enum link_testimony testimony;
};

static picos watchdog_of(const struct stream_setup *stream)
{
    return stream->watchdog_factor * stream->cycle;
}

static bool state_is_over(const struct switchover *test, picos now)
{
    const struct fieldbus *bus = test->bus;
    const picos fewest = FEWEST_CYCLES * bus->longest_cycle;
    if (test->state == RING_WHOLE)
        return now > test->changed_at + WARM_UP + fewest;
    const picos settle = max_i64(test->params->settle, fewest);
    return now > max_i64(test->changed_at, bus->device_silent_at) + settle ||
           now > test->changed_at + test->longest_wait + settle;
}

/* Takes the ring through its states. A ring that is already losing frames is not broken. */
static bool goes_on(void *context, picos now)
{
    struct switchover *test = context;
    const struct ring_link *link = test->link;
    if (test->changed_at == NEVER) {
        const enum link_work work = link->work(link->context);
        test->changed_at = work == LINK_WORK_DONE ? now : NEVER;
        return work != LINK_WORK_FAILED;
    }
    if (!state_is_over(test, now))
        return true;
    if (test->state == RING_MENDED ||
        (test->state == RING_WHOLE && !fieldbus_all_arrive(test->bus)))
        return false;
    test->began[++test->state] = now;
    test->changed_at = NEVER;
    link->change(link->context);
    return true;
}

static struct outage worst_outage(const struct outage_log *log)
{
    struct outage worst = log->worst[RING_BROKEN];
    span_raise(&worst.silence, log->worst[RING_MENDED].silence);
    worst.length = max_i64(worst.length, log->worst[RING_MENDED].length);
    return worst;
}

/* A watchdog could have tripped unseen while the tester stalled. That matters unless one is known
 * to have tripped. */
static bool stall_hides_verdict(const struct switchover *test)
{
    bool hidden = false;
    for (size_t i = 0; i < test->device_count; i++) {
        const struct stream_setup *stream = test->bus->devices[i].setup;
        const struct span silence = worst_outage(&test->outages[i]).silence;
        if (silence.low > watchdog_of(stream))
            return false;
        hidden |= silence.low + stream->cycle <= watchdog_of(stream) &&
                  silence.high > watchdog_of(stream) && silence.high < NEVER;
    }
    return hidden;
}

static void break_and_mend(void *context)
{
    struct switchover *test = context;
    const struct ring_link *link = test->link;
    struct error error;
    test->state = RING_WHOLE;
    test->changed_at = test->began[RING_BROKEN] = test->began[RING_MENDED] = NEVER;
    for (size_t i = 0; i < test->bus->device_count; i++)
        test->outages[i] =
            (struct outage_log){test->bus->devices[i].setup->cycle, .began = test->began};
    link->open(link->context);
    trial_catch_up(test->run);
    fieldbus_play(test->bus, (struct fieldbus_trial){LONGEST_DURATION, .totals = test->totals,
                                                     test->outages, goes_on, test});
    trial_sound(test->run);
    if (!link->close(link->context, &test->testimony, &error))
        trial_command_failed(test->run, &error);
    trial_catch_up(test->run);
    if (stall_hides_verdict(test))
        trial_void(test->run, VOID_HOST_STALL);
}

/* The path was down for less than the silence, and by at most a cycle at either end. An outage
 * without an end has no figure. */
static void add_outage(struct result *result, const char *name, struct outage outage, picos cycle)
{
    if (outage.silence.high == NEVER)
        return;
    struct estimate estimate = estimate_of_span_ms(
        (struct span){max_i64(0, outage.silence.low - 2 * cycle), outage.silence.high});
    estimate.value = estimate_of_span_ms((struct span){outage.length, outage.length}).value;
    result_metric(result, name, estimate);
}

static void add_figures(const struct switchover *test, size_t index, struct result *result)
{
    const struct outage_log *log = &test->outages[index];
    const struct cycle_totals *totals = &test->totals[index];
    const picos watchdog = watchdog_of(test->bus->devices[index].setup);
    add_outage(result, "outage_ms", worst_outage(log), log->cycle);
    add_outage(result, "break_outage_ms", log->worst[RING_BROKEN], log->cycle);
    if (!log->worst[RING_BROKEN].outlasted_state)
        add_outage(result, "mend_outage_ms", log->worst[RING_MENDED], log->cycle);
    if (test->bus->device_count > test->device_count)
        add_outage(result, "probe_outage_ms", worst_outage(&test->outages[test->device_count]),
                   PROBE_CYCLE);
    result_metric(result, "watchdog_ms", estimate_of_span_ms((struct span){watchdog, watchdog}));
    result_count(result, "lost_frames", totals->sent - totals->received);
    result_count(result, "duplicate_frames", totals->duplicates);
    result_count(result, "reordered_frames", totals->reordered);
    result_count(result, "cycles", totals->cycle_count);
}

static void judge_silence(const struct switchover *test, size_t index, struct result *result)
{
    const struct outage_log *log = &test->outages[index];
    const struct outage *at_break = &log->worst[RING_BROKEN];
    const struct span silence = worst_outage(log).silence;
    const picos watchdog = watchdog_of(test->bus->devices[index].setup);
    if (at_break->outlasted_state && at_break->silence.low > watchdog) {
        result_conclude(result, VERDICT_FAIL, "no-recovery",
                        "No frame of %s arrived for over %s, from the break %s. Check that the "
                        "ring is closed, that it has a manager, and that its other way carries "
                        "this VLAN.",
                        result->subject, time_text_down(at_break->silence.low).text,
                        silence.high == NEVER ? "on, not even after the mend"
                                              : "until the link was mended");
        return;
    }
    char subject[RESULT_TEXT_BYTES / 2] = "";
    char remedy[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject), "The longest silence of %s, when the link was %s,",
                result->subject, at_break->silence.low == silence.low ? "broken" : "mended");
    if (silence.high == NEVER)
        text_append(remedy, sizeof(remedy), "Find why the ring stayed down, or raise `wait`.");
    else
        text_append(remedy, sizeof(remedy),
                    "Make the ring recover sooner, with a faster protocol or profile or fewer "
                    "switches, or give the device a watchdog of at least %ld cycles.",
                    (long)(silence.high / log->cycle + 2));
    result_check(result, &(struct check){.subject = subject,
                                         .bounds = bounds_between(silence.low, silence.high),
                                         .unit = CHECK_TIME,
                                         .limit = AT_MOST(watchdog),
                                         .key = "cycle x watchdog_factor",
                                         .code = "watchdog-tripped",
                                         .remedy = remedy,
                                         .to_settle = remedy,
                                         .too_close_code = "watchdog-at-limit"});
}

static void judge_count(struct result *result, const char *what, int64_t count, struct check check)
{
    char subject[RESULT_TEXT_BYTES / 2] = "";
    text_append(subject, sizeof(subject), "The number of frames of %s that arrived %s",
                result->subject, what);
    check.subject = subject;
    check.bounds = bounds_between(count, count);
    check.unit = CHECK_NUMBER;
    result_check(result, &check);
}

static void judge(const struct switchover *test, size_t index, struct result *result)
{
    const struct cycle_totals *totals = &test->totals[index];
    judge_silence(test, index, result);
    judge_count(result, "twice", totals->duplicates,
                (struct check){.limit = AT_MOST(test->params->max_duplicates),
                               .key = "max_duplicates",
                               .code = "duplicates",
                               .remedy = "The ring forwarded both ways at once. Check that every "
                                         "switch takes part in its protocol."});
    judge_count(result, "after a later one", totals->reordered,
                (struct check){.limit = AT_MOST(test->params->max_reordered),
                               .key = "max_reordered",
                               .code = "reordering",
                               .remedy =
                                   "Old frames were still on the other way round. If the "
                                   "device discards them, as PROFINET does, raise the limit."});
    result_explain_pass(
        result,
        "%s was silent for at most %s while the link was broken and mended, and its watchdog "
        "allows %s.",
        result->subject, time_text_up(worst_outage(&test->outages[index]).silence.high).text,
        time_text(watchdog_of(test->bus->devices[index].setup)).text);
}

static int64_t most_lost_in_a_row(const struct switchover *test, enum ring_state state)
{
    int64_t most = 0;
    for (size_t i = 0; i < test->bus->device_count; i++)
        most = max_i64(most, test->outages[i].worst[state].surely_lost);
    return most;
}

/* A link that went down may have been the one that stands by. */
static bool break_was_seen(const struct switchover *test, struct error *doubt)
{
    const int64_t lost = most_lost_in_a_row(test, RING_BROKEN);
    if (test->testimony == LINK_NEVER_CHANGED)
        return error_set_cause(doubt, "break-not-seen",
                               "device.link_state printed the same before and after the break. "
                               "Check that the link was broken, and that it is of that link");
    if (test->testimony == LINK_NOT_ASKED || test->testimony == LINK_MENDED_BY_USER)
        return lost >= FEWEST_LOST ||
               error_set_cause(doubt, "break-not-seen",
                               "No stream lost two frames in a row, so nothing shows that a link "
                               "was broken. Break one that the streams cross, and not the one that "
                               "stands by. If the ring is that fast, give device.link_state");
    return lost > 0 || test->params->is_seamless ||
           error_set_cause(doubt, "break-not-seen",
                           "The link went down, but no frame was lost, so the streams may not "
                           "cross it. Break one that they cross, or give the test seamless = true "
                           "if the ring sends every frame both ways");
}

/* A ring may take its link back without a loss, and so does one whose link stayed broken. */
static bool mend_was_seen(const struct switchover *test, struct error *doubt)
{
    if (test->testimony == LINK_DID_NOT_COME_BACK)
        return error_set_cause(doubt, "mend-not-seen",
                               "device.link_state did not print the same after the mend as before "
                               "the break. Check that the link is whole again, or raise `settle`");
    return test->testimony != LINK_NOT_ASKED ||
           most_lost_in_a_row(test, RING_MENDED) >= FEWEST_LOST ||
           error_set_cause(doubt, "mend-not-seen",
                           "No outage followed the mend, so the link may still be broken. Give "
                           "device.link_state to show that it came back, or raise `settle` if the "
                           "ring waits before it takes a link back");
}

/* Whether the trial was of a switchover at all. A command's success does not show that. */
static bool was_put_to_test(const struct switchover *test, struct error *doubt)
{
    for (size_t i = 0; i < test->bus->device_count; i++)
        if (test->totals[i].received == 0)
            return error_set_cause(
                doubt, "nothing-arrived",
                "No frame of %s arrived, so no link was broken. Check that the ring forwards its "
                "EtherType, size and tag; if it drops VLAN 0, give the stream a `vlan`",
                test->bus->devices[i].setup->name);
    if (test->state == RING_WHOLE || most_lost_in_a_row(test, RING_WHOLE) > 0)
        return error_set_cause(doubt, "loss-before-break",
                               "Frames were lost while the ring was still whole. Let it settle, "
                               "and find the cause with the cyclic test");
    return break_was_seen(test, doubt) && mend_was_seen(test, doubt);
}

static struct result *add_result(const struct switchover *test, const struct io_device *device)
{
    const struct stream_setup *stream = device->setup;
    struct result *result = results_add(run_results(test->run), switchover_procedure.name);
    stream_name_copy(stream, device->copy, result->subject, sizeof(result->subject));
    result_parameter(result, "frame_size", (double)stream->mix.sizes[0]);
    result_parameter(result, "priority", (double)stream->priority);
    result_parameter(result, "cycle_ns", in_nanoseconds(stream->cycle));
    result_parameter(result, "watchdog_factor", (double)stream->watchdog_factor);
    text_append(result->method, sizeof(result->method),
                "Numbered frames%s while a link is broken and mended. The outage is the longest "
                "run of lost or delayed ones, to a cycle. The watchdog sees the silence between "
                "two frames, which is a cycle longer.",
                stream->reflect ? ", there and back," : "");
    trials_describe(test->run, result);
    return result;
}

/* The device that comes nearest to its watchdog speaks for the rest. */
static void measure(struct switchover *test)
{
    struct error doubt = {0};
    struct result *nearest = NULL;
    double most_used = -1;
    run_progress(test->run, 0, 0, "breaking and mending a link of the ring");
    const bool valid = trials_run(test->run, break_and_mend, test);
    if (!valid)
        trials_explain(test->run, &doubt);
    const bool counts = valid && was_put_to_test(test, &doubt);
    for (size_t i = 0; i < test->device_count; i++) {
        struct result *result = add_result(test, &test->bus->devices[i]);
        if (valid && test->state == RING_MENDED) {
            add_figures(test, i, result);
            judge(test, i, result);
        }
        if (!counts && result->verdict != VERDICT_FAIL)
            result_conclude_from(result, VERDICT_INCONCLUSIVE, &doubt);
        const double used = (double)worst_outage(&test->outages[i]).silence.low /
                            (double)watchdog_of(test->bus->devices[i].setup);
        nearest = used > most_used ? result : nearest;
        most_used = used > most_used ? used : most_used;
    }
    if (nearest)
        nearest->decisive = true;
}

/* `streams` has room for one more than the profile's. The probe goes the way of the first. */
static struct job choose_streams(const struct run *run, const struct job *cyclic,
                                 struct stream_setup *streams)
{
    struct stream_setup usual = fieldbus_usual_stream(run_setup(run));
    struct job job = {.streams = streams, .stream_count = cyclic->stream_count};
    bool needs_probe = true;
    for (size_t i = 0; i < cyclic->stream_count; i++) {
        streams[i] = cyclic->streams[i];
        needs_probe &= streams[i].cycle > PROBE_CYCLE;
    }
    if (cyclic->stream_count == 0) {
        usual.watchdog_factor = USUAL_WATCHDOG_FACTOR;
        streams[job.stream_count++] = usual;
    } else if (needs_probe) {
        struct stream_setup *probe = &streams[job.stream_count++];
        *probe = (struct stream_setup){.name = "the probe",
                                       .kind = KIND_PROFINET,
                                       .from = streams->from,
                                       .to = streams->to,
                                       .copies = 1,
                                       .priority = streams->priority,
                                       .vlan = streams->vlan,
                                       .mix = {{MIN_FRAME_BYTES}, {1}, 1},
                                       .cycle = PROBE_CYCLE,
                                       .frame_id = usual.frame_id,
                                       .reflect = streams->reflect,
                                       .watchdog_factor = 1};
    }
    return job;
}

static void run_switchover(struct run *run, const struct params *params)
{
    static const struct cyclic_params unloaded = {.max_latency = UNSET, .burst_frame_bytes = UNSET};
    struct stream_setup *streams =
        memory_zeroed(params->cyclic->stream_count + 1, sizeof(*streams));
    const struct job job = choose_streams(run, params->cyclic, streams);
    struct fieldbus *bus = fieldbus_open(run, &unloaded, &job);
    struct switchover test = {run,
                              params,
                              &run_host(run)->ring,
                              bus,
                              (size_t)max_i64(1, job_copies(params->cyclic)),
                              memory_zeroed(bus->device_count, sizeof(*test.totals)),
                              memory_zeroed(bus->device_count, sizeof(*test.outages)),
                              .longest_wait = params->wait};
    for (size_t i = 0; i < job.stream_count; i++)
        test.longest_wait = max_i64(test.longest_wait, watchdog_of(&streams[i]));
    background_open(&bus->load, run, &unloaded, 0, streams->to);
    trials_reset(run);
    struct result refusal = {0};
    if (fieldbus_suits_ports(bus, &refusal))
        measure(&test);
    else
        result_conclude(results_add(run_results(run), switchover_procedure.name), refusal.verdict,
                        refusal.code, "%s", refusal.reason);
    fieldbus_close(bus);
    free(test.outages);
    free(test.totals);
    free(streams);
}

static bool resolve(struct params *params, const struct job *cyclic, struct objection *objection)
{
    params->cyclic = cyclic;
    return fieldbus_check_streams(cyclic, objection);
}

const struct procedure switchover_procedure = {
    .name = "switchover",
    .summary = "Check that cyclic streams outlast the breaking and mending of a ring's link.",
    .needs = {.no_pauses = true},
    .suits_plain_switch = true,
    .fills_nothing = true,
    .judges_lost_path = true,
    .keys = keys,
    .resolve = resolve,
    .metrics = metrics,
    .run = run_switchover,
};
