/* Test flows that fill a NIC under test through its connection to our endpoint. */
#pragma once

#include "traffic/engine/flow.h"
#include "traffic/rdma/fill.h"

/* Just after a restart: makes the flow's frames a fill of the connection, which is at the port that
 * sends them. Returns what endpoint_begin_fill() does. */
enum operation flow_fill_connection(struct flow *flow, const struct connection *connection);
/* After flow_set_received(): the NIC lacked the frame that follows so many, and any others that it
 * lacked are taken to be the last. */
void flow_set_unbroken(struct flow *flow, int64_t frames);
