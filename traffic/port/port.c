#include "traffic/port/port_private.h"

void port_watch(struct port *port, struct port_watcher *watcher)
{
    port->watcher = watcher;
}

const struct port_abilities *port_abilities(const struct port *port)
{
    return &port->abilities;
}

size_t port_send(struct port *port, enum port_queue queue, const struct port_burst *burst)
{
    const size_t taken = port->operations->send(port, queue, burst);
    if (port->watcher && taken > 0)
        port->watcher->sent(port->watcher, burst, taken);
    return taken;
}

size_t port_send_run(struct port *port, enum port_queue queue, struct frame_run run, bool timestamp)
{
    return port_send(
        port, queue,
        &(struct port_burst){.runs = &run, .count = run.count, .timestamp = timestamp});
}

size_t port_receive(struct port *port, struct port_frame frames[PORT_BURST])
{
    return port->operations->receive(port, frames);
}

bool port_tx_timestamp(struct port *port, picos *timestamp)
{
    return port->operations->tx_timestamp(port, timestamp);
}

bool port_read_clock(struct port *port, picos *time)
{
    return port->operations->read_clock(port, time);
}

void port_status(struct port *port, struct port_status *status)
{
    *status = (struct port_status){0};
    port->operations->status(port, status);
}

uint64_t port_drops(struct port *port)
{
    struct port_status status;
    if (port->operations->drops)
        return port->operations->drops(port);
    port_status(port, &status);
    return status.drops - status.mac_drops;
}

void port_identify(struct port *port, struct port_identity *identity)
{
    *identity = (struct port_identity){0};
    if (port->operations->identify)
        port->operations->identify(port, identity);
}

/* A NIC that counts only while it obeys still lists its 802.3x counter at other times. */
static bool always_has_counter(const struct port *port, int priority)
{
    const enum pause_counting counting = port->abilities.pause_counting;
    return priority == WHOLE_LINK ? counting != COUNTS_NEVER
                                  : priority != ANY_PRIORITY && counting == COUNTS_ALWAYS;
}

bool port_read_pause_counts(struct port *port, int priority, struct pause_counts *counts)
{
    struct pause_counter *counter = &port->pause_counters[priority];
    if (port->operations->read_pause_counts &&
        port->operations->read_pause_counts(port, priority, counts)) {
        *counter = (struct pause_counter){.expected = true, .last = *counts};
        return true;
    }
    port->failed_counter_reads += counter->expected || always_has_counter(port, priority);
    *counts = counter->last;
    return false;
}

uint64_t port_failed_counter_reads(const struct port *port)
{
    return port->failed_counter_reads;
}

bool port_read_crc_errors(struct port *port, uint64_t *count)
{
    *count = 0;
    return port->operations->read_crc_errors && port->operations->read_crc_errors(port, count);
}

bool port_obey_pfc(struct port *port, int priority, bool obey)
{
    const bool done =
        port->operations->obey_pfc && port->operations->obey_pfc(port, priority, obey);
    if (port->abilities.pause_counting == COUNTS_WHILE_OBEYING)
        port->pause_counters[priority] = (struct pause_counter){.expected = done && obey};
    return done;
}
