/* A port's hardware clock and timestamps, in picoseconds since its clock was fitted. */
#pragma once

#include <rte_mbuf.h>

#include "traffic/port/clock.h"
#include "traffic/port/dpdk/drivers.h"

struct timestamps {
    enum timestamp_source source;
    uint16_t port_id;
    int field_offset;
    uint64_t flag;
    uint64_t origin_ticks;
    double picos_per_tick;
    uint64_t launch_flag; /* 0 unless the port schedules its sending */
    bool awaiting_tx;
    picos asked_at;
};

/* For a started port, with `source` and `port_id` filled in. Then either share a clock or fit one.
 * If the timestamps can't be had, or the clock does not run, `source` becomes TIMESTAMPS_NONE. */
void timestamps_enable(struct timestamps *timestamps);
/* If both ports read one counter, gives them one origin and rate, so that their timestamps compare.
 */
bool timestamps_share_clock(struct timestamps *timestamps, const struct timestamps *fitted);
void timestamps_fit_clock(struct timestamps *timestamps, struct clock *host);
bool timestamps_read_clock(const struct timestamps *timestamps, picos *time);
bool timestamps_of_received(const struct timestamps *timestamps, const struct rte_mbuf *buffer,
                            picos *timestamp);
/* Just before the buffer is sent. */
void timestamps_ask(struct timestamps *timestamps, struct rte_mbuf *buffer);
bool timestamps_of_sent(struct timestamps *timestamps, picos *timestamp);
/* Before the port starts, since that is when a driver looks for the flag. False if it can't. */
bool timestamps_enable_launch(struct timestamps *timestamps);
/* The buffer, and all behind it in its queue, wait until that time. */
void timestamps_launch(const struct timestamps *timestamps, struct rte_mbuf *buffer, picos time);
