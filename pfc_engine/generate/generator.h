/* Has the engine send a job's streams, on any number of cores, and judges what comes back. */
#pragma once

#include <sched.h>

#include "pfc_engine/generate/job.h"
#include "pfc_engine/generate/snapshot.h"
#include "pfc_engine/result/result.h"
#include "traffic/engine/engine.h"

struct snapshot_watcher {
    void (*see)(void *context, const struct snapshot *snapshot); /* may be NULL */
    void *context;
};

struct generator_request {
    const struct setup *setup;
    const struct job *job;
    struct engine *engine;
    bool is_plan; /* the ports only record: nobody is listening, and nothing returns */
    /* In real time, threads on these CPUs read the captures, take the snapshots and call the
     * watcher. If it is NULL the clock can wait, and that is done between passes. */
    const cpu_set_t *helper_cpus;
    struct snapshot_watcher watcher;
};

struct calibration;
struct generator;

/* What the request points to must outlast it. */
struct generator *generator_create(struct generator_request request);
void generator_destroy(struct generator *generator);

/* Waits for the links, listens, finds any gateways, teaches the DUT our addresses, and schedules
 * the streams. Returns -EBUSY if a link seems to be in use, and -ENOLINK if one is down or its
 * gateway does not answer; no stream has then sent anything. */
int generator_prepare(struct generator *generator, struct error *error);
/* The checks with which that begins. */
int generator_check_links(struct engine *engine, picos listen, struct error *error);
/* Returns when the job is done or stopped, with every pause released. */
void generator_work(struct generator *generator);
/* Afterwards: whether there is a loss to judge, which a calibration may put down to our NICs. */
bool generator_needs_calibration(const struct generator *generator);
/* Afterwards: a `generate` result with the totals, then one for each stream. `calibration` may be
 * NULL. `foreign` gets an entry for each port. */
void generator_describe(const struct generator *generator, const struct calibration *calibration,
                        struct results *results, struct foreign_traffic *foreign);
