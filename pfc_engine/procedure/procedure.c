#include "pfc_engine/procedure/procedure.h"

#include <errno.h>
#include <stdlib.h>

#include "pfc_engine/bench/links.h"
#include "pfc_engine/procedure/survey.h"
#include "pfc_engine/procedure/wiring.h"

const struct procedure *const procedures[] = {&pause_response_procedure, &headroom_procedure,
                                              &lossless_procedure, NULL};

static void run_each(struct run *run, const struct run_request *request, bool usable,
                     struct error *obstacle)
{
    for (size_t i = 0; i < request->test_count; i++) {
        const struct test_setup *test = &request->tests[i];
        if (usable && !bench_halted(&run->bench)) {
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
        usable = usable && wiring_check(run, &obstacle) && survey_device(run, &obstacle);
        run_each(run, request, usable, &obstacle);
    }
    bench_finish(&run->bench);
    for (size_t i = 0; i < request->setup->port_count; i++)
        bystanders[i] = run->bench.ports[i].bystanders;
    free(run);
    return in_use ? -EBUSY : 0;
}
