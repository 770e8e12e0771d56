#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "pfc_engine/formula/warning.h"
#include "pfc_engine/measure/metrics.h"
#include "pfc_engine/run/pause_activity.h"
#include "pfc_engine/run/run_private.h"
#include "traffic/base/memory.h"

#define LONGEST_USUAL_STALL (250 * MILLISECOND)
#define SOFTWARE_DEVICE_STALL (40 * MILLISECOND)
enum {
    LEAD_FRAMES = 4
};

const struct metric_description run_metrics[] = {
    {"trials", "trials", .sense = NOT_COMPARED},
    {.include = hold_metrics},
    {"leaked_frames", "our XOFF let through", .sense = NEITHER_IS_WORSE, .place = IN_DIAGNOSTICS},
    {"voided_trials", "discarded trials", .sense = NOT_COMPARED, .place = IN_DETAILS},
    {.include = pause_activity_metrics},
    {.include = warning_metrics},
    {0},
};

struct run *run_create(const struct run_request *request, struct results *results)
{
    struct run *run = memory_zeroed(1, sizeof(*run));
    run->setup = *request->setup;
    run->findings = memory_zeroed(1, sizeof(*run->findings));
    run->results = results;
    run->progress = request->progress;
    run->host = request->host;
    struct engine_config config =
        setup_engine_config(&run->setup, request->ports, request->clock, request->stop);
    if (request->cores && request->cores->count > 1)
        config.cores = *request->cores;
    run->engine = engine_create(&config);
    run->evidence = evidence_start(run->engine, &run->preflight.timing, request->evidence_folder,
                                   request->modelled);
    return run;
}

void run_destroy(struct run *run)
{
    engine_finish(run->engine);
    evidence_stop(run->evidence);
    engine_destroy(run->engine);
    for (size_t i = 0; i < run->findings->count; i++)
        free(run->findings->items[i].value);
    free(run->findings->items);
    free(run->findings);
    free(run);
}

bool run_is_on_nic(const struct run *run)
{
    return run->setup.device_kind == DEVICE_NIC;
}

const struct setup *run_setup(const struct run *run)
{
    return &run->setup;
}

struct engine *run_engine(const struct run *run)
{
    return run->engine;
}

struct results *run_results(const struct run *run)
{
    return run->results;
}

const struct device_host *run_host(const struct run *run)
{
    return &run->host;
}

struct evidence *run_evidence(const struct run *run)
{
    return run->evidence;
}

const struct preflight *run_preflight(const struct run *run)
{
    return &run->preflight;
}

struct preflight *run_amend_preflight(struct run *run)
{
    return &run->preflight;
}

/* Some tests pause further priorities, which the preflight may not have tried yet. */
void run_suspect_storm(struct run *run)
{
    if (run->preflight.stopped_priorities != 0)
        run->preflight.stormed_priorities = (1U << PRIORITIES) - 1;
}

void run_note_stop(struct run *run, int priority)
{
    run->preflight.stopped_priorities |= 1U << priority;
}

void run_set_barrier_passes(struct run *run, bool passes)
{
    run->preflight.barrier_passes = passes;
}

void *run_finding(const struct run *run, const struct finding_kind *kind)
{
    struct finding_store *store = run->findings;
    for (size_t i = 0; i < store->count; i++)
        if (store->items[i].name == kind->name || strcmp(store->items[i].name, kind->name) == 0)
            return store->items[i].value;
    void *value = memory_zeroed(1, kind->size);
    if (kind->initial)
        memcpy(value, kind->initial, kind->size);
    store->items = memory_for_one_more(store->items, store->count, sizeof(*store->items));
    store->items[store->count++] = (struct stored_finding){kind->name, value};
    return value;
}

void run_expect_pauses(struct run *run, bool expected)
{
    run->provokes_pauses = expected;
}

struct result *run_begin_result(struct run *run, const char *name, int64_t frame_bytes)
{
    struct result *result = results_add(run->results, name);
    trials_reset(run);
    pause_activity_begin(run);
    result_parameter(result, "frame_size", (double)frame_bytes);
    result_parameter(result, "priority", (double)run->setup.traffic.priority);
    return result;
}

void run_end_result(struct run *run, struct result *result)
{
    trials_describe(run, result);
    pause_activity_describe(run, result);
    const int64_t *voided = run->trials.voided;
    if (voided[VOID_WATCHDOG] + voided[VOID_LEAK] + voided[VOID_NOTHING_ARRIVED] > 0)
        run_suspect_storm(run);
    if (result->reason[0] == '\0') {
        struct error explanation;
        trials_explain(run, &explanation);
        result_conclude_from(result, VERDICT_INCONCLUSIVE, &explanation);
    }
    evidence_end_result(run->evidence, result);
}

void run_progress(const struct run *run, int64_t done, int64_t total, const char *format, ...)
{
    if (!run->progress.show)
        return;
    char activity[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(activity, sizeof(activity), format, arguments);
    va_end(arguments);
    run->progress.show(run->progress.context, activity, done, total);
}

static int64_t frame_overhead(const struct run *run)
{
    return run->setup.traffic.vlan == UNSET ? UNTAGGED_OVERHEAD_BYTES : TAGGED_OVERHEAD_BYTES;
}

static int64_t ports_mtu(const struct run *run)
{
    return min_i64(engine_abilities(run->engine, run->setup.sender)->max_ip_bytes,
                   engine_abilities(run->engine, run->setup.receiver)->max_ip_bytes);
}

int64_t run_smallest_frame(const struct run *run)
{
    return traffic_smallest_frame(&run->setup.traffic);
}

int64_t run_largest_frame(const struct run *run)
{
    return min_i64(run->setup.mtu, ports_mtu(run)) + frame_overhead(run);
}

int64_t run_largest_lossless_frame(const struct run *run)
{
    return min_i64(run->setup.deployment.lossless_frame_bytes, run_largest_frame(run));
}

bool run_can_send(const struct run *run, int64_t frame_bytes, struct result *result)
{
    const int64_t largest = ports_mtu(run) + frame_overhead(run);
    if (frame_bytes > largest)
        result_tester_lacks(
            result, "frame-size",
            "The tester's ports carry frames of at most %ld B. Raise their MTU, or use a "
            "smaller size.",
            (long)largest);
    return frame_bytes <= largest;
}

int run_other_priority(const struct run *run)
{
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (!number_list_has(&run->setup.declared.lossless, priority))
            return priority;
    return run->setup.traffic.priority == 0 ? 1 : 0;
}

/* The frame is sent twice, and may wait behind one other. */
picos run_transit(const struct run *run, int64_t frame_bytes)
{
    return run->preflight.loop.high +
           slot_time(frame_bytes, engine_speed(run->engine, run->setup.sender)) +
           2 * slot_time(frame_bytes, engine_speed(run->engine, run->setup.receiver));
}

picos run_patience(const struct run *run)
{
    return min_i64(LONGEST_USUAL_STALL, engine_hold_limit(run->engine) / 4) +
           2 * run->preflight.reaction;
}

struct pacer run_pacer(const struct run *run, picos interval)
{
    return pacer_make(interval, max_i64(LEAD_FRAMES * interval, run->preflight.loop.high));
}

picos run_device_stall(const struct run *run)
{
    return engine_abilities(run->engine, run->setup.receiver)->has_wire ? 0 : SOFTWARE_DEVICE_STALL;
}

int64_t run_usual_frame(const struct run *run)
{
    return run_is_on_nic(run)
               ? min_i64(engine_nic(run->engine)->largest_frame_bytes, run_largest_frame(run))
               : min_i64(run->setup.traffic.frame_bytes, run_largest_frame(run));
}

void run_change_priority(struct run *run, const struct traffic_setup *profiles, int priority)
{
    struct traffic_setup *traffic = &run->setup.traffic;
    *traffic = *profiles;
    traffic->map.mapped |= UINT64_C(1) << profiles->dscp;
    traffic->map.priority[profiles->dscp] = (uint8_t)profiles->priority;
    traffic->dscp = traffic_dscp(profiles, priority);
    traffic->priority = priority;
    engine_set_traffic(run->engine, traffic);
}

/* It was if it followed this one back to back, or if it was sent a whole transit earlier. */
bool run_next_was_waiting(const struct run *run, const struct arrival *arrival)
{
    const struct flow *flow = arrival->flow;
    if (arrival->index + 1 >= flow_sent(flow))
        return false;
    const picos slot = slot_time(flow_frame_bytes(flow), engine_speed(run->engine, flow_to(flow)));
    const picos next_turn = flow_turn_of(flow, arrival->index + 1);
    return next_turn - flow_turn_of(flow, arrival->index) <= slot ||
           next_turn + run_transit(run, flow_frame_bytes(flow)) <= arrival->seen.low + slot;
}

bool run_await_nic_frames(struct run *run, int64_t count, picos timeout)
{
    const int64_t *heard = &engine_nic(run->engine)->frames[run->setup.traffic.priority];
    const picos deadline = engine_now(run->engine) + timeout;
    const int64_t wanted = *heard + count;
    while (*heard < wanted && engine_pass(run->engine, deadline))
        continue;
    return *heard >= wanted;
}

bool run_send_shortest_pause(struct run *run)
{
    const struct pause shortest = pause_for_class(setup_pause_class(&run->setup), 1);
    return engine_send_pause(run->engine, run->setup.receiver, &shortest);
}
