/* Opens and closes the server's state, and takes each request to its handler. */
#include <stdlib.h>
#include <time.h>

#include "app/otg/otg_private.h"
#include "build_facts.h"
#include "pfc_engine/generate/generator.h"
#include "traffic/base/memory.h"

static struct otg_answer answer_of(unsigned status, json_t *json)
{
    char *body = memory_checked(json_dumps(json, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)));
    json_decref(json);
    return (struct otg_answer){status, "application/json", body, strlen(body)};
}

struct otg_answer answer_with(json_t *json)
{
    return answer_of(HTTP_OK, json);
}

struct otg_answer answer_done(struct node request)
{
    return answer_with(json_pack("{sO}", "warnings", request.reader->warnings));
}

struct otg_answer otg_refusal(unsigned status, const char *text)
{
    return answer_of(status, json_pack("{si ss s[o]}", "code", (int)status, "kind",
                                       status >= HTTP_TESTER_FAULT ? "internal" : "validation",
                                       "errors", json_clean_string(text)));
}

struct health_reading {
    const struct engine *engine;
    struct port_health *health;
};

static void ask_ports(void *argument)
{
    const struct health_reading *reading = argument;
    const struct engine_config *config = engine_config(reading->engine);
    for (size_t port = 0; port < config->port_count; port++) {
        struct port_health *health = &reading->health[port];
        *health = (struct port_health){.link_up = true};
        for (size_t queue = 0; queue < config->cores.queue_counts[port]; queue++) {
            struct port_status status;
            port_status(config->cores.queues[port][queue], &status);
            health->link_up &= status.link_up;
            health->speed_bps = status.speed_bps;
            health->drops += status.drops;
            health->link_changes += status.link_changes;
        }
        health->counts_crc_errors =
            port_read_crc_errors(config->cores.queues[port][0], &health->crc_errors);
    }
}

/* All of the model belongs to one thread. */
void read_health(struct otg *otg, struct port_health health[MAX_PORTS])
{
    struct health_reading reading = {otg->engine, health};
    if (otg->thread.is_modelled)
        engine_thread_call(&otg->thread, TASK_BETWEEN_PASSES, ask_ports, &reading);
    else
        ask_ports(&reading);
}

/* A client takes `api_spec_version` as a constraint on its own. */
static struct otg_answer get_version(struct otg *otg, struct node request)
{
    (void)otg;
    (void)request;
    return answer_with(json_pack("{ss ss ss}", "api_spec_version", ">=1.0.0,<2.0.0", "sdk_version",
                                 "", "app_version", PFCBENCH_VERSION));
}

static const struct route {
    const char *method;
    const char *path;
    handler *handle;
} routes[] = {
    {"POST", "/config", otg_set_config},
    {"GET", "/config", otg_get_config},
    {"PATCH", "/config", otg_update_config},
    {"POST", "/control/state", otg_set_control_state},
    {"POST", "/monitor/metrics", otg_get_metrics},
    {"POST", "/monitor/states", otg_get_states},
    {"POST", "/monitor/capture", otg_get_capture},
    {"GET", "/capabilities/version", get_version},
    {"GET", "/pfcbench/ports", otg_get_crc_errors},
};

static struct otg_answer refuse_route(const struct otg_request *request)
{
    struct error error;
    bool has_path = false;
    error_set(&error, 0, "%.20s %.80s is not supported. Use only:", request->method, request->path);
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        has_path |= strcmp(routes[i].path, request->path) == 0;
        text_append(error.text, sizeof(error.text), "%s %s %s", i > 0 ? "," : "", routes[i].method,
                    routes[i].path);
    }
    return otg_refusal(has_path ? HTTP_METHOD_NOT_ALLOWED : HTTP_NOT_FOUND, error.text);
}

static json_t *parse_body(const struct otg_request *request, struct reader *reader)
{
    json_error_t fault;
    json_t *body = json_loadb(request->body ? request->body : "", request->length,
                              JSON_REJECT_DUPLICATES, &fault);
    reader->failed = !body;
    if (!body)
        error_set(&reader->error, 0, "The body is not JSON: %s, at line %d, column %d", fault.text,
                  fault.line, fault.column);
    return body;
}

static struct otg_answer follow(struct otg *otg, const struct route *route,
                                const struct otg_request *request)
{
    struct reader reader = {.warnings = json_array()};
    const struct node root = {
        &reader, .json = strcmp(route->method, "GET") == 0 ? NULL : parse_body(request, &reader)};
    struct otg_answer answer = {0};
    pthread_mutex_lock(&otg->turn);
    if (engine_thread_must_end(&otg->thread))
        answer = otg_refusal(HTTP_UNAVAILABLE, "The server is stopping");
    else if (!reader.failed)
        answer = route->handle(otg, root);
    /* The configuration may now share the body, so this too is done in turn. */
    json_decref(root.json);
    pthread_mutex_unlock(&otg->turn);
    json_decref(reader.warnings);
    return answer.body ? answer : otg_refusal(HTTP_BAD_REQUEST, reader.error.text);
}

struct otg_answer otg_answer(struct otg *otg, const struct otg_request *request)
{
    if (request->length > OTG_MOST_BODY_BYTES)
        return otg_refusal(HTTP_TOO_LARGE, "The body is over 1 MiB");
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].method, request->method) == 0 &&
            strcmp(routes[i].path, request->path) == 0)
            return follow(otg, &routes[i], request);
    return refuse_route(request);
}

static void tick(void *context, picos now, bool at_rest)
{
    keep_port_rates(context, now);
    keep_safe(context, now, at_rest);
}

static void read_trusted_rates(struct otg *otg, const struct profile *profile,
                               struct calibration calibration)
{
    if (otg->thread.is_modelled)
        calibration_measure_model_receive_rate(profile, &calibration);
    for (size_t i = 0; i < otg->setup->port_count; i++)
        otg->ports[i].trusted = trusted_receive_rate(&calibration, otg->setup, otg->engine, i);
}

int otg_open(const struct profile *profile, const struct testbed *testbed,
             const struct calibration *calibration, const volatile sig_atomic_t *stop,
             picos unattended, struct otg **opened, struct error *error)
{
    struct engine_config config =
        setup_engine_config(&profile->setup, testbed->ports, testbed->clock, stop);
    config.cores = testbed->cores;
    struct engine *engine = engine_create(&config);
    const int status = generator_check_links(engine, profile->setup.listen, error);
    if (status != 0) {
        engine_destroy(engine);
        return status;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct otg *otg = *opened = memory_zeroed(1, sizeof(*otg));
    struct reader reader = {0};
    const struct node nothing = {&reader, .json = json_object()};
    *otg = (struct otg){.setup = &profile->setup,
                        .engine = engine,
                        .monitor = monitor_open(engine),
                        .thread = {engine, .is_modelled = testbed->model != NULL, tick, otg},
                        .turn = PTHREAD_MUTEX_INITIALIZER,
                        .origin_ns = now.tv_sec * (SECOND / NANOSECOND) + now.tv_nsec -
                                     engine_now(engine) / NANOSECOND,
                        .config = otg_config_read(nothing, &profile->setup, engine),
                        .unattended = unattended};
    json_decref(nothing.json);
    read_trusted_rates(otg, profile, *calibration);
    otg->thread.job = live_job_create(otg->setup, &otg->config->job, engine);
    engine_thread_open(&otg->thread);
    return 0;
}

/* A request that has its turn may need the engine yet. */
void otg_run(struct otg *otg)
{
    while (!engine_thread_must_end(&otg->thread) || pthread_mutex_trylock(&otg->turn) != 0)
        engine_thread_work(&otg->thread);
    live_job_stop(otg->thread.job, NULL);
    engine_thread_wait(&otg->thread, SETTLING_TIME);
    pthread_mutex_unlock(&otg->turn);
}

void otg_close(struct otg *otg)
{
    discard_captures(otg);
    live_job_destroy(otg->thread.job);
    engine_thread_close(&otg->thread);
    monitor_close(otg->monitor);
    engine_destroy(otg->engine);
    otg_config_destroy(otg->config);
    pthread_mutex_destroy(&otg->turn);
    free(otg);
}
