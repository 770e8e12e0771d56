/* Shows a run of `generate` or `respond` while it goes on. */
#pragma once

#include <sched.h>

#include "pfc_engine/generate/snapshot.h"
#include "traffic/engine/scheduled_flow.h"

/* A table of the ports, and of any streams, on standard error. A thread of its own draws it, so
 * that the engine never waits. */
struct live_table;

/* `cpus` are those that the thread may use. Returns NULL unless standard error is a terminal; the
 * other two then do nothing. */
struct live_table *live_table_start(const struct engine *engine, const cpu_set_t *cpus);
/* The table shows these streams from its next drawing on. Any thread may call this. */
void live_table_set_streams(struct live_table *table, const struct snapshot *snapshot);
/* Erases the table, and frees it. */
void live_table_stop(struct live_table *table);
