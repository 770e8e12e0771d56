/* The endpoint's state. Only the files of this folder include this. */
#pragma once

#include "traffic/base/random.h"
#include "traffic/frame/cm.h"
#include "traffic/rdma/endpoint.h"

enum {
    MOST_HOST_READS = 256, /* more than a request can ask for */
    LONGEST_ACK_LENGTH = 96,
    DIALOGUE_BYTES = 1024,
    RPING_BYTES = 65536,
};

/* The order in which numbered frames arrive, whether or not they are accepted. */
struct arrival_order {
    uint32_t next; /* after the latest frame */
    uint32_t highest;
    bool went_back; /* with the latest frame */
};

struct responder {
    uint32_t expected;
    uint32_t message_number;
    struct arrival_order order;
    enum operation in_message; /* OPERATION_OTHER between messages */
    bool has_gap;
    bool withholds;
    bool holds_nak;
    bool refuses;
    uint8_t owed; /* the syndrome to send, or 0 */
    bool owes_cnp;
    picos next_cnp_at;
    /* An ACK with both of its numbers and its syndrome at 0. */
    uint8_t ack[LONGEST_ACK_LENGTH];
    size_t ack_length;
    size_t first_read;
    size_t read_count;
    struct host_read {
        uint32_t sequence;
        uint32_t bytes; /* that are left */
        uint32_t message_number;
        bool begun;
    } reads[MOST_HOST_READS];
    /* Of each READ that has any, the responses that were never sent. */
    struct unsent_responses {
        uint32_t sequence; /* of the first */
        uint32_t bytes;
    } unsent[MOST_HOST_READS];
    size_t unsent_count;
};

struct message {
    enum operation operation;
    struct remote_buffer buffer; /* a SEND has only a size */
    uint8_t *data;               /* to send, or to READ into; NULL for zeros, or to discard */
    int64_t first;               /* its packets, by position */
    int64_t end;
};

#define OPEN_FILL INT64_MAX

/* The latest of fill.h, by position. */
struct fill {
    int64_t first;
    int64_t end; /* OPEN_FILL until the caller has sent it all */
    int64_t gap; /* that a NAK named before then; else OPEN_FILL */
};

/* Positions count packets from the connection's first, and don't wrap. */
struct requester {
    uint32_t first_sequence;
    int64_t acknowledged;
    int64_t next;    /* to send */
    int64_t reached; /* the most that `next` has been */
    int64_t posted;
    struct arrival_order order; /* of READ responses */
    bool has_gap;
    picos waiting_since;
    picos silent_since;
    picos resume_at; /* after the host was not ready */
    struct message stream;
    size_t stream_depth; /* 0 without a stream */
    struct fill fill;
    size_t first_message;
    size_t message_count;
    struct message messages[MOST_OUTSTANDING_MESSAGES];
};

/* With one perftest or rping program. */
struct dialogue {
    struct queue_pair *pair; /* NULL if this place is free */
    uint8_t heard[DIALOGUE_BYTES];
    size_t heard_bytes;
    bool owes_answer; /* to what was heard */
    bool is_holding;  /* that answer back */
    picos spoke_at;
    int rping_step;
    uint32_t rping_bytes;
    uint8_t said[RPING_BYTES];
};

struct queue_pair {
    struct connection connection; /* first, so that one leads to the other */
    bool is_queued;
    struct dialogue *dialogue; /* that it carries, or NULL */
    struct dialogue *owner;    /* the perftest dialogue that named it, or NULL */
    struct responder responder;
    struct requester requester;

    struct cm_message reply;
    uint8_t manager_dscp;
    bool is_for_rping;
    bool owes_manager; /* its reply, or its request to disconnect */
    int manager_tries;
    picos manager_sent_at;
};

struct endpoint {
    struct endpoint_config config;
    struct endpoint_counters counters;
    struct random random;
    bool is_closing;
    const struct icrc_patch *sequence_patch; /* of an ACK */
    const struct icrc_patch *aeth_patch;
    size_t next_place;
    size_t places_used;
    picos timers_at;
    picos excused_until;
    picos wire_free_at;
    picos output_at;
    picos offered_at; /* when the frames to send were last asked for */

    /* The queue pairs that have something to send take turns. */
    struct queue_pair *turns[MOST_CONNECTIONS];
    size_t first_turn;
    size_t turn_count;

    /* The NAK for a withheld frame, while it is among the frames to send. */
    struct withheld_frame *unsent_nak;
    size_t unsent_nak_index;

    /* The queue pair with a stream of READs, or NULL; and how far those have left the port. */
    const struct queue_pair *reader;
    picos response_time; /* the least that one of its responses takes on the link */
    int64_t asked;
    picos asked_at;
    int64_t surely_asked; /* before the frames that are now being received arrived */

    size_t first_unsent;
    size_t output_count;
    struct frame_run runs[ENDPOINT_BURST];
    struct frame_template templates[ENDPOINT_BURST];
    uint8_t frames[ENDPOINT_BURST][TRANSPORT_LONGEST_LENGTH];

    struct dialogue dialogues[MOST_DIALOGUES];
    struct queue_pair pairs[MOST_CONNECTIONS];
};

static inline struct queue_pair *pair_of(struct endpoint *endpoint,
                                         const struct connection *connection)
{
    return &endpoint->pairs[connection->queue_pair % MOST_CONNECTIONS];
}

/* Whether the caller may send the next request itself. */
static inline bool requester_has_sent_all(const struct requester *requester)
{
    return requester->next == requester->posted && requester->stream_depth == 0 &&
           requester->fill.end != OPEN_FILL;
}

static inline bool is_open(const struct queue_pair *pair)
{
    return pair->connection.state != CONNECTION_UNUSED &&
           pair->connection.state != CONNECTION_CLOSED;
}

static inline bool is_same_host(const struct udp_spec *a, const struct udp_spec *b)
{
    return a->ipv6 == b->ipv6 && ip_address_equal(&a->destination, &b->destination) &&
           mac_equal(&a->ethernet.destination, &b->ethernet.destination);
}

/* Gives the queue pair a turn to send. */
static inline void wake(struct endpoint *endpoint, struct queue_pair *pair)
{
    endpoint->output_at = 0;
    if (!pair->is_queued)
        endpoint->turns[(endpoint->first_turn + endpoint->turn_count++) % MOST_CONNECTIONS] = pair;
    pair->is_queued = true;
}

static inline void count_payload(struct connection_counters *counters, size_t bytes, bool is_last,
                                 picos now)
{
    counters->active.low = min_i64(counters->active.low, now);
    counters->active.high = now;
    counters->payload_bytes += (int64_t)bytes;
    counters->messages += is_last;
}

/* A frame that steps back begins a retry, unless the next goes on from the highest: then it was
 * only late. Returns the change in the number of retries. */
static inline int follow_order(struct arrival_order *order, uint32_t sequence, uint32_t packets,
                               struct connection_counters *counters)
{
    const int32_t step = sequence_lead(sequence, order->next);
    const int32_t lead = sequence_lead(sequence, order->highest);
    const bool was_late = order->went_back && step > 0 && lead == 0;
    counters->reordered_frames += was_late;
    counters->repeated_frames += (lead < 0) - was_late;
    order->went_back = step < 0;
    order->next = sequence + packets;
    if (lead >= 0)
        order->highest = order->next;
    return order->went_back - was_late;
}

/* endpoint.c: room for the next frame to send, or NULL; and then its length. */
uint8_t *output_room(struct endpoint *endpoint);
void output_add(struct endpoint *endpoint, size_t length);

/* Each `_write` makes a frame that is owed, and returns its length. */

/* manager.c */
void manager_receive(struct endpoint *endpoint, const struct udp_spec *way_back,
                     const struct cm_message *message);
void manager_disconnect(struct endpoint *endpoint, struct queue_pair *pair);
void manager_check_time(struct endpoint *endpoint, struct queue_pair *pair, picos now);
size_t manager_write(struct queue_pair *pair, uint8_t *frame, picos now);

/* responder.c */
void responder_start(struct queue_pair *pair, uint32_t first_sequence);
void responder_receive(struct endpoint *endpoint, struct queue_pair *pair,
                       const struct transport_packet *packet, picos now);
void responder_release_nak(struct endpoint *endpoint, struct queue_pair *pair);
void responder_check_time(const struct endpoint *endpoint, struct queue_pair *pair, picos now);
size_t responder_write_ack(struct endpoint *endpoint, struct queue_pair *pair, uint8_t *frame);
size_t responder_write_response(struct queue_pair *pair, uint8_t *frame, picos now);

/* requester.c */
/* There must be room for it. */
void requester_post(struct endpoint *endpoint, struct queue_pair *pair, struct message message,
                    picos now);
void requester_receive(struct endpoint *endpoint, struct queue_pair *pair,
                       const struct transport_packet *packet, picos now);
void requester_check_time(struct endpoint *endpoint, struct queue_pair *pair, picos now);
/* The message that it would send a packet of, or NULL. */
const struct message *requester_next(struct endpoint *endpoint, struct queue_pair *pair, picos now);
size_t requester_write(struct queue_pair *pair, const struct message *message, uint8_t *frame);

/* fill.c: a NAK that allows a retry, for a frame of the fill. */
void fill_take_nak(struct endpoint *endpoint, struct queue_pair *pair, int64_t position, picos now);

/* dialogue.c */
/* Takes a SEND that is in order. False if it can't yet, so that the host has to send it again. */
bool dialogue_hear(struct endpoint *endpoint, struct queue_pair *pair,
                   const struct transport_packet *packet, picos now);
/* Says what is owed, once our earlier messages are acknowledged. */
void dialogue_go_on(struct endpoint *endpoint, struct dialogue *dialogue, picos now);
void dialogue_check_time(struct endpoint *endpoint, struct queue_pair *pair, picos now);
void dialogue_end(struct endpoint *endpoint, struct queue_pair *pair);
