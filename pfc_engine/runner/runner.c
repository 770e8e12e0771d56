#include "pfc_engine/runner/runner.h"

#include <errno.h>

#include "pfc_engine/fixture/link_check.h"
#include "pfc_engine/fixture/nic_connection.h"
#include "pfc_engine/runner/counter_changes.h"
#include "pfc_engine/runner/health_check.h"
#include "pfc_engine/runner/preflight.h"
#include "traffic/engine/links.h"

static bool has_ports(struct run *run, const struct test_setup *test)
{
    const size_t ports = 2 + run_setup(run)->other_count;
    if (test_ports_needed(test) <= ports)
        return true;
    result_tester_lacks(results_add(run_results(run), test->procedure->name), "ports",
                        "This test needs %zu tester ports on the device, and the profile has %zu. "
                        "Add them to `ports`.",
                        test_ports_needed(test), ports);
    return false;
}

/* Says in a result why not, if the testbed lacks what the test needs. */
static bool suits_testbed(struct run *run, const struct test_setup *test)
{
    const struct needs *needs = &test->procedure->needs;
    struct error lack;
    if (run_is_on_nic(run) && !needs->takes_nic && !needs->only_nic)
        error_set_cause(&lack, "needs-switch",
                        "This test is for a switch: it needs frames to be forwarded, and "
                        "device.kind is \"nic\"");
    else if (!run_is_on_nic(run) && needs->only_nic)
        error_set_cause(
            &lack, "needs-nic",
            "This test is for a NIC. Cable one tester port to it, and set device.kind to \"nic\"");
    else if (needs->only_pfc && run_setup(run)->flow_control == PAUSE_WHOLE_LINK)
        error_set_cause(&lack, "needs-pfc",
                        "This test needs PFC, and link.flow_control is \"pause\"");
    else if (!has_ports(run, test))
        return false;
    else if (test->unasked && test->procedure->hazard)
        error_set_cause(
            &lack, "not-in-profile",
            "%s, so --only is not enough. Add { test = \"%s\"; } to the profile's tests",
            test->procedure->hazard, test->procedure->name);
    else
        return true;
    result_conclude_from(results_add(run_results(run), test->procedure->name), VERDICT_UNSUPPORTED,
                         &lack);
    return false;
}

static double in_unit_of_results(enum quantity quantity, int64_t value)
{
    if (quantity == QUANTITY_TIME)
        return in_nanoseconds(value);
    return quantity == QUANTITY_SHARE ? 100 * (double)value / WHOLE_PPM : (double)value;
}

static void record_limits(const struct test_setup *test, struct result *result)
{
    for (const struct key *key = test->procedure->keys; key && key->path; key++) {
        const int64_t *value = (const void *)((const char *)test + key->offset);
        if (key->limit && *value != UNSET)
            result_parameter(result, key->limit, in_unit_of_results(key->quantity, *value));
    }
}

/* Returns false, with the cause and the remedy, if no further test can be run. */
static bool run_test(struct run *run, const struct test_setup *test, struct error *obstacle)
{
    const struct test_setup settled = test_settled(test, run_setup(run));
    struct counters_before before;
    struct health_watch watch;
    counter_changes_begin(run, &before);
    health_begin_test(run, test->procedure, &watch);
    run_expect_pauses(run, !test->procedure->fills_nothing);
    test->procedure->run(run, test_params(&settled));
    for (size_t i = watch.first_result; i < run_results(run)->count; i++)
        record_limits(&settled, run_results(run)->items[i]);
    const bool whole = health_end_test(run, &watch, obstacle);
    counter_changes_end(run, &before, run_results(run)->items[watch.first_result]);
    return whole;
}

/* What stands in the way of the tests. */
struct readiness {
    bool linked;   /* frames get through */
    bool in_doubt; /* our pauses come back, and only its stopping shows that there is a device */
    int checked;   /* the priority that `stops` is about; -1 for none yet */
    bool stops;
    struct error obstacle;
};

/* Nobody is asked to start a client for a test that will only say that it lacks its commands. */
static bool has_commands_for(const struct run *run, const struct test_setup *test)
{
    return test->procedure->needs.nic != NIC_RECEIVES ||
           (run_host(run)->stall && run_host(run)->drop_counter);
}

static void explain_not_run(struct run *run, const struct test_setup *test, struct readiness *ready)
{
    const enum halt halt = engine_halted(run_engine(run));
    const struct preflight *preflight = run_preflight(run);
    struct error *obstacle = &ready->obstacle;
    /* A device that stops for one lossless priority and not for another is wrong by any test. */
    const bool fails = ready->linked && !halt && preflight->never_stops &&
                       (test->procedure->judges_stopping || preflight->stopped_priorities != 0);
    if (halt == HALTED_BY_SIGNAL)
        error_set_cause(obstacle, "interrupted", "The run was interrupted before this test");
    else if (halt == HALTED_BY_DISABLED_PORT)
        error_set_cause(obstacle, "port-disabled",
                        "The device's watchdog has disabled the port. Enable it again, and run the "
                        "watchdog test last");
    else if (halt)
        links_objection(run_engine(run), obstacle);
    result_conclude_from(results_add(run_results(run), test->procedure->name),
                         fails ? VERDICT_FAIL : VERDICT_INCONCLUSIVE, obstacle);
}

/* Whether the device stops for a pause of the present priority. A queue that its watchdog still has
 * would look like one without PFC, so the recovery comes first. */
static bool check_stopping(struct run *run, struct readiness *ready)
{
    const int priority = (int)run_setup(run)->traffic.priority;
    const bool is_new = ready->checked != priority;
    if (ready->linked && (is_new || preflight_suspects_storm(run)))
        ready->linked = nic_connection_prepare(run, NIC_STREAMS, &ready->obstacle);
    if (!ready->linked || !(is_new || ready->stops))
        return false;
    ready->checked = priority;
    run_amend_preflight(run)->never_stops = false;
    ready->stops = preflight_await_recovery(run, &ready->obstacle) &&
                   (!is_new || preflight_dut(run, &ready->obstacle));
    return ready->stops;
}

/* The device is first paused for the first test that needs it to stop. */
static void run_on_priority(struct run *run, const struct test_setup *test, struct readiness *ready)
{
    struct results *results = run_results(run);
    const struct setup *setup = run_setup(run);
    const bool needs_stop =
        (ready->in_doubt && !test_is_loopback(test)) || !test->procedure->needs.no_pauses;
    const bool may_run = !needs_stop || check_stopping(run, ready);
    if (ready->linked && may_run && has_commands_for(run, test))
        ready->linked = nic_connection_prepare(run, test->procedure->needs.nic, &ready->obstacle);
    const size_t first = results->count;
    if (ready->linked && may_run && !engine_halted(run_engine(run)))
        ready->linked = run_test(run, test, &ready->obstacle);
    else
        explain_not_run(run, test, ready);
    evidence_end_test(run_evidence(run), results, first);
    for (size_t i = first; test->priorities.count > 1 && i < results->count; i++) {
        struct result *result = results->items[i];
        text_append(result->subject, sizeof(result->subject), "%spriority %ld",
                    result->subject[0] != '\0' ? ", " : "", (long)setup->traffic.priority);
    }
}

static void run_each(struct run *run, const struct run_request *request, struct readiness *ready)
{
    struct results *results = run_results(run);
    const struct traffic_setup *traffic = &request->setup->traffic;
    ready->in_doubt = !run_is_on_nic(run) &&
                      engine_traffic(run_engine(run), run_setup(run)->sender)->own_pauses > 0;
    for (size_t i = 0; i < request->test_count; i++) {
        const struct test_setup *test = &request->tests[i];
        const struct number_list usual = {{traffic->priority}, 1};
        const struct number_list *priorities =
            test->priorities.count > 0 ? &test->priorities : &usual;
        const size_t first = results->count;
        for (size_t each = 0; each < priorities->count && suits_testbed(run, test); each++) {
            if (priorities->items[each] != run_setup(run)->traffic.priority)
                run_change_priority(run, traffic, (int)priorities->items[each]);
            run_on_priority(run, test, ready);
        }
        for (size_t each = first; each < results->count; each++)
            result_waive(results->items[each], test->waiver);
    }
}

/* Pauses that showed only in a counter show in this run only when it reads that counter. A file
 * that does not say how they showed proves nothing either way. `a` is NULL if that port was not
 * calibrated. */
static void adopt_pauses(struct run *run, const struct calibrated_port *a,
                         const struct calibrated_port *b)
{
    struct preflight *preflight = run_amend_preflight(run);
    preflight->pauses_calibrated = !a || !a->may_be_counts;
    preflight->pauses_leave = b->pauses_leave;
    preflight->sourceless_pauses_leave = b->sourceless_pauses_leave;
    if (!a || a->may_be_counts)
        return;
    const enum pause_counting counting =
        engine_abilities(run_engine(run), run_setup(run)->sender)->pause_counting;
    preflight->a_is_calibrated = true;
    preflight->pauses_show = a->shows_pauses && (a->shows_frames || counting != COUNTS_NEVER);
    preflight->pauses_show_plainly =
        a->shows_them_plainly && (a->shows_frames || counting == COUNTS_ALWAYS);
    preflight->pause_frames_show = a->shows_frames;
    preflight->counts_any_priority = a->counts_any_priority;
}

/* Port a need be in the calibration only if it could have been looped to b. `adopted` gets what
 * holds for these ports, and must outlive the run. */
static int adopt_calibration(struct run *run, const struct calibration *calibration,
                             struct calibration *adopted, struct error *error)
{
    const struct setup *setup = run_setup(run);
    struct engine *engine = run_engine(run);
    const struct calibrated_port a =
        calibration_port_of(&setup->ports[setup->sender], engine_port(engine, setup->sender));
    const struct calibrated_port b =
        calibration_port_of(&setup->ports[setup->receiver], engine_port(engine, setup->receiver));
    const struct calibrated_port *known_b = calibration_find(calibration, &b, error);
    const struct calibrated_port *known_a =
        known_b ? calibration_find(calibration, &a, error) : NULL;
    if (!known_b || (!known_a && a.speed_bps == b.speed_bps && calibration->port_count > 1))
        return -ESTALE;
    *adopted = calibration_for_ports(calibration, &a, &b);
    run_amend_preflight(run)->timing.calibration = adopted;
    if ((int64_t)calibration->flow_control == setup->flow_control)
        adopt_pauses(run, known_a, known_b);
    else
        adopted->obeys = false;
    if (known_b->fillers_fail)
        engine_distrust_fillers(engine);
    if (calibration->worst_stall > engine_pause_length(engine) / 2)
        engine_expect_stalls(engine);
    return 0;
}

int procedures_run(const struct run_request *request, struct results *results,
                   struct foreign_traffic *foreign, struct error *error)
{
    struct run *run = run_create(request, results);
    struct readiness ready = {.checked = -1};
    struct calibration adopted;
    const bool up = link_check_await_links(run, &ready.obstacle);
    int status = up && request->calibration
                     ? adopt_calibration(run, request->calibration, &adopted, error)
                     : 0;
    if (status == 0 && up && !link_check_listen(run, error))
        status = -EBUSY;
    nic_connection_plan(run, request->test_count > 0 ? request->tests->procedure->needs.nic
                                                     : NIC_STREAMS);
    ready.linked = status == 0 && up && link_check(run, &ready.obstacle);
    if (status == 0)
        run_each(run, request, &ready);
    for (size_t i = 0; i < request->setup->port_count; i++)
        foreign[i] = engine_traffic(run_engine(run), i)->foreign;
    nic_connection_end(run);
    run_destroy(run);
    return status;
}
