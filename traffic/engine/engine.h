/* The one poll loop of the tester. It lives as long as its ports, and one thread commands it.
 *
 * That thread sets flows and a hold going, and then makes passes until it has seen what it is
 * waiting for. A pass waits, receives, and sends. It never allocates, locks, logs or touches a
 * file. See also flow.h and scheduled_flow.h for flows, hold_commands.h and pause_stream.h for
 * pauses. */
#pragma once

#include "traffic/engine/config.h"
#include "traffic/engine/foreign_traffic.h"
#include "traffic/engine/pause_activity.h"
#include "traffic/engine/port_clock.h"
#include "traffic/rdma/endpoint.h"

struct engine;
struct flow;
struct recorder;

/* Sends nothing. */
struct engine *engine_create(const struct engine_config *config);
/* If a pause was ever sent, sends an XON and waits for it to leave. */
void engine_finish(struct engine *engine);
void engine_destroy(struct engine *engine);

const struct engine_config *engine_config(const struct engine *engine);
/* Changes the lossless priority and the markings of new flows. Nothing may be held. */
void engine_set_traffic(struct engine *engine, const struct traffic_setup *traffic);
/* What our pauses stop: the lossless priority, or WHOLE_LINK. */
int engine_pause_class(const struct engine *engine);
/* The port's first queue, for questions about the port. Frames go through the engine. */
struct port *engine_port(const struct engine *engine, size_t port);
const struct port_abilities *engine_abilities(const struct engine *engine, size_t port);
int64_t engine_speed(const struct engine *engine, size_t port);
int64_t engine_largest_filler(const struct engine *engine, size_t port);
picos engine_now(const struct engine *engine);

enum halt {
    NOT_HALTED,
    HALTED_BY_SIGNAL,
    HALTED_BY_DISABLED_PORT, /* the DUT has shut its port, so nothing more can be tested */
    HALTED_BY_WRONG_NEIGHBOUR
};

/* Once it is halted, every wait returns at once. A signal or a wrong neighbour also ends every
 * scheduled flow, pause stream and replay. */
enum halt engine_halted(const struct engine *engine);
void engine_note_port_disabled(struct engine *engine);

/* Makes one pass, waiting no longer than the deadline, even if halted. Returns the time at which it
 * looked at the ports. */
picos engine_step(struct engine *engine, picos deadline);
/* The same unless halted. Returns false once halted, or once it has looked at the ports at or after
 * the deadline. */
bool engine_pass(struct engine *engine, picos deadline);
void engine_wait(struct engine *engine, picos duration);
/* Makes passes until no port has a frame waiting, within reason. */
void engine_drain(struct engine *engine);
/* The same, without telling the listeners. */
void engine_drain_unheard(struct engine *engine);
/* Receives at most a ring of frames from each queue, even if halted, and sends nothing. */
void engine_empty_rings(struct engine *engine);
/* Waits without making a pass, so that the end owes nothing to when frames come. Nothing is
 * received or refreshed meanwhile. */
void engine_spin(struct engine *engine, picos duration);
/* Makes passes until nothing has happened for `quiet`, counted from `since` at the earliest.
 * `latest` gives when something last did, or NEVER once there is nothing to wait for. A pass that
 * ends late may still have brought frames, so a stall of ours does not end the wait. */
void engine_await_quiet(struct engine *engine, picos since, picos quiet,
                        picos (*latest)(void *context), void *context);

/* Runs `control` while every core serves its own queues; its passes then serve only those of core
 * 0. Meanwhile it may use scheduled_flow.h and pause_stream.h, no test flow may send, nothing may
 * be held, and nothing is recorded. At other times the other cores rest, and the caller serves all.
 */
void engine_on_cores(struct engine *engine, void (*control)(void *context), void *context);
/* Whether core 0 alone would handle a test flow between these ports, which may then send too. */
bool engine_keeps_test_flow(const struct engine *engine, size_t from, size_t to);
size_t engine_queue_count(const struct engine *engine, size_t port);

/* These two return what the port took. A pause that is sent as bytes is the caller's to end. */
bool engine_send(struct engine *engine, size_t port, const uint8_t *bytes, size_t length,
                 bool timestamp);
size_t engine_send_run(struct engine *engine, size_t port, struct frame_run run);
/* The same on any of the port's queues, while the other cores rest. `launch_at` is as in struct
 * port_burst. */
size_t engine_load_queue(struct engine *engine, size_t port, size_t queue, struct frame_run run,
                         picos launch_at);

/* A frame at one of our ports. */
struct arrival {
    size_t port;
    struct span seen; /* when it reached the host, by the host's clock */
    const struct port_frame *frame;

    /* Of a test flow's frame, at the port that it was sent to. */
    const struct flow *flow;
    int64_t index;
    enum ecn ecn;

    /* Of any other. */
    const struct ethernet_frame *ethernet; /* NULL if it is too short */
    const struct pause *pause;             /* NULL unless a MAC would obey it */
    uint16_t quanta;                       /* that such a pause gives the lossless pause class */
    int nic_priority;                      /* of the stream of a NIC under test; else -1 */
};

static inline int64_t arrival_frame_bytes(const struct arrival *arrival)
{
    return max_i64((int64_t)arrival->frame->length + FCS_BYTES, MIN_FRAME_BYTES);
}

struct listener {
    void (*see)(void *context, const struct arrival *arrival); /* may be NULL */
    void *context;
};

enum received_frames {
    RECEIVE_FLOWS =
        1, /* the test flows' frames, and the DUT's pauses of the lossless pause class */
    RECEIVE_OTHERS = 2, /* every other frame, and all of the DUT's pauses */
    RECEIVE_ALL = RECEIVE_FLOWS | RECEIVE_OTHERS
};

/* Has `see` called for each such frame, in place of any earlier listener for them. */
void engine_on_receive(struct engine *engine, enum received_frames frames,
                       void (*see)(void *context, const struct arrival *arrival), void *context);
void engine_stop_listening(struct engine *engine, enum received_frames frames);
/* Gives every received frame to the recorder too; NULL for none. */
void engine_record(struct engine *engine, struct recorder *recorder);

/* Makes the port a RoCEv2 endpoint (traffic/rdma/endpoint.h), in place of any earlier one. Its link
 * must have been found free, and links_find_gateways() called. The port gives the addresses and the
 * limits in `config`. Passes serve it while the other cores rest. Of a NIC under test, the data
 * frames also reach the listener for RECEIVE_OTHERS. */
struct endpoint *engine_open_endpoint(struct engine *engine, size_t port,
                                      struct endpoint_config config);
/* NULL if the port has none. */
struct endpoint *engine_endpoint(const struct engine *engine, size_t port);
/* Disconnects every endpoint's hosts, and waits a moment for them. Its counters remain. */
void engine_disconnect_endpoints(struct engine *engine);

/* What a NIC under test sends: RoCEv2 from one address, which we did not number. */
struct nic_stream {
    bool heard;
    bool timestamped; /* its latest frame was */
    struct mac mac;
    enum ip_family family;
    struct ip_address address;
    int64_t frames[PRIORITIES];
    picos heard_at[PRIORITIES];
    int64_t largest_frame_bytes; /* on the lossless priority */
};

/* What a port's first queue has carried, other than scheduled flows. */
struct port_traffic {
    picos drained_at;     /* when it last had no frame waiting */
    int64_t tx_frames;    /* of test flows */
    int64_t rx_frames;    /* of test flows, and of a NIC under test */
    int64_t stray_frames; /* at a tap: frames that were on their way to port b */
    struct pause_counts pauses[PAUSE_CLASSES]; /* the DUT's, seen as frames */
    struct activity activity;                  /* of those, since engine_restart_activity() */
    int64_t own_pauses;                        /* sent by the tester, and come back here */
    struct foreign_traffic foreign;
    int64_t foreign_wire_bytes;
    int64_t intruding_frames; /* foreign, and in the lossless queue */
    struct clock_watch clock_watch;
    struct nic_stream nic;
};

const struct port_traffic *engine_traffic(const struct engine *engine, size_t port);
/* That of port b. */
const struct nic_stream *engine_nic(const struct engine *engine);
void engine_restart_activity(struct engine *engine);

/* When the DUT's pause of a priority runs out, by the frames that the port has shown. */
picos engine_paused_until(const struct engine *engine, size_t port, int priority);
/* The DUT's pauses of a pause class so far: from the NIC's counter where the port is counting by
 * that, and else from the frames. */
struct pause_counts engine_class_pauses_heard(const struct engine *engine, size_t port,
                                              int pause_class);
/* The same for the lossless pause class. */
struct pause_counts engine_pauses_heard(const struct engine *engine, size_t port);
bool engine_counts_pauses_by_nic(const struct engine *engine, size_t port);
void engine_count_pauses_by_nic(struct engine *engine, size_t port, bool by_nic);

/* Whether no port's clock has stepped, nor its timestamps wrapped, between these two calls. */
void engine_watch_clocks(struct engine *engine);
bool engine_clocks_kept_time(const struct engine *engine);
/* Starts the watch of one port alone. */
void engine_watch_clock(struct engine *engine, size_t port);
