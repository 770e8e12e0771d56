/* What the procedures of one run share. */
#pragma once

#include "pfc_engine/bench/timing.h"
#include "pfc_engine/bench/trial.h"
#include "pfc_engine/capture/evidence.h"
#include "pfc_engine/procedure/procedure.h"
#include "pfc_engine/procedure/thresholds.h"

/* What is learnt about the bench and the device before any test. */
struct survey {
    struct span loop; /* a short frame's usual time from host to host, through the device */
    /* How long after a pause or a resume the device has surely acted. It grows if a trial shows
     * that it was too short. */
    picos reaction;
    bool has_leaked;
    bool fence_passes; /* another priority is forwarded while the lossless one is paused */
    /* How long after a loss the device's first XOFF was still to come; UNSET until one is lost. */
    picos xoff_lateness;
    enum xoff_witness witness; /* the first that is worth trying */
    struct timing timing;
    bool pauses_leave; /* port b, by the calibration */
    bool pauses_show;  /* at port a, by the calibration or because one has */
    bool never_stops;  /* although our pauses do leave, and the cables are right */
};

enum peer_finding {
    PEER_NOT_MEASURED,
    PEER_BOUNDED,
    PEER_INCOMPLETE,
    PEER_IGNORES_PAUSES
};

struct run {
    const struct setup *setup;
    struct bench bench;
    struct trials trials;
    struct survey survey;
    struct results *results;
    struct progress progress;
    struct device_host host;
    struct evidence *evidence; /* may be NULL */

    /* The device's own response, for when it stands for the peer. */
    enum peer_finding peer_finding;
    struct span peer_slowest;
    struct threshold_store thresholds;
    int64_t worst_frame_bytes; /* of the last headroom sweep, or 0 */
};

/* Aborts if there is no memory. Sends nothing. */
struct run *run_create(const struct run_request *request, struct results *results);
/* If anything was sent, ends with an XON. */
void run_destroy(struct run *run);
bool run_is_on_nic(const struct run *run);

/* Starts a result, and with it a new tally of trials. */
struct result *run_begin_result(struct run *run, const char *name, int64_t frame_bytes);
/* Adds the tally. A result left unjudged is one whose trials were given up, and is told why. */
void run_end_result(struct run *run, struct result *result);
void run_progress(const struct run *run, int64_t done, int64_t total, const char *format, ...)
    PRINTF_LIKE(4);

/* The largest frame that the profile allows and the ports carry. */
int64_t run_largest_frame(const struct run *run);
/* If the ports can't carry the size, says so in the result. */
bool run_can_send(const struct run *run, int64_t frame_bytes, struct result *result);
/* A lossy priority or, if there is none, any but the one under test. */
int run_other_priority(const struct run *run);
/* The longest that a frame usually takes from its turn on the wire until the host has it back. */
picos run_transit(const struct run *run, int64_t frame_bytes);
/* How long to wait for something that should be prompt, on a host or device that stalls. */
picos run_patience(const struct run *run);
/* Hands frames over far enough ahead that the link stays full. */
struct pacer run_pacer(const struct run *run, picos interval);
