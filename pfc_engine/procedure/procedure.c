#include "pfc_engine/procedure/procedure.h"

#include <errno.h>
#include <stdlib.h>

#include "pfc_engine/bench/links.h"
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

static bool has_ports_for(struct run *run, const struct test_setup *test)
{
    const size_t ports = 2 + run->setup->other_count;
    if (test_ports_needed(test) > ports)
        result_judge(results_add(run->results, test->procedure->name), VERDICT_UNSUPPORTED,
                     "This test needs %zu tester ports on the device, and the profile has %zu. Add "
                     "them to `ports`.",
                     test_ports_needed(test), ports);
    return test_ports_needed(test) <= ports;
}

/* The device is first paused for the first test that needs it to stop. */
static void run_each(struct run *run, const struct run_request *request, bool wired,
                     struct error *obstacle)
{
    bool surveyed = false;
    bool stops = false;
    for (size_t i = 0; i < request->test_count; i++) {
        const struct test_setup *test = &request->tests[i];
        const bool needs_stop = !test->procedure->needs.no_pauses;
        if (!has_ports_for(run, test))
            continue;
        if (wired && needs_stop && !surveyed) {
            surveyed = true;
            stops = survey_device(run, obstacle);
        }
        if (wired && (stops || !needs_stop) && !bench_halted(&run->bench)) {
            test->procedure->run(run, test);
            continue;
        }
        if (*request->stop)
            error_set(obstacle, 0, "The run was interrupted before this test");
        else if (bench_halted(&run->bench))
            links_objection(&run->bench, obstacle);
        result_judge(results_add(run->results, test->procedure->name), VERDICT_INCONCLUSIVE, "%s.",
                     obstacle->text);
    }
}

int procedures_run(const struct run_request *request, struct results *results,
                   struct bystanders *bystanders, struct error *error)
{
    struct run *run = calloc(1, sizeof(*run));
    if (!run)
        return error_set(error, -ENOMEM, "out of memory");
    run->setup = request->setup;
    run->results = results;
    run->survey.xoff_lateness = UNSET;
    run->progress = request->progress;
    bench_init(&run->bench, request->setup, request->ports, request->clock, request->stop);

    struct error obstacle = {""};
    bool usable = wiring_await_links(run, &obstacle);
    const bool in_use = usable && !wiring_listen(run, error);
    if (!in_use) {
        usable = usable && wiring_check(run, &obstacle);
        run_each(run, request, usable, &obstacle);
    }
    bench_finish(&run->bench);
    for (size_t i = 0; i < request->setup->port_count; i++)
        bystanders[i] = run->bench.ports[i].bystanders;
    free(run);
    return in_use ? -EBUSY : 0;
}
