#include "app/testbed/port_sweep.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "app/profile/links.h"
#include "app/profile/plan.h"
#include "app/profile/writer.h"
#include "app/render/omissions.h"
#include "app/store/out_folder.h"
#include "app/testbed/link_run.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    WATCH_MILLISECONDS = 100
};

static char *plan_text(const struct options *options, const struct profile *profile)
{
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    plan_write(profile, testbed_on_model(options, profile), PLAN_TO_STORE, stream);
    profile_write_conditions(profile, stream);
    return text_buffer_close(&buffer);
}

int port_sweep_begin(struct port_sweep *sweep, const struct options *options,
                     const struct profile *profile, struct error *error)
{
    *sweep = (struct port_sweep){.options = options, .profile = profile};
    if (profile->device_ports.count == 0)
        return options->given[OPTION_RESUME]
                   ? error_set(error, -EINVAL,
                               "--resume: only a run that goes port by port can be resumed. List "
                               "the ports in device.ports, or their kinds in deployment.links")
                   : 0;
    sweep->plan = plan_text(options, profile);
    if (!options->out && (options->given[OPTION_RESUME] || !testbed_on_model(options, profile)))
        return error_set(
            error, -EINVAL,
            "a run that goes port by port keeps its results as it goes. Add --out DIR");
    if (options->out)
        text_append(sweep->path, sizeof(sweep->path), "%s/result.json", options->out);
    if (!options->given[OPTION_RESUME])
        return 0;
    if (stored_read(sweep->path, &sweep->earlier, error) != 0)
        return error_set(error, -EINVAL,
                         "--resume: %s. Give the folder of the earlier run, or leave --resume out",
                         error->text);
    if (!sweep->earlier.document.plan || strcmp(sweep->earlier.document.plan, sweep->plan) != 0)
        return error_set(error, -EINVAL,
                         "--resume: %s has another plan than this run; its `plan` has the settings "
                         "that must stay. Use the same profile and options, or leave --resume out",
                         sweep->path);
    return 0;
}

void port_sweep_end(struct port_sweep *sweep)
{
    free(sweep->plan);
    stored_release(&sweep->earlier);
}

/* A line of input counts as the cable's having been moved. After its end, only the link does. */
static bool hears_enter(bool *input_open)
{
    struct pollfd input = {.fd = *input_open ? STDIN_FILENO : -1, .events = POLLIN};
    char typed = '\0';
    if (poll(&input, 1, WATCH_MILLISECONDS) > 0)
        *input_open = read(STDIN_FILENO, &typed, 1) == 1;
    return typed == '\n';
}

static void await_cable(const struct run_request *request, const char *name,
                        const struct profile_link *link)
{
    const struct setup *setup = request->setup;
    struct port *port = request->ports[setup->receiver];
    struct port_status first;
    struct port_status now;
    char prompt[TEXT_BYTES] = "";
    text_append(prompt, sizeof(prompt), "move the cable of port %s to %s",
                setup->ports[setup->receiver].name, name);
    if (link)
        text_append(prompt, sizeof(prompt), " (%s, at %s)", link->name,
                    speed_text(link->speed_bps).text);
    text_append(prompt, sizeof(prompt), ". The run goes on when the link is back, or on Enter");
    port_status(port, &first);
    /* An Enter that came after the last link was back must not answer this prompt. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    text_complain(prompt);
    bool input_open = true;
    for (bool was_down = !first.link_up; !*request->stop && !hears_enter(&input_open);) {
        port_status(port, &now);
        was_down |= !now.link_up || now.link_changes != first.link_changes;
        if (was_down && now.link_up)
            return;
    }
}

/* For the tests that judge the port which is sent to, the two tester ports change roles. */
static int run_side(const struct run_request *whole, bool swapped, struct results *results,
                    struct document *document, struct error *error)
{
    struct setup setup = *whole->setup;
    struct test_setup tests[MOST_TESTS];
    struct run_request request = *whole;
    struct foreign_traffic foreign[MAX_PORTS];
    size_t wanted = 0;
    request.setup = &setup;
    request.tests = tests;
    request.test_count = 0;
    for (size_t i = 0; i < whole->test_count; i++) {
        const struct procedure *procedure = whole->tests[i].procedure;
        const bool can_swap = setup.sender != setup.receiver;
        const bool ours = (procedure->judges_port_a && can_swap) == swapped ||
                          (procedure->judges_both_ports && can_swap);
        wanted += ours;
        if (ours || (procedure->measures_response && setup.deployment.peer.kind == PEER_MEASURED))
            tests[request.test_count++] = whole->tests[i];
    }
    if (swapped) {
        setup.sender = whole->setup->receiver;
        setup.receiver = whole->setup->sender;
        setup.has_tap = false;
        setup.timing = setup.timing == TIMING_TAP ? TIMING_AUTO : setup.timing;
    }
    const size_t first = results->count;
    const int status = wanted > 0 ? procedures_run(&request, results, foreign, error) : 0;
    for (size_t i = 0; wanted > 0 && status == 0 && i < setup.port_count; i++)
        document->ports[i].foreign = foreign[i];
    for (size_t i = first; swapped && i < results->count; i++) {
        const struct procedure *procedure = procedure_named(results->items[i]->name);
        if (procedure && procedure->measures_response)
            text_append(results->items[i]->subject, sizeof(results->items[i]->subject),
                        "the port that stands for the peer");
    }
    return status;
}

/* One of the device's ports, and what is known of it. */
struct visit {
    const char *port;
    const struct profile_link *link; /* NULL in a profile that has none */
    struct results results;
    bool is_settled;
};

struct visits {
    struct visit items[MOST_DEVICE_PORTS];
    size_t count;
};

static bool has_failed(const struct results *results, const char *port)
{
    for (size_t i = 0; i < results->count; i++)
        if (results->items[i]->verdict == VERDICT_FAIL &&
            strcmp(results->items[i]->device_port, port) == 0)
            return true;
    return false;
}

/* A port that has failed stays even if it is no longer listed, or another would stand for it. */
static void list_visits(const struct port_sweep *sweep, struct visits *visits)
{
    const struct profile *profile = sweep->profile;
    const struct device_ports *listed = &profile->device_ports;
    for (size_t i = 0; profile->link_count == 0 && i < listed->count; i++)
        visits->items[visits->count++].port = listed->names[i];
    for (const struct profile_link *link = profile->links;
         link < profile->links + profile->link_count; link++) {
        for (size_t i = 0; i < link->interfaces.count; i++) {
            const char *port = link->interfaces.names[i];
            if (device_ports_include(listed, port) ||
                has_failed(&sweep->earlier.document.results, port))
                visits->items[visits->count++] = (struct visit){.port = port, .link = link};
        }
    }
}

/* Takes the results over, in place of those that it had. */
static void keep(struct visit *visit, struct results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        struct result *result = results->items[i];
        snprintf(result->device_port, sizeof(result->device_port), "%s", visit->port);
        snprintf(result->link, sizeof(result->link), "%s", visit->link ? visit->link->name : "");
    }
    results_release(&visit->results);
    visit->results = *results;
}

/* Moves the earlier results of that port to `taken`, if they are of that kind of link. */
static void take(struct results *earlier, const char *port, const char *link, struct results *taken)
{
    size_t kept = 0;
    for (size_t i = 0; i < earlier->count; i++) {
        struct result *result = earlier->items[i];
        if (strcmp(result->device_port, port) == 0 && strcmp(result->link, link) == 0)
            results_append(taken, result);
        else
            earlier->items[kept++] = result;
    }
    earlier->count = kept;
}

static bool was_cut_short(const struct results *results)
{
    for (size_t i = 0; i < results->count; i++)
        if (strcmp(results->items[i]->code, "interrupted") == 0 ||
            strcmp(results->items[i]->code, "halted") == 0)
            return true;
    return false;
}

/* Earlier results settle a port unless they are inconclusive, or only say why there are none. A
 * kind of link needs all of its tests too, since `config` mends it by them. */
static void take_earlier(struct port_sweep *sweep, struct visit *visit)
{
    struct results fresh = {0};
    take(&sweep->earlier.document.results, visit->port, visit->link ? visit->link->name : "",
         &visit->results);
    const struct result *headline = results_headline(&visit->results);
    const bool was_tested = headline && strcmp(headline->name, UNMEASURED_PORT) != 0;
    const bool is_judged = was_tested && headline->verdict != VERDICT_INCONCLUSIVE &&
                           !(visit->link && was_cut_short(&visit->results));
    visit->is_settled =
        is_judged ||
        (visit->link && link_is_out_of_reach(sweep->options, sweep->profile, visit->link, &fresh));
    if (!was_tested && !visit->is_settled)
        result_conclude(results_add(&fresh, UNMEASURED_PORT), VERDICT_INCONCLUSIVE,
                        "port-not-tested", "%s has not been tested. Run again with --resume.",
                        visit->port);
    if (was_tested)
        results_release(&fresh);
    else
        keep(visit, &fresh);
}

/* The document borrows the results. */
static void gather(const struct visits *visits, struct document *document)
{
    document->results.count = 0;
    for (const struct visit *visit = visits->items; visit < visits->items + visits->count; visit++)
        for (size_t i = 0; i < visit->results.count; i++)
            results_append(&document->results, visit->results.items[i]);
}

/* The pool is judged after the last port, and a run that dies before that must not leave a pass. */
static int save(const struct port_sweep *sweep, const struct visits *visits,
                enum earlier_file earlier, struct document *document, struct error *error)
{
    struct results to_come = {0};
    gather(visits, document);
    if (links_share_a_buffer(sweep->profile)) {
        result_conclude(results_add(&to_come, POOL_RESULT), VERDICT_INCONCLUSIVE, "interrupted",
                        "The run ended before it judged the headroom of all the ports together. "
                        "Run again with --resume.");
        results_append(&document->results, to_come.items[0]);
    }
    const int status =
        sweep->options->out ? out_file_write(sweep->path, document, earlier, error) : 0;
    document->results.count -= to_come.count;
    results_release(&to_come);
    return status;
}

/* The watchdog test, which may disable the port, is on the side that comes last. */
static int run_both_sides(const struct run_request *request, struct results *results,
                          struct document *document, struct error *error)
{
    const int status = run_side(request, true, results, document, error);
    return status != 0 ? status : run_side(request, false, results, document, error);
}

static int run_link(const struct port_sweep *sweep, const struct run_request *whole,
                    const struct profile_link *link, struct results *results,
                    struct document *document, struct error *error)
{
    struct link_run run;
    if (document->kind != TESTBED_MODEL && link_is_at_other_speed(whole, link, results))
        return 0;
    int status = link_run_open(&run, sweep->options, whole, link, error);
    if (status == 0)
        status = run_both_sides(&run.request, results, document, error);
    link_run_close(&run);
    link_check_results(sweep->profile, link, results);
    return status;
}

/* A port whose tests were cut short keeps what it had. Only a failure takes the place of one. */
static int run_visit(const struct port_sweep *sweep, const struct run_request *request,
                     struct visit *visit, struct document *document, struct error *error)
{
    struct results fresh = {0};
    setenv("PFCBENCH_DEVICE_PORT", visit->port, 1);
    const int status = visit->link ? run_link(sweep, request, visit->link, &fresh, document, error)
                                   : run_both_sides(request, &fresh, document, error);
    const bool needs_failure = *request->stop || has_failed(&visit->results, visit->port);
    if (status != 0 || (needs_failure && results_headline(&fresh)->verdict != VERDICT_FAIL)) {
        results_release(&fresh);
        return status;
    }
    omissions_mark_if_all_waived(&fresh);
    keep(visit, &fresh);
    return 0;
}

/* What was said of the whole switch is worked out again. Results for ports that are no longer
 * listed stay in the earlier file. */
static enum earlier_file fate_of_earlier_file(struct port_sweep *sweep)
{
    struct results of_whole = {0};
    take(&sweep->earlier.document.results, "", "", &of_whole);
    results_release(&of_whole);
    return sweep->options->given[OPTION_RESUME] && sweep->earlier.document.results.count == 0
               ? REPLACE_EARLIER
               : KEEP_EARLIER;
}

int port_sweep_run(struct port_sweep *sweep, const struct run_request *request,
                   struct document *document, struct error *error)
{
    struct visits visits = {0};
    list_visits(sweep, &visits);
    for (size_t i = 0; i < visits.count; i++)
        take_earlier(sweep, &visits.items[i]);
    document->plan = sweep->plan;
    document->interrupted = true;
    int status = save(sweep, &visits, fate_of_earlier_file(sweep), document, error);
    for (size_t i = 0; status == 0 && i < visits.count && !*request->stop; i++) {
        struct visit *visit = &visits.items[i];
        if (visit->is_settled)
            continue;
        if (document->kind != TESTBED_MODEL)
            await_cable(request, visit->port, visit->link);
        status = *request->stop ? 0 : run_visit(sweep, request, visit, document, error);
        if (request->progress.show)
            request->progress.show(request->progress.context, "", 0, 0);
        /* Each save rewrites every port. A modelled one takes no longer than that, so the model
         * saves only as the count doubles. */
        if (status == 0 && (document->kind != TESTBED_MODEL || (i & (i + 1)) == 0))
            status = save(sweep, &visits, REPLACE_EARLIER, document, error);
    }
    gather(&visits, document);
    for (size_t i = 0; i < visits.count; i++)
        free((void *)visits.items[i].results.items);
    return status;
}
