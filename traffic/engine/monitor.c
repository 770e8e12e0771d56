#include "traffic/engine/monitor.h"

#include <stdlib.h>

#include "traffic/engine/engine_private.h"

/* One core writes them. */
struct published_totals {
    _Atomic int64_t frames;
    _Atomic int64_t bytes;
};

struct queue_monitor {
    _Alignas(CACHE_LINE_BYTES) struct port_watcher watcher;
    const struct monitor *monitor;
    size_t port;
    struct published_totals sent;
    struct published_totals received;
    struct frame_ring *ring; /* may be NULL */
};

struct monitor {
    struct engine *engine;
    struct queue_monitor *queues[MAX_PORTS];
    struct awaited_pause *pauses;
    size_t pause_count;
};

static void add_totals(struct published_totals *totals, size_t frames, int64_t bytes)
{
    PUBLISH(totals->frames, totals->frames + (int64_t)frames);
    PUBLISH(totals->bytes, totals->bytes + bytes);
}

static void count_sent(struct port_watcher *watcher, const struct port_burst *burst, size_t taken)
{
    const struct frame_run *run = burst->runs;
    int64_t bytes = 0;
    for (int64_t left = (int64_t)taken; left > 0; left -= run++->count)
        bytes += min_i64(left, run->count) * (run->length + FCS_BYTES);
    add_totals(&((struct queue_monitor *)watcher)->sent, taken, bytes);
}

static void match_pause(const struct queue_monitor *queue, const struct port_frame *frame)
{
    for (size_t i = 0; i < queue->monitor->pause_count; i++) {
        struct awaited_pause *pause = &queue->monitor->pauses[i];
        if (pause->port == queue->port && memcmp(pause->bytes, frame->bytes, PAUSE_LENGTH) == 0)
            pause->arrivals++;
    }
}

void monitor_received(struct queue_monitor *monitor, const struct port_frame *frames, size_t count,
                      picos now)
{
    int64_t bytes = 0;
    for (const struct port_frame *frame = frames; frame < frames + count; frame++) {
        bytes += max_i64((int64_t)frame->length + FCS_BYTES, MIN_FRAME_BYTES);
        if (frame->length == PAUSE_LENGTH &&
            RARELY(get_be16(frame->bytes + ETHERNET_HEADER_BYTES - 2) == ETHERTYPE_MAC_CONTROL))
            match_pause(monitor, frame);
    }
    add_totals(&monitor->received, count, bytes);
    if (monitor->ring)
        frame_ring_add(monitor->ring, frames, count, now);
}

struct monitor *monitor_open(struct engine *engine)
{
    struct monitor *monitor = memory_zeroed(1, sizeof(*monitor));
    monitor->engine = engine;
    for (size_t port = 0; port < engine->config.port_count; port++) {
        const size_t count = engine_queue_count(engine, port);
        monitor->queues[port] = memory_on_own_lines(count, sizeof(struct queue_monitor));
        for (size_t i = 0; i < count; i++) {
            struct queue *queue = &engine->ports[port].queues[i];
            queue->monitor = &monitor->queues[port][i];
            *queue->monitor = (struct queue_monitor){{count_sent}, monitor, .port = port};
            port_watch(queue->port, &queue->monitor->watcher);
        }
    }
    return monitor;
}

void monitor_close(struct monitor *monitor)
{
    const struct engine *engine = monitor->engine;
    for (size_t port = 0; port < engine->config.port_count; port++) {
        for (size_t i = 0; i < engine_queue_count(engine, port); i++) {
            engine->ports[port].queues[i].monitor = NULL;
            port_watch(engine->ports[port].queues[i].port, NULL);
        }
        free(monitor->queues[port]);
    }
    free(monitor);
}

void monitor_await_pauses(struct monitor *monitor, struct awaited_pause *pauses, size_t count)
{
    monitor->pauses = pauses;
    monitor->pause_count = count;
}

struct ring_change {
    struct queue_monitor *monitor;
    struct frame_ring *ring;
};

static void change_ring(struct worker *worker, void *argument)
{
    const struct ring_change *change = argument;
    (void)worker;
    change->monitor->ring = change->ring;
}

void monitor_capture(struct monitor *monitor, size_t port, struct frame_ring *ring)
{
    for (size_t i = 0; i < engine_queue_count(monitor->engine, port); i++) {
        const struct queue *queue = &monitor->engine->ports[port].queues[i];
        worker_call(queue->worker, change_ring, &(struct ring_change){queue->monitor, ring});
    }
}

struct monitor_counts monitor_read(const struct monitor *monitor, size_t port)
{
    struct monitor_counts counts = {0};
    for (size_t i = 0; i < engine_queue_count(monitor->engine, port); i++) {
        const struct queue_monitor *queue = &monitor->queues[port][i];
        counts.sent.frames += queue->sent.frames;
        counts.sent.bytes += queue->sent.bytes;
        counts.received.frames += queue->received.frames;
        counts.received.bytes += queue->received.bytes;
    }
    return counts;
}
