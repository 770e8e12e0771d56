/* A fill: requests that the caller sends on a held connection, at a pace of its own, to fill the
 * buffer of a stalled NIC. They are in sequence, ask for no ACK, and are never sent again.
 * Afterwards the connection goes on from the first that the host did not take. */
#pragma once

#include "traffic/rdma/endpoint.h"

struct fill_count {
    int64_t taken; /* by the host, from the first frame on */
    bool had_gap;  /* it sent a NAK unasked, so it got a frame that it could not take */
};

/* The frame sizes from the shortest WRITE that has data to the longest that has no padding. */
int64_t fill_shortest_write(const struct connection *connection);
int64_t fill_longest_write(const struct connection *connection);
/* Builds the frame, and gives its first number. It is a WRITE, padded if the path MTU is too small
 * for the size, or a SEND if the size has no room for a WRITE's data. perftest has no buffer for a
 * SEND, so its NIC refuses that, which does the connection no harm. If not even a SEND fits, or
 * other requests are waiting to go, it changes nothing and returns OPERATION_OTHER. */
enum operation endpoint_begin_fill(struct endpoint *endpoint, const struct connection *connection,
                                   int64_t frame_bytes, struct roce_frame *frame,
                                   uint32_t *first_sequence);
/* Once the requests before the fill are done. Sends a WRITE of no bytes behind the `sent` frames,
 * which the host answers with an ACK if it took them all, and else with a NAK that says how many.
 */
void endpoint_end_fill(struct endpoint *endpoint, const struct connection *connection, int64_t sent,
                       picos now);
/* Of the latest fill, once nothing is outstanding. */
struct fill_count endpoint_fill_count(struct endpoint *endpoint,
                                      const struct connection *connection);
