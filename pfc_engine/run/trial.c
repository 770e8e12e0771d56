#include <string.h>

#include "pfc_engine/measure/activity.h"
#include "pfc_engine/run/run_private.h"

/* Ends a hopeless series long before the time budget would, on a link where trials are short. */
enum {
    MOST_VOIDED_IN_A_ROW = 50,
    MOST_BLOCKED = 3,
    MOST_WATCHDOGS = 3,
    REUSE_ONE_IN = 10
};
#define LONGEST_REUSE (20 * MICROSECOND)
#define LINK_RETRY_TIME (100 * MILLISECOND)

static const struct {
    const char *name;
    const char *what;
    const char *remedy;
} causes[VOID_CAUSES] = {
    [VOID_NOTHING_ARRIVED] = {"nothing-arrived", "the device did not forward the frames sent to it",
                              "Check the device's MTU, and that its PFC watchdog is off or is "
                              "declared as device.watchdog"},
    [VOID_LEAK] = {"leak", "the device sent frames while it was paused",
                   "Run pause-response, and check that the device's PFC watchdog is off or is "
                   "declared as device.watchdog"},
    [VOID_STALL_LAPSED] = {"stall-lapsed", "the NIC took a WRITE while it was stalled",
                           "Make device.stall last until device.unstall"},
    [VOID_UNEXPECTED_LOSS] = {"unexpected-loss",
                              "the device lost frames that it should have had room for",
                              "Check its drop and error counters, WRED and its PFC watchdog"},
    [VOID_STRAY_FRAMES] = {"stray-frames",
                           "frames arrived twice, or were left over from an earlier trial",
                           "Check for a loop, a mirror port or a second tester"},
    [VOID_UNSTEADY_OUTPUT] = {"unsteady-output",
                              "the device's output did not run back to back up to the pause",
                              "Check link.speed, and remove any shaper from its port. A NIC must "
                              "be sending at line rate"},
    [VOID_NO_XOFF] = {"no-xoff", "the device did not send XOFF where it had before",
                      "Check that nothing else uses its buffer"},
    [VOID_TOO_FAST] = {"too-fast", "frames were missing from the middle of a queue",
                       "A lower rate did not help, so check the error counters of both links"},
    [VOID_WATCHDOG] = {"watchdog",
                       "after a pause the device dropped its queue or no longer obeyed, as it does "
                       "when a PFC watchdog has fired",
                       "Turn its watchdog off for this test, or declare it as device.watchdog"},
    [VOID_NO_TIMESTAMP] = {"no-stamp", "the tester's NIC gave no timestamp",
                           "Check that nothing else uses its PTP clock"},
    [VOID_RATE_NOT_REACHED] =
        {"rate-not-reached", "the tester could not keep the link full",
         "Raise traffic.rate if it is below 100%. Otherwise give the tester an "
         "isolated core with `cores`, or use larger frames"},
    [VOID_HOST_STALL] = {"host-stall", "the tester's core stalled during a timed step",
                         "Give it an idle, isolated core with `cores`"},
    [VOID_PORT_BLOCKED] = {"port-blocked", "the tester's NIC stopped taking frames",
                           "It probably obeys the device's pauses: turn PFC off on it"},
    [VOID_HOLD_LAPSED] = {"hold-lapsed", "the tester did not refresh its pause in time",
                          "Give it an idle, isolated core with `cores`. A larger link.mtu also "
                          "helps, unless `hold` is \"plain\""},
    [VOID_FOREIGN_FRAMES] = {"foreign-frames", "another sender's frames were in the lossless queue",
                             "Isolate the device, or pass --force with the port that hears them"},
    [VOID_COUNTER_CLEARED] = {"counter-cleared", "the device's counter was cleared, or fell",
                              "Let nothing clear its counters during a run, not even "
                              "device.counters"},
    [VOID_COUNTER_UNREAD] = {"counter-unread",
                             "the pause counter of the tester's NIC could not be read",
                             "Look in the kernel's log for a fault of its driver or firmware"},
    [VOID_CLOCK_STEP] = {"clock-step", "a NIC's clock was set, or its timestamps wrapped",
                         "Stop any PTP daemon on the tester's NICs"},
    [VOID_LATE_READS] = {"late-reads", "the NIC may have run out of the tester's READs",
                         "Give the tester an idle, isolated core with `cores`, or set "
                         "device.stream to \"write\""},
    [VOID_TESTER_DROPS] = {"tester-drops", "the tester's own ports dropped frames, or may have",
                           "Use larger frames or an isolated core, and check the cables"},
    [VOID_LINK_FLAP] = {"link-flap", "a link went down",
                        "Check the cables, the modules and the FEC mode"},
    [VOID_LINK_SPEED] = {"link-speed", "a link came back at another speed",
                         "Check its cable and modules, and fix the speed at both ends"},
    [VOID_HOLD_TOO_LONG] =
        {"hold-too-long",
         "filling the buffer needs a pause beyond the safe limit (45% of "
         "device.watchdog, or 30 s)",
         "Lengthen or turn off the device's PFC watchdog and change device.watchdog to match, "
         "or raise traffic.rate"},
    [VOID_COMMAND_FAILED] = {"command-failed", "a command for the device failed", ""},
    [VOID_HALTED] = {"halted", "the run was stopped", ""},
};
_Static_assert((int)VOID_CAUSES <= (int)RESULT_VOID_CAUSES, "a result must hold every cause");

const struct trials *run_trials(const struct run *run)
{
    return &run->trials;
}

void trials_reset(struct run *run)
{
    run->trials = (struct trials){0};
    run->answers = (struct port_answers){0};
}

void trial_void(struct run *run, enum void_cause cause)
{
    if (run->trials.cause == VOID_NONE || (cause >= VOID_HOLD_LAPSED && cause > run->trials.cause))
        run->trials.cause = cause;
}

void trial_command_failed(struct run *run, const struct error *error)
{
    error_set_cause(&run->command_error, causes[VOID_COMMAND_FAILED].name, "%s", error->text);
    trial_void(run, VOID_COMMAND_FAILED);
}

void trials_give_up(struct run *run, const struct error *error)
{
    run->command_error = *error;
    run->trials.gave_up_on = engine_halted(run->engine) ? VOID_HALTED : VOID_COMMAND_FAILED;
}

void trial_forgive(struct run *run, enum void_cause cause)
{
    if (run->trials.cause == cause)
        run->trials.cause = VOID_NONE;
}

void trial_count_leak(struct run *run, int64_t frames, bool ignored)
{
    run->trials.leaked_frames += frames;
    run->trials.ignored_holds += ignored;
}

bool trial_alive(struct run *run)
{
    const struct engine *engine = run->engine;
    if (hold_lapsed(engine_hold(engine), engine_now(engine)))
        trial_void(run, VOID_HOLD_LAPSED);
    if (engine_hold_was_cut_short(engine))
        trial_void(run, VOID_HOLD_TOO_LONG);
    if (engine_halted(engine))
        trial_void(run, VOID_HALTED);
    return run->trials.cause == VOID_NONE;
}

/* A port that was forced is known to hear others. */
static int64_t intruding_frames(const struct engine *engine)
{
    int64_t frames = 0;
    for (size_t i = 0; i < engine_config(engine)->port_count; i++)
        frames += engine_config(engine)->ports[i].forced
                      ? 0
                      : engine_traffic(engine, i)->intruding_frames;
    return frames;
}

static void check_links(struct run *run)
{
    const struct links_state links = run->answers.links;
    if (!links.right_speed)
        trial_void(run, VOID_LINK_SPEED);
    if (!links.up || links.changes != run->answers.link_changes)
        trial_void(run, VOID_LINK_FLAP);
}

/* A NIC under test sends on while a slow call keeps us from its frames, so each such call begins
 * with an empty ring. What is taken out of it counts for nothing. */
static uint64_t read_drops(struct engine *engine)
{
    if (engine_config(engine)->dut_is_nic)
        engine_drain_unheard(engine);
    return links_drops(engine);
}

static int64_t late_reads(const struct run *run)
{
    const struct endpoint *endpoint = engine_endpoint(run->engine, run->setup.receiver);
    return endpoint ? endpoint_counters(endpoint)->late_reads : 0;
}

/* A NIC that has no READ left to answer is as silent as one that is paused. */
static void check_reads(struct run *run)
{
    if (late_reads(run) != run->answers.late_reads)
        trial_void(run, VOID_LATE_READS);
}

void trial_check_drops(struct run *run)
{
    if (read_drops(run->engine) != run->answers.drops)
        trial_void(run, VOID_TESTER_DROPS);
    check_reads(run);
}

/* Slow ports are not asked again when they have only just answered. */
static bool just_asked(const struct run *run)
{
    return engine_now(run->engine) < run->answers.last_until;
}

/* The drops come first, since asking about a link may itself take long enough to cause some. */
static void ask_ports(struct run *run)
{
    struct engine *engine = run->engine;
    const uint64_t drops = read_drops(engine);
    if (drops != run->answers.drops)
        trial_void(run, VOID_TESTER_DROPS);
    check_reads(run);
    const picos asked = engine_now(engine);
    const uint64_t mac_drops = run->answers.links.mac_drops;
    run->answers.links = links_read(engine);
    const picos took = engine_now(engine) - asked;
    if (run->answers.links.mac_drops != mac_drops)
        trial_void(run, VOID_TESTER_DROPS);
    run->answers.drops = engine_config(engine)->dut_is_nic ? read_drops(engine) : drops;
    run->answers.late_reads = late_reads(run);
    run->answers.last_until = engine_now(engine) + min_i64(LONGEST_REUSE, took / REUSE_ONE_IN);
}

bool trial_sound(struct run *run)
{
    struct engine *engine = run->engine;
    if (!just_asked(run))
        ask_ports(run);
    check_reads(run);
    check_links(run);
    if (!engine_clocks_kept_time(engine))
        trial_void(run, VOID_CLOCK_STEP);
    if (intruding_frames(engine) != run->answers.intruding_frames)
        trial_void(run, VOID_FOREIGN_FRAMES);
    if (links_failed_counter_reads(engine) != run->answers.failed_counter_reads)
        trial_void(run, VOID_COUNTER_UNREAD);
    return trial_alive(run);
}

void trial_catch_up(struct run *run)
{
    engine_drain(run->engine);
    run->answers.drops = links_drops(run->engine);
    engine_drain(run->engine);
    run->answers.late_reads = late_reads(run);
}

static void begin_trial(struct run *run)
{
    struct engine *engine = run->engine;
    if (!just_asked(run)) {
        run->answers.links = links_read(engine);
        run->answers.drops = read_drops(engine);
    }
    run->answers.last_until = 0;
    run->answers.late_reads = late_reads(run);
    run->trials.cause = VOID_NONE;
    run->trials_begun++;
    run->excused = 0;
    run->answers.link_changes = run->answers.links.changes;
    run->answers.intruding_frames = intruding_frames(engine);
    run->answers.failed_counter_reads = links_failed_counter_reads(engine);
    engine_clear_hold_record(engine);
    engine_watch_clocks(engine);
    check_links(run);
    if (!run->answers.links.up)
        engine_wait(engine, LINK_RETRY_TIME);
}

static bool run_once(struct run *run, void (*body)(void *context), void *context)
{
    struct engine *engine = run->engine;
    begin_trial(run);
    if (trial_alive(run))
        body(context);
    if (engine_hold(engine)->active)
        engine_xon(engine);
    engine_restore_hold(engine);
    engine_stop_listening(engine, RECEIVE_ALL);
    hold_record_merge(&run->trials.holds, &engine_hold(engine)->record);
    const bool sound = trial_sound(run);
    if (run->trials.cause == VOID_HOLD_LAPSED && engine_hold(engine)->record.holds > 0)
        engine_expect_stalls(engine);
    return sound;
}

static bool is_hopeless(const struct run *run)
{
    return run->trials.cause >= VOID_LINK_SPEED ||
           run->trials.voided[VOID_PORT_BLOCKED] >= MOST_BLOCKED ||
           run->trials.voided[VOID_WATCHDOG] >= MOST_WATCHDOGS ||
           run->trials.voided_in_a_row >= MOST_VOIDED_IN_A_ROW ||
           run->trials.wasted > run->setup.retry_budget;
}

static enum void_cause commonest_cause(const struct run *run)
{
    enum void_cause commonest = run->trials.cause;
    for (enum void_cause cause = VOID_NONE; cause < VOID_CAUSES; cause++)
        if (run->trials.voided[cause] > run->trials.voided[commonest])
            commonest = cause;
    return commonest;
}

bool trials_run(struct run *run, void (*body)(void *context), void *context)
{
    for (;;) {
        const picos began = engine_now(run->engine);
        if (run_once(run, body, context)) {
            run->trials.valid++;
            run->trials.voided_in_a_row = 0;
            return true;
        }
        if (run->trials.cause == VOID_HALTED) {
            run->trials.gave_up_on = VOID_HALTED;
            return false;
        }
        run->trials.voided[run->trials.cause]++;
        run->trials.voided_in_a_row++;
        run->trials.wasted += max_i64(0, engine_now(run->engine) - began - run->excused);
        if (is_hopeless(run)) {
            /* A cause that ended the series at once, or that has lasted, is the one to remedy. */
            const bool lasting = run->trials.cause >= VOID_LINK_FLAP;
            run->trials.gave_up_on = lasting ? run->trials.cause : commonest_cause(run);
            return false;
        }
    }
}

void trial_hold(struct run *run, enum hold_style style)
{
    if (!engine_xoff(run->engine, style))
        trial_void(run, VOID_PORT_BLOCKED);
}

void trial_send_pause(struct run *run, struct pause pause)
{
    if (!engine_send_pause(run->engine, engine_config(run->engine)->receiver, &pause))
        trial_void(run, VOID_PORT_BLOCKED);
}

static int64_t total_voided(const struct run *run)
{
    int64_t total = 0;
    for (size_t cause = 0; cause < VOID_CAUSES; cause++)
        total += run->trials.voided[cause];
    return total;
}

void trials_describe(const struct run *run, struct result *result)
{
    result_count(result, "voided_trials", total_voided(run));
    if (run->trials.holds.holds > 0) {
        hold_record_describe(&run->trials.holds, result);
        result_count(result, "leaked_frames", run->trials.leaked_frames);
    }
    for (size_t cause = 0; cause < VOID_CAUSES; cause++)
        if (run->trials.voided[cause] > 0)
            result->voided[result->voided_count++] =
                (struct voided_trials){causes[cause].name, run->trials.voided[cause]};
}

const char *trial_cause_in_words(const char *name)
{
    for (size_t cause = 0; cause < VOID_CAUSES; cause++)
        if (causes[cause].name && strcmp(causes[cause].name, name) == 0)
            return causes[cause].what;
    return NULL;
}

void trials_explain(const struct run *run, struct error *explanation)
{
    const enum void_cause cause = run->trials.gave_up_on;
    const int64_t voided = total_voided(run);
    if (cause == VOID_HALTED)
        error_set_cause(explanation, causes[cause].name,
                        "The run was interrupted during this test");
    else if (cause == VOID_COMMAND_FAILED)
        *explanation = run->command_error;
    else
        error_set_cause(explanation, causes[cause].name,
                        "The test stopped after %ld discarded %s, because %s. %s", (long)voided,
                        voided == 1 ? "trial" : "trials", causes[cause].what, causes[cause].remedy);
}
