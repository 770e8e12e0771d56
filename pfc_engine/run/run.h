/* One run of a list of tests: what a test may ask of it, and what tests leave for each other. */
#pragma once

#include "pfc_engine/run/evidence.h"
#include "pfc_engine/run/request.h"
#include "pfc_engine/run/timing.h"
#include "pfc_engine/run/trial.h"

/* Sends nothing. */
struct run *run_create(const struct run_request *request, struct results *results);
/* If anything was sent, ends with an XON. */
void run_destroy(struct run *run);

/* Its lossless priority is the one under test, which may not be the profile's first. */
const struct setup *run_setup(const struct run *run);
struct engine *run_engine(const struct run *run);
/* Of all tests so far. */
struct results *run_results(const struct run *run);
const struct device_host *run_host(const struct run *run);
/* May be NULL. */
struct evidence *run_evidence(const struct run *run);
bool run_is_on_nic(const struct run *run);

/* What the checks before the first test have learnt about the tester and the DUT. */
struct preflight {
    struct span loop; /* a short frame's usual time from host to host, through the DUT */
    /* How long after a pause or a resume the DUT has surely acted. It grows if a trial shows that
     * it was too short. */
    picos reaction;
    picos first_reaction;
    bool has_leaked;
    bool forwards_back;  /* frames get from port b to port a too */
    bool barrier_passes; /* another priority is forwarded while the lossless one is paused */
    struct timing timing;
    bool pauses_calibrated; /* a calibration has tried the link's kind of pause */
    bool pauses_leave;      /* port b, by the calibration */
    bool sourceless_pauses_leave;
    bool a_is_calibrated;     /* for that kind */
    bool pauses_show;         /* at port a, by the calibration or because one has */
    bool pauses_show_plainly; /* and without its having to obey them */
    bool pause_frames_show;   /* as frames, by the calibration */
    bool counts_any_priority; /* port a does, by the calibration, while it does not obey */
    /* A bit for each priority that the DUT has stopped for. Any also proves that our pauses leave.
     */
    unsigned stopped_priorities;
    unsigned stormed_priorities; /* those on which a test may have set the DUT's watchdog off */
    bool never_stops; /* on the present priority, although our pauses leave and the cables are right
                       */
};

const struct preflight *run_preflight(const struct run *run);
/* For the preflight itself and the fixtures. A test has only the three calls below. */
struct preflight *run_amend_preflight(struct run *run);
/* The DUT's watchdog may have fired, so the next test on each priority waits until it obeys pauses
 * again. */
void run_suspect_storm(struct run *run);
/* The DUT has been seen to stop for a pause of that priority. */
void run_note_stop(struct run *run, int priority);
/* For a test that pauses every priority for a while, and then sets this back. */
void run_set_barrier_passes(struct run *run, bool passes);

/* Something that one test or fixture finds out, and that later ones use. Its owner defines one of
 * these, and a function that gives the run's copy its type. */
struct finding_kind {
    const char *name;
    size_t size;
    const void *initial; /* NULL for all zeros */
};

/* The run's copy, which is made at the first call for that name. */
void *run_finding(const struct run *run, const struct finding_kind *kind);

/* Whether the results that follow are of a test that gives the DUT cause to send pauses. */
void run_expect_pauses(struct run *run, bool expected);
/* Makes this the lossless priority in place of the profile's. */
void run_change_priority(struct run *run, const struct traffic_setup *profiles, int priority);

/* Starts a result, and with it a new count of trials. */
struct result *run_begin_result(struct run *run, const char *name, int64_t frame_bytes);
/* Adds that count. A result left unjudged is one whose trials were given up, and is told why. */
void run_end_result(struct run *run, struct result *result);
void run_progress(const struct run *run, int64_t done, int64_t total, const char *format, ...)
    PRINTF_LIKE(4);

/* The smallest numbered frame, which depends on the IP version and the VLAN tag. */
int64_t run_smallest_frame(const struct run *run);
/* The largest frame that the profile allows and the ports carry. */
int64_t run_largest_frame(const struct run *run);
/* The same, as far as production's lossless frames go. */
int64_t run_largest_lossless_frame(const struct run *run);
/* traffic.frame_size, as far as they do; or a NIC's own. */
int64_t run_usual_frame(const struct run *run);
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
/* How long a device may fall silent by itself. On a nominal link it is software, and that may be a
 * scheduler's time slices; else 0. */
picos run_device_stall(const struct run *run);
/* Whether the next frame of its flow was in the device when this one left. */
bool run_next_was_waiting(const struct run *run, const struct arrival *arrival);
/* For a NIC under test. False if so many more lossless frames had not come from it in time. */
bool run_await_nic_frames(struct run *run, int64_t count, picos timeout);
/* Sends the shortest pause, which frees a device that ignores XON. */
bool run_send_shortest_pause(struct run *run);
