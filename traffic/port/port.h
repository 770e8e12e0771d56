/* The seam between the tester and a testbed. A caller asks what a port can do, never what it is. */
#pragma once

#include "traffic/base/units.h"
#include "traffic/frame/ethernet.h"
#include "traffic/frame/pause.h"
#include "traffic/frame/template.h"

enum {
    MAX_PORTS = 40,
    MAX_CORES = 32,
    PORT_BURST = 64
};

/* A port that steers gives UDP from source port FIRST_STEERED_PORT + n to its queue n, modulo their
 * number, and every other frame to its first queue. */
enum {
    FIRST_STEERED_PORT = 53248,
    STEERED_PORTS = 64
};

/* One thread's queues on a port. */
struct port;

/* How a port shows the pause frames that it receives. */
enum pause_view {
    PAUSES_AS_FRAMES,
    PAUSES_AS_COUNTERS, /* and never as frames */
    PAUSES_HIDDEN,
    PAUSES_UNPROVEN, /* as frames if at all, so seeing none proves nothing */
};

/* When port_read_pause_counts() counts the pauses that arrive, of the kind that the link uses. */
enum pause_counting {
    COUNTS_NEVER,
    COUNTS_ALWAYS,
    COUNTS_WHILE_OBEYING
};

/* For port_read_pause_counts(): PFC frames of every priority as one count, XON among them. Only a
 * port with COUNTS_WHILE_OBEYING may have it, and whether it moves at other times must be seen. */
enum {
    ANY_PRIORITY = PAUSE_CLASSES
};

/* Forward error correction. */
enum fec_mode {
    FEC_AS_FOUND,
    FEC_AUTO,
    FEC_OFF,
    FEC_BASER,
    FEC_RS
};

/* As ethtool spells it. */
static inline const char *fec_name(enum fec_mode mode)
{
    return (const char *[]){"as-found", "auto", "off", "baser", "rs"}[mode];
}

struct port_abilities {
    struct mac mac;
    /* A real wire spaces frames at the link's speed. Without one the speed is nominal: a frame
     * arrives whole, as soon as it is sent. */
    bool has_wire;
    bool rx_timestamps; /* on every frame, by a clock that port_read_clock() reads */
    bool tx_timestamps; /* on one frame at a time, by the same clock */
    picos timestamp_error;
    /* A receive timestamp may also be this much late, since FEC hands frames over in batches. */
    picos timestamp_lag;
    /* The most that a transmit and a receive timestamp may together lie inside the connector. */
    picos timestamp_depth;
    enum pause_view pause_view;
    enum pause_counting pause_counting; /* a port with PAUSES_UNPROVEN may count too */
    bool counts_xon;                    /* else an XON is not counted, or is counted as an XOFF */
    bool can_obey;                      /* port_obey_pfc() is worth trying */
    bool drops_our_pauses;              /* its driver is known to; false promises nothing */
    bool keeps_roce;  /* its RDMA engine is on, and takes the RoCEv2 frames that are sent to it */
    bool refused_fec; /* its driver would not set the mode that was asked for */
    /* Its timestamps and its clock are two timers, which an earlier program may have left apart. */
    bool timestamps_may_be_offset;
    bool steers;   /* else any frame may reach any of its queues */
    bool launches; /* it holds a queue back until a burst's `launch_at` */
    /* 0 unless every frame may be sent alone with its own `launch_at`, and then starts no further
     * than this from that time. */
    picos launch_error;
    int64_t rx_ring_frames;
    int64_t tx_ring_frames; /* in each queue */
    int64_t max_ip_bytes;   /* the largest IP packet that it carries */
};

/* When the instant that a receive timestamp marks really was, by the port's clock. */
static inline struct span port_timestamp_bounds(const struct port_abilities *abilities,
                                                picos timestamp)
{
    return (struct span){timestamp - abilities->timestamp_error - abilities->timestamp_lag,
                         timestamp + abilities->timestamp_error};
}

/* Pause frames have a queue of their own where the port has two, and so skip the backlog of data.
 * It has no priority: a NIC may serve the two in turn. */
enum port_queue {
    QUEUE_DATA,
    QUEUE_CONTROL,
    PORT_QUEUES
};

struct port_burst {
    const struct frame_run *runs;
    size_t count;       /* of frames in all the runs; at most PORT_BURST */
    uint32_t send_time; /* for the frames that carry one */
    bool timestamp;     /* asks for a transmit timestamp; the count must be 1 */
    picos launch_at;    /* by the port's clock; 0 to send as soon as may be */
};

struct port_frame {
    const uint8_t *bytes;
    size_t length; /* without the FCS */
    bool timestamped;
    picos timestamp; /* by the port's clock */
};

/* Counts run from when the port was opened. */
struct port_status {
    bool link_up;
    int64_t speed_bps; /* 0 if nominal or unknown */
    uint64_t link_changes;
    /* Rises whenever the tester lost a frame, in either direction, or may have. */
    uint64_t drops;
    /* The part of those that only the NIC's firmware can tell, which port_drops() leaves out. */
    uint64_t mac_drops;
};

/* Pause frames received, since any fixed time. */
struct pause_counts {
    uint64_t xoff;
    uint64_t xon;
};

enum {
    IDENTITY_BYTES = 96
};

/* What a calibration is tied to. Whatever the port can't tell is empty. */
struct port_identity {
    char driver[IDENTITY_BYTES];
    char nic[IDENTITY_BYTES]; /* the kind of card, such as its PCI vendor and device numbers */
    char firmware[IDENTITY_BYTES];
    char fec[IDENTITY_BYTES];    /* the mode in use */
    char module[IDENTITY_BYTES]; /* the transceiver's vendor and part number */
    /* Of a fixed cable, whose part number changes with its length: what all lengths share. */
    char cable_kind[IDENTITY_BYTES];
};

/* Is told of each send, once the port has taken that many of its frames. */
struct port_watcher {
    void (*sent)(struct port_watcher *watcher, const struct port_burst *burst, size_t taken);
};

/* NULL for none. */
void port_watch(struct port *port, struct port_watcher *watcher);
const struct port_abilities *port_abilities(const struct port *port);
/* Returns how many frames the port took. Fewer than asked means a full ring, which is normal. */
size_t port_send(struct port *port, enum port_queue queue, const struct port_burst *burst);
size_t port_send_run(struct port *port, enum port_queue queue, struct frame_run run,
                     bool timestamp);
/* Fewer than PORT_BURST means that none is left. The bytes last until the next call. */
size_t port_receive(struct port *port, struct port_frame frames[PORT_BURST]);
/* The start of the frame that last asked for a timestamp, once. False until it is known. */
bool port_tx_timestamp(struct port *port, picos *timestamp);
/* Only with `rx_timestamps`. */
bool port_read_clock(struct port *port, picos *time);
/* May take milliseconds, so it belongs between trials. */
void port_status(struct port *port, struct port_status *status);
/* The status's `drops` less its `mac_drops`, which takes a fraction of that. */
uint64_t port_drops(struct port *port);
/* These may take milliseconds. The first is for a port whose link is up. */
void port_identify(struct port *port, struct port_identity *identity);
/* False, with the last counts or zeros, if the port has no such counter just now or can't read it.
 * The priority may be WHOLE_LINK or ANY_PRIORITY. */
bool port_read_pause_counts(struct port *port, int priority, struct pause_counts *counts);
/* How often the read of a counter that the port should have had has failed. */
uint64_t port_failed_counter_reads(const struct port *port);
/* Frames that came with a wrong FCS, since any fixed time. False if the port has no such counter.
 */
bool port_read_crc_errors(struct port *port, uint64_t *count);
/* Has the NIC itself stop for the device's pauses, or no longer; a port is opened not obeying. The
 * link may bounce. False if it can't be done. */
bool port_obey_pfc(struct port *port, int priority, bool obey);
