/* The work of `respond`: every port is a RoCEv2 endpoint, and each queue pair gets a result. */
#pragma once

#include "pfc_engine/config/setup.h"
#include "pfc_engine/result/metric.h"
#include "pfc_engine/result/result.h"
#include "traffic/engine/engine.h"

extern const struct result_kind respond_results[];

struct server;

/* Listens, and opens the endpoints if the links are free. NULL with the cause if they are not. */
struct server *server_open(const struct setup *setup, struct engine *engine, uint64_t seed,
                           struct error *error);
void server_destroy(struct server *server);
/* Serves until the deadline or until the engine is halted, and then disconnects and returns false.
 * It returns true earlier, with the cause and the remedy, the first time that a port refuses a
 * connection. */
bool server_work(struct server *server, picos deadline, struct error *refusal);
void server_describe(const struct server *server, struct results *results);
