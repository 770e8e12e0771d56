/* A port's hardware clock and stamps, in picoseconds since the port was started. */
#pragma once

#include <rte_mbuf.h>

#include "traffic/clock.h"
#include "traffic/dpdk/drivers.h"

struct stamps {
    enum stamp_source source;
    uint16_t port_id;
    int field_offset;
    uint64_t flag;
    uint64_t origin_ticks;
    double picos_per_tick;
    bool awaiting_tx;
    picos asked_at;
};

/* For a started port. If its clock does not run, `source` becomes STAMPS_NONE. */
void stamps_start(struct stamps *stamps, uint16_t port_id, enum stamp_source source,
                  struct clock *host);
void stamps_stop(const struct stamps *stamps);
bool stamps_read_clock(const struct stamps *stamps, picos *time);
bool stamps_of_received(const struct stamps *stamps, const struct rte_mbuf *buffer, picos *stamp);
/* Just before the buffer is sent. */
void stamps_ask(struct stamps *stamps, struct rte_mbuf *buffer);
bool stamps_of_sent(struct stamps *stamps, picos *stamp);
