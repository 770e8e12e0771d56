/* The job, as a profile describes it. The fields are its keys; `pfcbench list keys` explains
 * each. Nothing here says which testbed it runs on. */
#pragma once

#include "pfc_engine/config/declared.h"
#include "pfc_engine/config/number_list.h"
#include "pfc_engine/formula/headroom.h"
#include "traffic/engine/config.h"

enum peer_kind {
    PEER_STANDARD,
    PEER_MEASURED,
    PEER_GIVEN,
    PEER_FROM_FILE
};

struct peer_response {
    enum peer_kind kind;
    struct span slowest; /* if given or from a file */
    char file[TEXT_BYTES];
    bool file_is_modelled;
};

struct deployment {
    int64_t cable_mm;
    bool cable_is_given;
    struct peer_response peer;
    int64_t min_frame_bytes;
    /* Where these two are not given they are the lab's, and production's may be up to the next. */
    int64_t max_frame_bytes;
    int64_t lossless_frame_bytes;
    int64_t max_frame_most_bytes;
    int64_t lossless_frame_most_bytes;
    picos local_delay; /* may be UNSET */
    picos extra_delay;
    struct margin margin;
    int64_t ports;
    int64_t priorities;
    int64_t headroom_pool_bytes; /* may be UNSET */
    int64_t small_packets_ppm;
};

/* How the time of one of our pauses is known. */
enum timing_method {
    TIMING_AUTO,
    TIMING_HARDWARE,      /* the NIC timestamps it */
    TIMING_TAP,           /* a third port timestamps the markers around it */
    TIMING_MARKERS,       /* port a timestamps them, beyond the device */
    TIMING_RX_TIMESTAMPS, /* the NIC's clock is read around the send; it timestamps only what
                             arrives */
    TIMING_SOFTWARE,      /* the CPU's clock is read around a send and a receive */
};

enum device_kind {
    DEVICE_SWITCH,
    DEVICE_NIC
};

struct setup {
    struct port_setup ports[MAX_PORTS];
    size_t port_count;
    size_t sender;            /* port a, which sends the data */
    size_t receiver;          /* port b, which receives it and sends the pauses */
    size_t others[MAX_PORTS]; /* the further ports that are cabled to the device */
    size_t other_count;
    bool has_tap;
    size_t tap;           /* hears what port b sends */
    int64_t device_kind;  /* enum device_kind; a NIC has one port, which is both a and b */
    int64_t flow_control; /* enum pause_kind */
    int64_t mtu;
    int64_t fec; /* enum fec_mode */
    struct traffic_setup traffic;
    struct deployment deployment;
    struct declared declared;
    picos watchdog; /* the device's detection time; may be UNSET */
    int64_t hold;   /* enum hold_choice */
    picos listen;
    int64_t timing;     /* enum timing_method */
    picos stream_wait;  /* for a NIC under test to begin sending */
    int64_t nic_writes; /* its stream is its own WRITEs, and not its answers to our READs */
    picos retry_budget;
    bool has_brief_trials; /* a load whose length was not given is as short as still tells */
    uint64_t seed;
};

/* What our pauses stop: the lossless priority, or WHOLE_LINK. */
static inline int setup_pause_class(const struct setup *setup)
{
    return setup->flow_control == PAUSE_WHOLE_LINK ? WHOLE_LINK : (int)setup->traffic.priority;
}

/* The speed of the link that port b pauses. */
static inline int64_t setup_speed_of_b(const struct setup *setup)
{
    return setup->ports[setup->receiver].speed_bps;
}

/* Whether the port is b, or the tap that listens to b. */
static inline bool setup_is_on_link_of_b(const struct setup *setup, size_t port)
{
    return port == setup->receiver || (setup->has_tap && port == setup->tap);
}

/* The ports that are cabled to the device: a, b, and then the others. Returns how many. */
static inline size_t setup_cabled_ports(const struct setup *setup, size_t ports[MAX_PORTS])
{
    size_t count = 0;
    ports[count++] = setup->sender;
    if (setup->receiver != setup->sender)
        ports[count++] = setup->receiver;
    for (size_t i = 0; i < setup->other_count; i++)
        ports[count++] = setup->others[i];
    return count;
}

/* For one core, with one queue on each port. `ports` has one for each of the setup's. */
struct engine_config setup_engine_config(const struct setup *setup, struct port *const *ports,
                                         struct clock *clock, const volatile sig_atomic_t *stop);
