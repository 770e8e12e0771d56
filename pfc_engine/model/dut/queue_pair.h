/* One reliable connection of the modelled NIC: its requester and its responder. */
#pragma once

#include "pfc_engine/model/sim/sim.h"
#include "traffic/frame/transport.h"

enum {
    MODEL_READS_AT_ONCE = 16
};

struct queue_pair_hooks {
    struct packet_sink acks;      /* takes each ACK and NAK at once */
    void (*ready)(void *context); /* a frame may be waiting, or the state has changed */
    void *context;
};

struct queue_pair_setup {
    struct udp_spec path;
    uint32_t number;
    uint32_t peer_number;
    uint32_t path_mtu;
    uint32_t first_expected;
    uint32_t first_sent;
    picos ack_timeout;
    struct remote_buffer buffer; /* the host's */
    enum operation access;       /* what the peer may do to it */
    bool has_receives;           /* else it is never ready for a SEND */
};

/* Messages of one kind. Packets are counted from the connection's first. */
struct work_request {
    enum operation operation; /* a SEND is one packet */
    struct remote_buffer target;
    const uint8_t *payload; /* of a SEND, which must last until it is acknowledged */
    int64_t count;
};

struct model_queue_pair {
    struct sim *sim;
    struct queue_pair_hooks hooks;
    struct queue_pair_setup setup;
    bool is_open; /* an error closes it for good */
    struct roce_frame middle_of_write;
    struct roce_frame middle_of_response;
    struct timer wake;

    uint32_t expected;
    uint32_t messages;
    int64_t sends_received;
    bool sent_nak;
    struct pending_read {
        uint32_t sequence;
        uint32_t bytes;
        uint32_t packets_sent;
        picos fetched_at;
    } reads[MODEL_READS_AT_ONCE];
    size_t read_count;

    struct work_request work;
    int64_t work_begins;
    int64_t work_ends;
    int64_t acknowledged;
    int64_t next;
    int64_t highest;      /* one past the last that was ever sent */
    int64_t repair;       /* to send again by itself; or -1 */
    int64_t repaired_for; /* a loss before this is a second one, which it goes back for */
    int64_t nak_for;      /* that it has yet to act on; or -1 */
    picos nak_acts_at;
    int retries;
    struct timer ack_timer;
};

/* It must not be moved. */
void queue_pair_init(struct model_queue_pair *pair, struct sim *sim, struct queue_pair_hooks hooks);
void queue_pair_open(struct model_queue_pair *pair, const struct queue_pair_setup *setup);
void queue_pair_close(struct model_queue_pair *pair);
/* Only while it is idle. */
void queue_pair_post(struct model_queue_pair *pair, struct work_request work);
bool queue_pair_is_idle(const struct model_queue_pair *pair);
void queue_pair_receive(struct model_queue_pair *pair, const struct transport_packet *packet);
/* NULL if it has none to send now. */
struct packet *queue_pair_next_frame(struct model_queue_pair *pair);
