#include "pfc_engine/runner/health_check.h"

#include "pfc_engine/fixture/counter_proof.h"
#include "pfc_engine/fixture/link_check.h"
#include "pfc_engine/fixture/requirement.h"
#include "pfc_engine/fixture/thresholds.h"
#include "traffic/engine/links.h"

/* Less of a link's time than this is within every test's tolerance. */
enum {
    FOREIGN_ONE_IN = 10000
};

void health_begin_test(const struct run *run, const struct procedure *procedure,
                       struct health_watch *watch)
{
    watch->procedure = procedure;
    watch->first_result = run_results(run)->count;
    watch->began = engine_now(run_engine(run));
    for (size_t i = 0; i < run_setup(run)->port_count; i++)
        watch->foreign_wire_bytes[i] = engine_traffic(run_engine(run), i)->foreign_wire_bytes;
}

/* Its figures go with its verdict. What was tried, and the count of voided trials, stay. */
static void invalidate(struct result *result, const struct error *cause)
{
    struct results scratch = {0};
    struct result *old = results_add(&scratch, result->name);
    const struct result blank = *old;
    *old = *result;
    *result = blank;
    memcpy(result->subject, old->subject, sizeof(old->subject));
    memcpy(result->method, old->method, sizeof(old->method));
    memcpy(result->parameters, old->parameters, sizeof(old->parameters));
    memcpy(result->voided, old->voided, sizeof(old->voided));
    result->parameter_count = old->parameter_count;
    result->voided_count = old->voided_count;
    result_conclude_from(result, VERDICT_INCONCLUSIVE, cause);
    result_note(result, "The test's own finding, which can't be relied on: %s", old->reason);
    results_release(&scratch);
}

/* Later tests must not build on this one's findings either. */
static void invalidate_test(struct run *run, const struct health_watch *watch, bool only_failures,
                            const struct error *cause)
{
    struct results *results = run_results(run);
    for (size_t i = watch->first_result; i < results->count; i++) {
        struct result *result = results->items[i];
        if (result->verdict == VERDICT_FAIL ||
            (!only_failures && result->verdict != VERDICT_UNSUPPORTED))
            invalidate(result, cause);
        if (watch->procedure->measures_response && result->verdict != VERDICT_PASS)
            measured_peer(run)->finding = PEER_INCOMPLETE;
    }
    memset(thresholds_store(run), 0, sizeof(struct threshold_store));
}

static bool heard_foreign_traffic(const struct run *run, const struct health_watch *watch,
                                  struct error *cause)
{
    struct engine *engine = run_engine(run);
    const picos length = engine_now(engine) - watch->began;
    for (size_t i = 0; i < run_setup(run)->port_count; i++) {
        const int64_t bytes =
            engine_traffic(engine, i)->foreign_wire_bytes - watch->foreign_wire_bytes[i];
        if (wire_time(bytes, engine_speed(engine, i)) <= length / FOREIGN_ONE_IN)
            continue;
        error_set_cause(cause, "foreign-traffic",
                        "Foreign traffic reached port %s during this test, and may have caused its "
                        "failure. Isolate the device, and run it again",
                        run_setup(run)->ports[i].name);
        return true;
    }
    return false;
}

/* The tester's own links are then up, and a test fails only on a trial in which its ports sent
 * every frame and dropped none. */
static bool is_tests_finding(const struct run *run, const struct health_watch *watch,
                             const struct error *loss)
{
    const struct results *all = run_results(run);
    const struct results own = {all->items + watch->first_result, all->count - watch->first_result};
    return watch->procedure->judges_lost_path && loss->cause &&
           strcmp(loss->cause, "path-lost") == 0 && results_headline(&own)->verdict == VERDICT_FAIL;
}

bool health_end_test(struct run *run, const struct health_watch *watch, struct error *obstacle)
{
    const struct procedure *procedure = watch->procedure;
    struct engine *engine = run_engine(run);
    struct error cause;
    bool disturbed = !procedure->bears_foreign_load && heard_foreign_traffic(run, watch, &cause);
    if (engine_halted(engine) == HALTED_BY_DISABLED_PORT)
        return true;
    struct error loss = {0};
    const bool whole =
        engine_halted(engine) || link_check_again(run, &loss) || engine_halted(engine);
    if (!whole && is_tests_finding(run, watch, &loss)) {
        error_set_cause(obstacle, loss.cause, "The path did not come back after %s. %s",
                        procedure->name, loss.text);
    } else if (!whole) {
        error_set_cause(obstacle, loss.cause,
                        "The testbed failed during %s, so no result counts from that test on. %s",
                        procedure->name, loss.text);
        invalidate_test(run, watch, false, obstacle);
        return false;
    }
    if (links_have_bounced(engine)) {
        disturbed = true;
        error_set_cause(&cause, "link-flap",
                        "A link went down during this test, which may have caused its failure. "
                        "Check the cables, the modules and the FEC mode, and run it again");
    }
    if (disturbed)
        invalidate_test(run, watch, true, &cause);
    if (!counter_proof_make(run, &cause))
        invalidate_test(run, watch, false, &cause);
    return whole;
}
