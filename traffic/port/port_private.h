/* For implementations of a port, which begin with a struct port. The contracts are in port.h. */
#pragma once

#include "traffic/port/port.h"

struct port_operations {
    size_t (*send)(struct port *port, enum port_queue queue, const struct port_burst *burst);
    size_t (*receive)(struct port *port, struct port_frame *frames);
    bool (*tx_timestamp)(struct port *port, picos *timestamp);
    bool (*read_clock)(struct port *port, picos *time);
    void (*status)(struct port *port, struct port_status *status);
    /* These may be NULL. */
    void (*identify)(struct port *port, struct port_identity *identity);
    bool (*read_pause_counts)(struct port *port, int priority, struct pause_counts *counts);
    bool (*obey_pfc)(struct port *port, int priority, bool obey);
    uint64_t (*drops)(struct port *port);
    bool (*read_crc_errors)(struct port *port, uint64_t *count);
};

struct port {
    const struct port_operations *operations;
    struct port_abilities abilities;
    struct port_watcher *watcher;
    /* Kept by port.c, for each pause class and ANY_PRIORITY. */
    struct pause_counter {
        bool expected; /* so a read that fails is a fault */
        struct pause_counts last;
    } pause_counters[ANY_PRIORITY + 1];
    uint64_t failed_counter_reads;
};
