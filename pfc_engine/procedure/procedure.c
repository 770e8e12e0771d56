#include "pfc_engine/procedure/procedure.h"

#include <errno.h>

#include "pfc_engine/bench/links.h"
#include "pfc_engine/procedure/device_counters.h"
#include "pfc_engine/procedure/survey.h"
#include "pfc_engine/procedure/wiring.h"

const struct procedure *procedure_at(size_t index)
{
    static const struct procedure *const buffer_procedures[] = {
        &pause_response_procedure, &headroom_procedure, &lossless_procedure, NULL};
    static const struct procedure *const *const groups[] = {
        buffer_procedures, congestion_procedures, industrial_procedures};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct procedure *const *procedure = groups[i]; *procedure; procedure++)
            if (index-- == 0)
                return *procedure;
    return NULL;
}

size_t test_ports_needed(const struct test_setup *test)
{
    return test->procedure->needs.ports ? test->procedure->needs.ports(test) : 2;
}

/* Says in a result why not, if the bench lacks what the test needs. */
static bool suits_bench(struct run *run, const struct test_setup *test)
{
    const struct needs *needs = &test->procedure->needs;
    const size_t ports = 2 + run->setup->other_count;
    struct error lack;
    if (run_is_on_nic(run) && !needs->takes_nic && !needs->only_nic)
        error_set(&lack, 0, "This test is for a switch: it needs frames to be forwarded");
    else if (!run_is_on_nic(run) && needs->only_nic)
        error_set(
            &lack, 0,
            "This test is for a NIC. Cable one tester port to it, and set device.kind to \"nic\"");
    else if (test_ports_needed(test) > ports)
        error_set(&lack, 0,
                  "This test needs %zu tester ports on the device, and the profile has %zu. Add "
                  "them to `ports`",
                  test_ports_needed(test), ports);
    else
        return true;
    result_judge(results_add(run->results, test->procedure->name), VERDICT_UNSUPPORTED, "%s.",
                 lack.text);
    return false;
}

static void run_test(struct run *run, const struct test_setup *test)
{
    struct counters_before before;
    const size_t first = run->results->count;
    counters_begin_test(run, &before);
    test->procedure->run(run, test);
    counters_end_test(run, &before, run->results->items[first]);
}

static void explain_not_run(struct run *run, const struct test_setup *test, struct error *obstacle)
{
    const bool fails =
        run->survey.never_stops && test->procedure->judges_stopping && !bench_halted(&run->bench);
    if (*run->bench.stop)
        error_set(obstacle, 0, "The run was interrupted before this test");
    else if (bench_halted(&run->bench))
        links_objection(&run->bench, obstacle);
    result_judge(results_add(run->results, test->procedure->name),
                 fails ? VERDICT_FAIL : VERDICT_INCONCLUSIVE, "%s.", obstacle->text);
}

/* The device is first paused for the first test that needs it to stop. If our pauses come back,
 * only its stopping shows that there is a device at all. */
static void run_each(struct run *run, const struct run_request *request, bool wired,
                     struct error *obstacle)
{
    const bool in_doubt =
        !run_is_on_nic(run) && run->bench.ports[run->setup->sender].own_pauses > 0;
    bool surveyed = false;
    bool stops = false;
    for (size_t i = 0; i < request->test_count; i++) {
        const struct test_setup *test = &request->tests[i];
        const size_t first = run->results->count;
        const bool needs_stop = in_doubt || !test->procedure->needs.no_pauses;
        if (!suits_bench(run, test))
            continue;
        if (wired && needs_stop && !surveyed) {
            surveyed = true;
            stops = survey_device(run, obstacle);
        }
        if (wired && (stops || !needs_stop) && !bench_halted(&run->bench))
            run_test(run, test);
        else
            explain_not_run(run, test, obstacle);
        evidence_end_test(run->evidence, run->results, first);
    }
}

/* Port a's calibration matters only if it could have been looped to b. */
static int adopt_calibration(struct run *run, const struct calibration *calibration,
                             struct error *error)
{
    const struct setup *setup = run->setup;
    struct bench *bench = &run->bench;
    const struct calibrated_port a =
        calibration_port_of(&setup->ports[setup->sender], bench->ports[setup->sender].port);
    const struct calibrated_port b =
        calibration_port_of(&setup->ports[setup->receiver], bench->ports[setup->receiver].port);
    const struct calibrated_port *known_b = calibration_find(calibration, &b, error);
    const struct calibrated_port *known_a =
        known_b ? calibration_find(calibration, &a, error) : NULL;
    if (!known_b || (!known_a && a.speed_bps == b.speed_bps && calibration->port_count > 1))
        return -ESTALE;
    run->survey.timing.calibration = calibration;
    run->survey.pauses_leave = known_b->pauses_leave;
    run->survey.pauses_show = known_a && known_a->shows_pauses;
    bench->paces_by_wire |=
        setup->hold == HOLD_CHOICE_AUTO && calibration->worst_stall > bench->hold.pause_length / 2;
    return 0;
}

int procedures_run(const struct run_request *request, struct results *results,
                   struct bystanders *bystanders, struct error *error)
{
    struct run *run = run_create(request, results);
    struct error obstacle = {""};
    const bool linked = wiring_await_links(run, &obstacle);
    int status =
        linked && request->calibration ? adopt_calibration(run, request->calibration, error) : 0;
    if (status == 0 && linked && !wiring_listen(run, error))
        status = -EBUSY;
    if (status == 0)
        run_each(run, request, linked && wiring_check(run, &obstacle), &obstacle);
    for (size_t i = 0; i < request->setup->port_count; i++)
        bystanders[i] = run->bench.ports[i].bystanders;
    run_destroy(run);
    return status;
}
