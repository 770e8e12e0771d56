/* Counts every frame that the ports carry, whoever made it, and captures what they receive. It
 * can't be used together with a recorder. */
#pragma once

#include <stdatomic.h>

#include "traffic/engine/engine.h"
#include "traffic/pcap/frame_ring.h"

struct monitor;

/* A frame counts with its FCS, and as no less than the shortest. */
struct frame_totals {
    int64_t frames;
    int64_t bytes;
};

struct monitor_counts {
    struct frame_totals sent;
    struct frame_totals received;
};

/* A pause frame has no number, so one of ours that a DUT passes on is known only by its bytes. */
struct awaited_pause {
    size_t port;
    uint8_t bytes[PAUSE_LENGTH];
    _Atomic int64_t arrivals;
};

/* These three are for the controller, while the other cores rest. */
struct monitor *monitor_open(struct engine *engine);
void monitor_close(struct monitor *monitor);
/* In place of any earlier ones. */
void monitor_await_pauses(struct monitor *monitor, struct awaited_pause *pauses, size_t count);

/* For the controller. `ring` may be NULL. Once it returns, no core adds to the earlier one. */
void monitor_capture(struct monitor *monitor, size_t port, struct frame_ring *ring);
/* For any thread. */
struct monitor_counts monitor_read(const struct monitor *monitor, size_t port);
