#include "tests/support/scenario.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/render/metrics.h"
#include "app/testbed/calibration.h"
#include "app/testbed/dut_commands.h"
#include "pfc_engine/runner/runner.h"
#include "traffic/engine/pause_timers.h"
#include "traffic/frame/pause.h"
#include "traffic/port/port_private.h"

static struct outcome outcome;
static volatile sig_atomic_t stop;

/* Stands between the tester and a model's port, and notes what is sent. */
struct spy {
    struct port port;
    struct port *inner;
    struct clock *clock;
    picos held_since;
    int64_t speed_bps;
    struct pause_timers timers;
    struct count_range failed_reads;
};

/* The model's clock, with a signal that comes on time. */
struct alarm {
    struct clock clock;
    struct clock *inner;
    picos at;
};

static picos alarm_now(struct clock *clock)
{
    return clock_now(((struct alarm *)clock)->inner);
}

static picos alarm_wait_until(struct clock *clock, picos deadline)
{
    const struct alarm *alarm = (struct alarm *)clock;
    const picos watched =
        clock_wait_until(alarm->inner, stop ? deadline : min_i64(deadline, alarm->at));
    if (alarm_now(clock) >= alarm->at)
        stop = SIGINT;
    return watched;
}

static void note_pause(struct spy *spy, const struct frame_template *template)
{
    struct sent *sent = &outcome.sent;
    struct ethernet_frame frame;
    struct pause pause;
    if (!ethernet_parse(template->head, template->head_length, &frame) ||
        !pause_parse(&frame, &pause))
        return;
    const picos now = clock_now(spy->clock);
    if (sent->last_quanta > 0)
        sent->longest_hold = max_i64(sent->longest_hold, now - spy->held_since);
    else
        spy->held_since = now;
    sent->last_quanta = pause_longest_quanta(&pause);
    pause_timers_apply(&spy->timers, &pause, now, spy->speed_bps);
}

static size_t spy_send(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    struct spy *spy = (struct spy *)port;
    const size_t count = port_send(spy->inner, queue, burst);
    const struct frame_run *run = burst->runs;
    outcome.sent.frames += (int64_t)count;
    for (size_t seen = 0; seen < count; seen += run++->count)
        note_pause(spy, run->template);
    return count;
}

static size_t spy_receive(struct port *port, struct port_frame *frames)
{
    return port_receive(((struct spy *)port)->inner, frames);
}

static bool spy_tx_timestamp(struct port *port, picos *timestamp)
{
    return port_tx_timestamp(((struct spy *)port)->inner, timestamp);
}

static bool spy_read_clock(struct port *port, picos *time)
{
    return port_read_clock(((struct spy *)port)->inner, time);
}

static void spy_status(struct port *port, struct port_status *status)
{
    port_status(((struct spy *)port)->inner, status);
}

static uint64_t spy_drops(struct port *port)
{
    return port_drops(((struct spy *)port)->inner);
}

static void spy_identify(struct port *port, struct port_identity *identity)
{
    port_identify(((struct spy *)port)->inner, identity);
}

static bool spy_pause_counts(struct port *port, int priority, struct pause_counts *counts)
{
    const struct spy *spy = (struct spy *)port;
    const int64_t read = ++outcome.counter_reads;
    const bool answered = port_read_pause_counts(spy->inner, priority, counts);
    counts->xoff += EARLIER_PAUSES;
    return answered && (read < spy->failed_reads.low || read > spy->failed_reads.high);
}

static bool spy_obey_pfc(struct port *port, int priority, bool obey)
{
    return port_obey_pfc(((struct spy *)port)->inner, priority, obey);
}

static void interrupt_on_cue(void *context, const char *activity, int64_t done, int64_t total)
{
    const struct scenario *scenario = context;
    if (scenario->interrupt_at && strstr(activity, scenario->interrupt_at) && 2 * done >= total)
        stop = SIGINT;
}

struct profile *scenario_profile(struct scenario scenario)
{
    struct profile *profile = profile_create();
    char path[TEXT_BYTES] = "";
    char settings[2048] = "";
    struct options options = {.only = scenario.only, .seed = scenario.seed};
    text_append(path, sizeof(path), "%s/tests/support/profiles/%s.cfg", getenv("PFCBENCH_SOURCE"),
                scenario.on_presets ? "stock-switch" : "model-switch");
    text_append(settings, sizeof(settings), "%s", scenario.settings ? scenario.settings : "");
    options.operands = (struct operands){(const char *[]){path, NULL}, 1};
    if (scenario.force)
        options.forced.items[options.forced.count++] = scenario.force;
    char *rest = NULL;
    for (char *word = strtok_r(settings, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        options.settings.items[options.settings.count++] = word;
    if (testbed_load_profile(&options, profile, &outcome.error) != 0)
        fail_msg("%s", outcome.error.text);
    return profile;
}

/* For scripts/record-results.sh: the outcome without its prose, as one line for each result. */
static void record(const struct scenario *scenario)
{
    const char *path = getenv("PFCBENCH_RECORD");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    /* Tests run side by side, so each outcome is appended in one write. */
    static char buffer[1 << 20];
    setvbuf(file, buffer, _IOFBF, sizeof(buffer));
    for (size_t i = 0; i < outcome.results.count; i++) {
        const struct result *result = outcome.results.items[i];
        fprintf(file, "%s [%s] seed %lu #%zu %s: %s, %ld frames in %ld ps",
                scenario->only ? scenario->only : "all",
                scenario->settings ? scenario->settings : "", scenario->seed, i, result->name,
                verdict_name(result->verdict), outcome.sent.frames, outcome.duration);
        for (size_t each = 0; each < result->metric_count; each++) {
            const struct metric *metric = &result->metrics[each];
            fprintf(file, " %s=%.9g(%.9g,%.9g)", metric->name, metric->estimate.value,
                    metric->estimate.low, metric->estimate.high);
        }
        for (size_t each = 0; each < result->voided_count; each++)
            fprintf(file, " %s*%ld", result->voided[each].cause, result->voided[each].count);
        fputc('\n', file);
    }
    fclose(file);
}

/* A metric that nobody declares would be missing from the reports, and never be a regression. */
static void assert_metrics_are_declared(const struct results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = results->items[i];
        for (size_t each = 0; each < result->metric_count; each++)
            if (!metric_declared_for(result->name, result->metrics[each].name))
                fail_msg("%s does not declare %s", result->name, result->metrics[each].name);
    }
}

void assert_every_result_has_a_code(const struct results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i]->code[0] == '\0')
            fail_msg("%s has no code: %s", results->items[i]->name, results->items[i]->reason);
}

const struct outcome *scenario_play(struct scenario scenario)
{
    static const struct port_operations spying = {
        spy_send,     spy_receive,      spy_tx_timestamp, spy_read_clock,    spy_status,
        spy_identify, spy_pause_counts, spy_obey_pfc,     .drops = spy_drops};
    struct profile *profile = scenario_profile(scenario);
    struct testbed testbed;
    struct spy spies[MAX_PORTS];
    struct port *ports[MAX_PORTS];
    results_release(&outcome.results);
    outcome = (struct outcome){.sent.last_quanta = -1};
    stop = 0;
    testbed_open_model(profile, &testbed);
    for (size_t i = 0; i < profile->setup.port_count; i++) {
        spies[i] = (struct spy){.port = {&spying, .abilities = *port_abilities(testbed.ports[i])},
                                .inner = testbed.ports[i],
                                .clock = testbed.clock,
                                .speed_bps = profile->setup.ports[i].speed_bps,
                                .failed_reads = scenario.failed_counter_reads};
        ports[i] = testbed.cores.queues[i][0] = &spies[i].port;
    }
    struct alarm alarm = {{alarm_now, alarm_wait_until},
                          testbed.clock,
                          scenario.interrupt_after > 0 ? scenario.interrupt_after : NEVER};
    struct calibration calibration;
    if (calibration_for_run(profile, true, &calibration, &outcome.error) != 0)
        fail_msg("%s", outcome.error.text);
    if (scenario.amend_calibration)
        scenario.amend_calibration(&calibration);
    struct device_host host = device_host_for(profile, &testbed);
    if (scenario.amend_host)
        scenario.amend_host(&host);
    const struct run_request request = {.setup = &profile->setup,
                                        .tests = profile->tests,
                                        .test_count = profile->test_count,
                                        .ports = ports,
                                        .cores = &testbed.cores,
                                        .clock = &alarm.clock,
                                        .stop = &stop,
                                        .progress = {interrupt_on_cue, &scenario},
                                        .calibration =
                                            calibration.port_count > 0 ? &calibration : NULL,
                                        .host = host};
    outcome.status = procedures_run(&request, &outcome.results, outcome.foreign, &outcome.error);
    outcome.duration = clock_now(testbed.clock);
    for (size_t i = 0; i < profile->setup.port_count; i++)
        for (int priority = 0; priority < PRIORITIES; priority++)
            outcome.sent.paused_until =
                max_i64(outcome.sent.paused_until, pause_timers_until(&spies[i].timers, priority));
    record(&scenario);
    assert_metrics_are_declared(&outcome.results);
    assert_every_result_has_a_code(&outcome.results);
    testbed_close(&testbed, NULL);
    profile_destroy(profile);
    return &outcome;
}

const struct result *play(const char *only, const char *settings)
{
    scenario_play((struct scenario){.only = only, .settings = settings});
    assert_int_equal(outcome.status, 0);
    size_t first = 0;
    while (outcome.results.items[first]->verdict != results_headline(&outcome.results)->verdict)
        first++;
    return outcome.results.items[first];
}

static struct results results_of(const struct outcome *played, const char *test)
{
    for (size_t i = 0; i < played->results.count; i++)
        if (strcmp(played->results.items[i]->name, test) == 0)
            return results_group(&played->results, i, BY_TEST);
    fail_msg("no result of %s", test);
    abort();
}

const struct result *result_of(const struct outcome *played, const char *test)
{
    return results_of(played, test).items[0];
}

const struct result *worst_of(const struct outcome *played, const char *test)
{
    const struct results results = results_of(played, test);
    return results_headline(&results);
}

const struct result *result_at(const struct outcome *played, int64_t frame_bytes)
{
    for (size_t i = 0; i < played->results.count; i++)
        if (*result_find_parameter(played->results.items[i], "frame_size") == (double)frame_bytes)
            return played->results.items[i];
    fail_msg("no result at %ld B", (long)frame_bytes);
    abort();
}

struct estimate metric(const struct result *result, const char *name)
{
    const struct estimate *estimate = result_find_metric(result, name);
    if (estimate)
        return *estimate;
    fail_msg("%s has no %s: %s", result->name, name, result->reason);
    abort();
}

int64_t voided(const struct result *result, const char *cause)
{
    for (size_t i = 0; i < result->voided_count; i++)
        if (strcmp(result->voided[i].cause, cause) == 0)
            return result->voided[i].count;
    return 0;
}

static void assert_verdict(const struct result *result, enum verdict verdict)
{
    if (result->verdict != verdict)
        fail_msg("%s: %s, not %s: %s", result->name, verdict_name(result->verdict),
                 verdict_name(verdict), result->reason);
}

void assert_exact(const struct result *result, const char *name, double value)
{
    const struct estimate got = metric(result, name);
    if (got.low != value || got.value != value || got.high != value)
        fail_msg("%s is %g (%g to %g), not exactly %g", name, got.value, got.low, got.high, value);
}

void assert_bounds_hold(const struct result *result, const char *name, double truth)
{
    const struct estimate got = metric(result, name);
    if (truth < got.low || truth > got.high || got.value < got.low || got.value > got.high)
        fail_msg("%s is %g (%g to %g), and the truth is %g", name, got.value, got.low, got.high,
                 truth);
}

bool has_note(const struct result *result, const char *part)
{
    for (size_t i = 0; i < result->note_count; i++)
        if (strstr(result->notes[i], part))
            return true;
    return false;
}

void assert_fact(const struct result *result, const char *name, const char *part)
{
    for (size_t i = 0; i < result->fact_count; i++) {
        if (strcmp(result->facts[i].name, name) == 0) {
            assert_contains(result->facts[i].text, part);
            return;
        }
    }
    fail_msg("%s has no fact %s: %s", result->name, name, result->reason);
}

void assert_near(const struct result *result, const char *name, double truth, double slack)
{
    assert_bounds_hold(result, name, truth);
    assert_between(metric(result, name).value, truth - slack, truth + slack);
}

void assert_code(const struct result *result, enum verdict verdict, const char *code)
{
    assert_verdict(result, verdict);
    assert_string_equal(result->code, code);
}

void assert_reason(const struct result *result, enum verdict verdict, const char *code,
                   const char *part)
{
    assert_code(result, verdict, code);
    assert_contains(result->reason, part);
}

void assert_every_verdict(const struct outcome *played, enum verdict verdict)
{
    assert_true(played->results.count > 0);
    for (size_t i = 0; i < played->results.count; i++)
        assert_verdict(played->results.items[i], verdict);
}

uint64_t number_from_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : otherwise;
}
