/* A calibration vouches for pauses only as far as the run can see them in the same way. */
#include "tests/support/scenario.h"

#define HIDING "model.tester.nic=e810 model.tester.pauses=none "
#define COUNTING "model.tester.nic=e810 model.tester.pauses=counters model.tester.counts=always "
#define OBEYING "model.tester.nic=connectx-6 model.tester.counts=obeying "

static void saw_them_in_a_counter(struct calibration *calibration)
{
    for (size_t i = 0; i < calibration->port_count; i++) {
        struct calibrated_port *port = &calibration->ports[i];
        port->pauses_leave = port->shows_pauses = port->shows_them_plainly = true;
    }
}

static void saw_frames_of_the_other_kind(struct calibration *calibration)
{
    saw_them_in_a_counter(calibration);
    calibration->ports[0].shows_frames = true;
    calibration->flow_control =
        calibration->flow_control == PAUSE_WHOLE_LINK ? PAUSE_PER_PRIORITY : PAUSE_WHOLE_LINK;
}

static void (*const claims[])(struct calibration *) = {saw_them_in_a_counter,
                                                       saw_frames_of_the_other_kind};

static const struct result *play_claiming(size_t claim, const char *only, const char *settings,
                                          const char *test)
{
    return worst_of(scenario_play((struct scenario){
                        .only = only, .settings = settings, .amend_calibration = claims[claim]}),
                    test);
}

TEST(a_nic_that_must_obey_to_count_still_catches_forwarded_pauses)
{
    for (size_t i = 0; i < COUNT_OF(claims); i++)
        assert_code(play_claiming(i, "pause-not-forwarded", OBEYING "model.faults=forwards-pauses",
                                  "pause-not-forwarded"),
                    VERDICT_FAIL, "forwards-pauses");
}

TEST(a_nic_that_hides_pauses_passes_no_device_that_forwards_them)
{
    for (size_t i = 0; i < COUNT_OF(claims); i++)
        assert_int_not_equal(play_claiming(i, "pause-not-forwarded",
                                           HIDING "model.faults=forwards-pauses",
                                           "pause-not-forwarded")
                                 ->verdict,
                             VERDICT_PASS);
}

static void without_counters(struct device_host *host)
{
    *host = (struct device_host){0};
}

TEST(a_nic_that_hides_pauses_fails_no_good_device)
{
    static const char *const links[] = {HIDING, HIDING "link.flow_control=pause"};
    for (size_t i = 0; i < COUNT_OF(claims) * COUNT_OF(links); i++) {
        const struct outcome *played =
            scenario_play((struct scenario){.only = "headroom",
                                            .settings = links[i / COUNT_OF(claims)],
                                            .amend_host = without_counters,
                                            .amend_calibration = claims[i % COUNT_OF(claims)]});
        const struct result *result = worst_of(played, "headroom");
        if (i % COUNT_OF(claims) == 0)
            assert_int_equal(result->verdict, VERDICT_UNSUPPORTED);
        else
            assert_reason(result, VERDICT_INCONCLUSIVE, "no-xoff", "pfcbench calibrate");
    }
}

TEST(pauses_of_the_other_kind_do_not_prove_that_ours_leave)
{
    assert_reason(
        play_claiming(1, "pause-response", "model.faults=tester-swallows-pauses", "pause-response"),
        VERDICT_INCONCLUSIVE, "never-stops", "pfcbench calibrate");
}

TEST(a_pass_names_the_pauses_that_could_have_been_seen)
{
    assert_code(play("pause-not-forwarded", ""), VERDICT_PASS, "conforms");
    assert_code(play("pause-not-forwarded", "model.tester.nic=e810 model.tester.pauses=frames"),
                VERDICT_PASS, "conforms-for-one-kind");
    assert_code(play("pause-not-forwarded", COUNTING), VERDICT_PASS,
                "conforms-on-lossless-priority");
    assert_reason(play("pause-not-forwarded", COUNTING "link.flow_control=pause"), VERDICT_PASS,
                  "conforms-for-one-kind", "forwards no PAUSE frame");
}

/* That release wrote no `pause_frames_arrive`. */
static void read_from_a_file_of_the_first_release(struct calibration *calibration)
{
    struct results results = {0};
    calibration_describe(calibration, results_add(&results, "calibrate"), &results);
    for (size_t i = 0; i < results.count; i++) {
        for (size_t j = 0; j < results.items[i]->fact_count; j++) {
            struct fact *fact = &results.items[i]->facts[j];
            if (strcmp(fact->name, "pause_frames_arrive") == 0)
                fact->name[0] = '_';
        }
    }
    assert_true(calibration_read(&results, calibration));
    results_release(&results);
}

static void counted_by_the_first_release(struct calibration *calibration)
{
    saw_them_in_a_counter(calibration);
    read_from_a_file_of_the_first_release(calibration);
}

static const struct result *play_on_old_file(const char *test, const char *settings)
{
    return worst_of(
        scenario_play((struct scenario){.only = test,
                                        .settings = settings,
                                        .amend_host = without_counters,
                                        .amend_calibration = counted_by_the_first_release}),
        test);
}

TEST(a_calibration_that_may_have_only_counted_does_not_vouch_for_frames)
{
    assert_code(play_on_old_file("ecn", COUNTING), VERDICT_PASS, "marks-before-xoff");
    assert_reason(play_on_old_file("pause-not-forwarded", COUNTING), VERDICT_INCONCLUSIVE,
                  "pauses-unseen", "pfcbench calibrate");
    assert_reason(play_on_old_file("ecn", HIDING), VERDICT_INCONCLUSIVE, "xoff-unseen",
                  "pfcbench calibrate");
    assert_reason(play_on_old_file("headroom", HIDING), VERDICT_INCONCLUSIVE, "no-xoff",
                  "pfcbench calibrate");
    assert_reason(play_on_old_file("pause-not-forwarded", HIDING "model.faults=forwards-pauses"),
                  VERDICT_INCONCLUSIVE, "pauses-unseen", "pfcbench calibrate");
}

TEST(a_calibration_that_may_have_only_counted_does_not_rule_out_frames)
{
    assert_code(play_on_old_file("pfc-format", "model.tester.nic=e810 model.tester.pauses=frames"),
                VERDICT_PASS, "conforms");
    assert_code(play_on_old_file("pause-not-forwarded", COUNTING "model.faults=forwards-pauses"),
                VERDICT_FAIL, "forwards-pauses");
}

TEST(a_nic_that_only_counts_fails_a_good_device_in_no_test_that_runs_first)
{
    static const char *const tests[] = {"ecn",         "headroom",       "headroom-pool",
                                        "lossless",    "lossy-priority", "pfc-format",
                                        "priority-map"};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        const struct result *result = play(tests[i], COUNTING);
        if (result->verdict == VERDICT_FAIL)
            fail_msg("%s: %s", tests[i], result->reason);
    }
    assert_code(play("ecn", COUNTING "model.faults=no-xoff"), VERDICT_FAIL, "no-xoff");
}

TEST(pauses_from_before_the_run_are_not_counted)
{
    assert_between(metric(play("headroom", COUNTING), "pause_frames").value, 1, EARLIER_PAUSES - 1);
}

RUN_TESTS(CASE(a_calibration_that_may_have_only_counted_does_not_vouch_for_frames),
          CASE(a_calibration_that_may_have_only_counted_does_not_rule_out_frames),
          CASE(a_pass_names_the_pauses_that_could_have_been_seen),
          CASE(a_nic_that_only_counts_fails_a_good_device_in_no_test_that_runs_first),
          CASE(pauses_from_before_the_run_are_not_counted),
          CASE(a_nic_that_must_obey_to_count_still_catches_forwarded_pauses),
          CASE(a_nic_that_hides_pauses_passes_no_device_that_forwards_them),
          CASE(a_nic_that_hides_pauses_fails_no_good_device),
          CASE(pauses_of_the_other_kind_do_not_prove_that_ours_leave))
