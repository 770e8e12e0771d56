/* Do our pauses end at the device's port, or come out of another? */
#include "pfc_engine/fixture/sweep_sizes.h"
#include "pfc_engine/fixture/xoff_count.h"
#include "pfc_engine/fixture/xoff_point.h"

extern const struct procedure pause_not_forwarded_procedure;

static const struct metric_description metrics[] = {
    {"forwarded_frames", "forwarded", .sense = HIGHER_IS_WORSE},
    {0},
};

/* Short enough to end by itself, and no time that a device would choose for its own. */
enum {
    MARKER_QUANTA = 7,
    FRAMES_OF_EACH_KIND = 16
};

struct forwarding_test {
    struct run *run;
    bool obeys; /* port a, since only then does it count */
    int64_t forwarded;
    bool counter_is_busy; /* it moves by itself, so it can't tell */
    bool one_way;         /* a software DUT that forwards no data from port b */
};

/* Ours are known by their pause time, since the device may replace the source address. */
static void count_ours(void *context, const struct arrival *arrival)
{
    struct forwarding_test *test = context;
    test->forwarded += arrival->pause && pause_longest_quanta(arrival->pause) == MARKER_QUANTA;
}

struct returned {
    int64_t own; /* seen as frames, with our address */
    int64_t all; /* also those that a NIC only counted, which may be the DUT's */
};

static struct returned count_returned(const struct run *run)
{
    const struct setup *setup = run_setup(run);
    const struct engine *engine = run_engine(run);
    struct returned returned = {0, 0};
    for (size_t i = 0; i < setup->port_count; i++) {
        struct pause_counts counts = {0, 0};
        if (engine_abilities(engine, i)->pause_view != PAUSES_AS_FRAMES && i != setup->receiver)
            port_read_pause_counts(engine_port(engine, i), setup_pause_class(setup), &counts);
        returned.own += engine_traffic(engine, i)->own_pauses;
        returned.all += max_i64(engine_traffic(engine, i)->own_pauses, (int64_t)counts.xoff);
    }
    return returned;
}

/* Whether each of so many end markers arrives, sent one after the other. */
static bool forwards_end_markers(struct run *run, size_t from, size_t to, int count)
{
    struct flow *end_marker = flow_open(
        run_engine(run), from, to, (int)run_setup(run)->traffic.priority, run_smallest_frame(run));
    bool arrived = true;
    for (int sent = 1; sent <= count && arrived; sent++) {
        flow_send_more(end_marker, 1);
        arrived = flow_await(end_marker, sent, run_patience(run));
    }
    flow_close(end_marker);
    return arrived;
}

/* A software DUT may sleep through any wait, so it must be seen to forward a frame that is queued
 * behind our pauses. One that forwards only from port a can show no more than that it is awake. It
 * may read that port first, so that takes two frames. */
static void await_software_dut(struct forwarding_test *test)
{
    struct run *run = test->run;
    const struct setup *setup = run_setup(run);
    engine_xon(run_engine(run));
    test->one_way = !forwards_end_markers(run, setup->receiver, setup->sender, 1);
    if (test->one_way && (run_preflight(run)->forwards_back ||
                          !forwards_end_markers(run, setup->sender, setup->receiver, 2)))
        trial_void(run, VOID_NOTHING_ARRIVED);
}

static void send_and_listen(void *context)
{
    struct forwarding_test *test = context;
    struct run *run = test->run;
    struct engine *engine = run_engine(run);
    const picos wait = thresholds_long_wait(run) + 2 * run_device_stall(run);
    const int classes[] = {(int)run_setup(run)->traffic.priority, run_other_priority(run),
                           WHOLE_LINK};
    const struct returned at_first = count_returned(run);
    engine_wait(engine, wait);
    const struct returned before = count_returned(run);
    /* An earlier pause of ours that comes out only now was forwarded all the same. */
    test->forwarded = before.own - at_first.own;
    test->counter_is_busy = before.all - at_first.all > test->forwarded;
    engine_on_receive(engine, RECEIVE_OTHERS, count_ours, test);
    for (size_t i = 0; i < FRAMES_OF_EACH_KIND * COUNT_OF(classes); i++) {
        trial_send_pause(run, pause_for_class(classes[i % COUNT_OF(classes)], MARKER_QUANTA));
        engine_wait(engine, 2 * quanta_time(MARKER_QUANTA, engine_hold(engine)->speed_bps));
    }
    if (run_device_stall(run) > 0)
        await_software_dut(test);
    engine_wait(engine, wait);
    test->forwarded += count_returned(run).all - before.all;
    /* A pause that came out is proof, with or without an end marker. */
    if (test->forwarded > 0)
        trial_forgive(run, VOID_NOTHING_ARRIVED);
}

/* A calibration or a headroom test may each show that port a sees pauses, unless it has had its
 * try. */
static const char *how_to_show_pauses(const struct run *run)
{
    if (!run_preflight(run)->pauses_calibrated)
        return "Run `pfcbench calibrate`, which can show that.";
    if (*sweep_worst_frame_bytes(run) == 0)
        return "List headroom before this test, or use a NIC that shows pause frames.";
    return "Use a NIC that shows pause frames.";
}

static void judge(const struct forwarding_test *test, struct result *result)
{
    const struct run *run = test->run;
    const char *a = run_setup(run)->ports[run_setup(run)->sender].name;
    const bool shows_both_kinds =
        engine_abilities(run_engine(run), run_setup(run)->sender)->pause_view == PAUSES_AS_FRAMES;
    const bool under_pfc = run_setup(run)->flow_control == PAUSE_PER_PRIORITY;
    const char *const links_kind = under_pfc ? "PFC" : "PAUSE";
    const bool sure = shows_both_kinds || run_preflight(run)->pauses_show_plainly ||
                      (test->obeys && run_preflight(run)->pauses_show);
    result_count(result, "forwarded_frames", test->forwarded);
    if (test->counter_is_busy)
        result_conclude(result, VERDICT_INCONCLUSIVE, "busy-pause-counter",
                        "The pause counter of port %s moves when nothing is sent, so ours can't be "
                        "told from the device's own. Use a NIC that shows pause frames.",
                        a);
    else if (test->forwarded > 0)
        result_conclude(result, VERDICT_FAIL, "forwards-pauses",
                        "The device forwards pause frames: %ld of ours came out of another port. "
                        "One congested host could then stop others. Turn off any forwarding or "
                        "tunnelling of MAC control frames.",
                        (long)test->forwarded);
    else if (!sure)
        result_conclude(result, VERDICT_INCONCLUSIVE, "pauses-unseen",
                        "None of our pauses reached port %s, but its NIC has not been shown to see "
                        "any. %s",
                        a, how_to_show_pauses(run));
    else if (under_pfc && xoff_frames_are_hidden(run))
        result_conclude(
            result, VERDICT_PASS, "conforms-on-lossless-priority",
            "The device forwards no pause of the lossless priority. Port %s counts no others.", a);
    else if (test->one_way)
        result_conclude(result, VERDICT_PASS, "conforms-one-way",
                        "The device forwarded no %s frame within %.0f ms. It forwards no data "
                        "towards port %s either, so this holds only for that time.",
                        shows_both_kinds ? "PFC or PAUSE" : links_kind,
                        (double)run_patience(run) / MILLISECOND, a);
    else if (!shows_both_kinds)
        result_conclude(result, VERDICT_PASS, "conforms-for-one-kind",
                        "The device forwards no %s frame. Port %s is not known to show %s frames, "
                        "so those were not judged.",
                        links_kind, a, under_pfc ? "PAUSE" : "PFC");
    else
        result_conclude(result, VERDICT_PASS, "conforms",
                        "The device forwards no PFC or PAUSE frame.");
}

static void run_pause_not_forwarded(struct run *run, const struct params *params)
{
    (void)params;
    struct result *result =
        run_begin_result(run, pause_not_forwarded_procedure.name, MIN_FRAME_BYTES);
    const size_t port = run_setup(run)->sender;
    const int pause_class = setup_pause_class(run_setup(run));
    const enum pause_counting counting = engine_abilities(run_engine(run), port)->pause_counting;
    struct forwarding_test test = {.run = run,
                                   .obeys = counting == COUNTS_WHILE_OBEYING &&
                                            !run_preflight(run)->pauses_show_plainly};
    text_append(result->method, sizeof(result->method),
                "Short PFC and 802.3x pauses from port b, looked for at every other port.");
    if (xoff_frames_are_hidden(run) &&
        (counting == COUNTS_NEVER || xoff_habits(run)->source == XOFF_FROM_DEVICE_COUNTER)) {
        result_tester_lacks(result, "pause-frames",
                            "The NIC of port %s does not show or count the pause frames that it "
                            "receives. Use one that does.",
                            run_setup(run)->ports[port].name);
    } else {
        const bool valid = (!test.obeys || xoff_obey(run, port, pause_class, true)) &&
                           trials_run(run, send_and_listen, &test);
        if ((!test.obeys || xoff_obey(run, port, pause_class, false)) && valid)
            judge(&test, result);
        else if (run_trials(run)->gave_up_on == VOID_NOTHING_ARRIVED)
            result_conclude(result, VERDICT_INCONCLUSIVE, "nothing-arrived",
                            "The device did not forward the frames that were sent behind our "
                            "pauses, so it may not have read them yet. Give it an idle core.");
    }
    run_end_result(run, result);
}

const struct procedure pause_not_forwarded_procedure = {
    .name = "pause-not-forwarded",
    .summary = "Check that pause frames never come out of another port.",
    .fills_nothing = true,
    .needs = {.sight = SIGHT_AT_PORT},
    .metrics = metrics,
    .run = run_pause_not_forwarded,
};
