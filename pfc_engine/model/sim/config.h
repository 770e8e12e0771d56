/* The model's settings. The fields are the profile's `model` keys, and `pfcbench list keys`
 * explains each. */
#pragma once

#include "pfc_engine/model/sim/faults.h"
#include "traffic/base/gate_list.h"
#include "traffic/base/rate.h"
#include "traffic/frame/ip.h"
#include "traffic/port/port.h"

enum {
    MAX_SWITCHES = 8,
    MAX_PLAIN_HOPS = 64
};

enum storm_action {
    STORM_DROPS,
    STORM_FORWARDS,
    STORM_DISABLES
};
enum mark_at {
    MARK_AT_DEQUEUE,
    MARK_AT_ENQUEUE
};
enum fabric_topology {
    FABRIC_CHAIN,
    FABRIC_RING
};

enum lldp_mode {
    LLDP_ANSWERS,
    LLDP_ALWAYS,
    LLDP_OFF
};

struct buffer_config {
    int64_t shared_bytes; /* 0 for fixed thresholds */
    int64_t alpha_ppm;
    int64_t headroom_pool_bytes; /* 0 for no limit */
    int64_t descriptors;         /* 0 for no limit */
};

struct intake_config {
    int64_t pps; /* 0 for no limit */
    int64_t xoff_bytes;
    int64_t headroom_bytes;
};

struct ecn_config {
    int64_t kmin_bytes;
    int64_t kmax_bytes;
    int64_t pmax_ppm;
    int64_t mark_at; /* enum mark_at */
    int64_t drops_not_ect;
};

struct model_dcqcn {
    picos cnp_delay;
    picos cnp_interval;
    picos timer;
};

enum plain_flow_control {
    PLAIN_NO_FLOW_CONTROL,
    PLAIN_PAUSE,
    PLAIN_PFC
};

struct plain_config {
    int64_t buffer_bytes;
    int64_t reserved_bytes; /* 0: the real-time priority shares the buffer */
    int64_t real_time_priority;
    int64_t cell_bytes;
    int64_t has_priorities;
    int64_t cuts_through;
    int64_t hops;
    int64_t flow_control; /* enum plain_flow_control */
};

struct ring_config {
    picos outage;
    picos mend_outage;
};

enum model_device_kind {
    MODEL_AUTO,
    MODEL_SWITCH,
    MODEL_PLAIN,
    MODEL_NIC,
    MODEL_MAC
};
enum model_timer {
    TIMER_FROM_RECEIPT,
    TIMER_FROM_STOP
};
enum model_timestamps {
    MODEL_TIMESTAMPS_TX_RX,
    MODEL_TIMESTAMPS_RX,
    MODEL_TIMESTAMPS_NONE
};
enum model_timestamp_at {
    MODEL_TIMESTAMP_AT_START,
    MODEL_TIMESTAMP_AT_END
};

enum model_counts {
    MODEL_COUNTS_ALWAYS,
    MODEL_COUNTS_OBEYING,
    MODEL_COUNTS_TOTAL
};

enum model_nic {
    MODEL_NIC_IDEAL,
    MODEL_NIC_CONNECTX_6,
    MODEL_NIC_CONNECTX_7,
    MODEL_NIC_E810,
    MODEL_NIC_X520
};

struct model_tester {
    int64_t nic;        /* enum model_nic */
    int64_t timestamps; /* enum model_timestamps */
    int64_t pauses;     /* enum pause_view */
    int64_t timestamp_at;
    picos timestamp_step;
    int64_t clock_ppm;
    picos bus_latency;
    picos bus_jitter;
    int64_t bus_bps; /* 0 for no limit, as are the three rates */
    int64_t card_ports;
    int64_t send_pps;      /* of each queue */
    int64_t port_send_pps; /* of all of them */
    int64_t launches;
    picos launch_error;
    int64_t cores; /* as many as the profile lists */
    int64_t receive_pps;
    int64_t fifo_frames;
    int64_t queues_take_turns;
    picos frame_cost;
    picos receive_cost;
    picos status_time;
    picos clock_time;
    picos timestamp_time;
    picos response;
    picos stall;
    picos shortest_stall;
    picos stall_interval;
    int64_t ring_frames;
    picos phy_delay;
    int64_t counts_only_obeying; /* enum model_counts */
    int64_t fec;                 /* 0 for RS-FEC */
    int64_t fec_batches;
    int64_t module; /* only tells one calibration from another */
    int64_t calibrated;
};

enum model_nic_host {
    HOST_STREAMS,
    HOST_RUNS_PERFTEST
};

enum model_recovery {
    RECOVERS_BY_GO_BACK_N,
    RECOVERS_SELECTIVELY
};

struct model_host_nic {
    int64_t host;      /* enum model_nic_host */
    int64_t recovery;  /* enum model_recovery */
    picos early_retry; /* 0 if it always waits for its ACK timeout */
    picos nak_delay;
    int64_t message_frames;
    int64_t ring_frames;
};

enum disruption_kind {
    DISRUPTION_NONE,
    DISRUPTION_LINK_DOWN,
    DISRUPTION_LINK_SLOWS,
    DISRUPTION_DEVICE_DIES,
    DISRUPTION_NO_BUFFERS,
    DISRUPTION_BUSY_CORE,
    DISRUPTION_FOREIGN_FRAMES,
    DISRUPTION_CLOCK_STEPS,
    DISRUPTION_TIMESTAMPS_WRAP,
    DISRUPTION_KINDS,
};

struct model_disruption {
    int64_t kind; /* enum disruption_kind */
    picos at;
    picos length; /* 0 for good */
    int64_t port; /* counted round the wiring's */
    picos step;
};

struct model_config {
    int64_t device; /* enum model_device_kind */
    picos response;
    picos response_jitter;
    picos resume;
    picos slow_response;
    picos pause_delay;
    picos latency;
    int64_t timer; /* enum model_timer */
    int64_t xoff_bytes;
    int64_t xon_bytes;
    int64_t headroom_bytes;
    int64_t extra_headroom_bytes[PRIORITIES]; /* that each has beyond that */
    int64_t cell_bytes;
    int64_t threshold_jitter_cells;
    int64_t drop_jitter_cells;
    int64_t leak_out_frames;
    int64_t leak_out_bytes;
    picos watchdog_detect; /* 0 for no watchdog */
    picos watchdog_restore;
    picos watchdog_poll;
    int64_t watchdog_action; /* enum storm_action */
    struct fault_set faults;
    int64_t fault_period;
    struct rate forwarding_limit;
    struct model_disruption disruption; /* the `model.mishap` keys */
    struct model_tester tester;
    struct model_host_nic nic;
    int64_t has_counters;
    int64_t declares_delay;
    uint8_t lossless; /* a bit for each priority; 0 for the wiring's */
    struct buffer_config buffer;
    struct intake_config intake;
    struct ecn_config ecn;
    int64_t share_ppm[PRIORITIES]; /* 0 for strict priority */
    struct gate_list gates;
    int64_t gate_clock_ppm;
    int64_t switches;
    int64_t topology;         /* enum fabric_topology */
    int64_t lldp;             /* enum lldp_mode */
    int64_t dcbx_dialect;     /* enum dcbx_dialect */
    struct model_dcqcn dcqcn; /* of the NIC, which has the same ports */
    struct plain_config plain;
    struct ring_config ring;
};

static inline bool model_has_fault(const struct model_config *config, enum model_fault fault)
{
    return config->faults.planted[fault];
}

/* How the DUT is cabled and configured. */
struct model_wiring {
    size_t port_count;
    int64_t speed_bps[MAX_PORTS];
    int64_t cable_mm[MAX_PORTS];
    size_t sender; /* cable faults lie between these two */
    size_t receiver;
    int64_t mtu;
    int64_t frame_bytes;   /* that a NIC sends */
    int vlan;              /* that it tags them with; negative for none */
    enum ip_family family; /* that it sends them over */
    bool loopback;         /* those two are cabled to each other, and not to the DUT */
    bool has_tap;
    size_t tap; /* hears what the receiver sends */
    int lossless_priority;
    int lossless_dscp;
    uint8_t lossless_set; /* a bit for each lossless priority, that one included */
    uint8_t priority_of_dscp[64];
    bool link_pause;                                    /* 802.3x instead of PFC */
    struct ip_address gateways[MAX_PORTS][IP_FAMILIES]; /* it routes if any is set */
    uint64_t seed;
};
