/* What the handlers of requests share. A handler runs on its client's thread, one at a time. */
#pragma once

#include <pthread.h>

#include "app/otg/config.h"
#include "app/otg/engine_thread.h"
#include "pfc_engine/generate/port_load.h"

/* For a few frames of ours to leave, and to pass the DUT. */
#define SETTLING_TIME (5 * MILLISECOND)

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_TESTER_FAULT = 500,
    HTTP_UNAVAILABLE = 503
};

/* What a port says of itself. */
struct port_health {
    uint64_t drops;
    uint64_t link_changes;
    uint64_t crc_errors;
    int64_t speed_bps; /* 0 if it is not known */
    bool counts_crc_errors;
    bool link_up;
};

struct timed_counts {
    picos at;
    struct monitor_counts counts;
};

struct port_state {
    struct timed_counts older, newer; /* for its rates */
    struct monitor_counts cleared;
    uint64_t drops_when_cleared;
    uint64_t crc_errors_when_configured;
    struct trusted_rate trusted;

    struct frame_ring *capture; /* the latest; may be NULL */
    bool is_capturing;
    uint64_t drops_before_capture;
    bool capture_has_gaps;
};

/* Of a flow's two ports together. */
struct mishaps {
    uint64_t drops;
    uint64_t link_changes;
};

struct flow_state {
    picos started_at;
    struct mishaps at_start;
    struct mishaps at_end;
    struct stream_progress judged; /* when `at_end` was read */
    int64_t pauses_before;         /* that had arrived, if it is of pauses */
    /* Of a storm that the tester ended: until when its client took it to be running. Else 0. */
    _Atomic picos missed_until;
    bool is_kept; /* the job has been built again since it ran, so its counts are these: */
    struct stream_progress kept;
};

struct otg {
    const struct setup *setup;
    struct engine *engine;
    struct monitor *monitor;
    struct engine_thread thread;
    pthread_mutex_t turn; /* held while a request is answered */
    int64_t origin_ns;    /* when the engine's clock read 0, since 1970 */

    struct otg_config *config;
    struct port_state ports[MAX_PORTS]; /* in the profile's order */
    picos cleared_at;                   /* their counts */
    struct flow_state flows[OTG_MOST_FLOWS];

    picos unattended;
    picos asked_at; /* by any client */
    int64_t foreign_frames;
    picos foreign_until; /* the links are taken to be in use */
    picos sent_at;       /* the last tick at which a flow was running */
};

/* A handler acts only if its reader has refused nothing, and otherwise returns REFUSED. */
#define REFUSED ((struct otg_answer){0})
typedef struct otg_answer handler(struct otg *otg, struct node request);

/* otg.c */
/* It takes over the reference. */
struct otg_answer answer_with(json_t *json);
/* With the reader's warnings. */
struct otg_answer answer_done(struct node request);
/* For each of the profile's ports. On a NIC this takes milliseconds, so it is not left to a core
 * that polls. */
void read_health(struct otg *otg, struct port_health health[MAX_PORTS]);

/* control.c */
handler otg_set_config, otg_get_config, otg_update_config, otg_set_control_state;
/* On the engine's thread: ends what nobody attends to, and listens. */
void keep_safe(struct otg *otg, picos now, bool at_rest);

/* What the engine's thread has read, and then the ports. */
struct readings {
    struct otg *otg;
    struct stream_progress flows[OTG_MOST_FLOWS];
    struct timed_counts older[MAX_PORTS], now[MAX_PORTS];
    struct ip_interface interfaces[OTG_MOST_ADDRESSES];
    struct port_health health[MAX_PORTS];
};

/* tester_faults.c */
struct mishaps mishaps_of_flow(const struct stream_setup *stream, const struct port_health *health);
/* These return whether the counts of a flow or a port of the configuration can't be trusted, and if
 * so say why. */
bool find_flow_fault(const struct readings *readings, size_t place, struct error *error);
bool find_port_fault(const struct readings *readings, size_t place, struct error *error);

/* metrics.c */
handler otg_get_metrics, otg_get_states, otg_get_crc_errors;
/* These three are for the engine's thread. */
struct stream_progress read_progress(const struct otg *otg, size_t flow);
void keep_port_rates(struct otg *otg, picos now);
void clear_port_counts(struct otg *otg, const struct port_health *health);

/* capture.c */
handler otg_set_capture_state, otg_get_capture;
/* On the engine's thread. */
void discard_captures(struct otg *otg);
