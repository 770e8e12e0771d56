/* What a loopback cable has shown of the tester's own ports. A calibration file is a result
 * document, so this is written to and read from results. */
#pragma once

#include "pfc_engine/config/setup.h"
#include "pfc_engine/result/result.h"

enum {
    CALIBRATED_PORTS = 2,
    BOTH_KEEP_UP_PERCENT = 98 /* as near to all of the link as that figure can show */
};

/* Which end of a frame a receive timestamp marks. */
enum timestamp_mark {
    MARK_UNKNOWN,
    MARK_START,
    MARK_END
};

/* From a reading of a clock, just before a send, until the frame is timestamped on its return; with
 * the cable and the frame's own length taken out. */
struct host_delay {
    bool known;
    struct span mean;
    picos least;
    picos usual_most; /* that 99 in 100 stay under */
};

struct calibrated_port {
    char name[NAME_BYTES];
    struct port_identity identity;
    char mac[IDENTITY_BYTES]; /* of a real card; else empty */
    int64_t speed_bps;
    bool pauses_leave; /* these are true only where it was seen */
    bool shows_pauses;
    bool shows_them_plainly;      /* without having to obey them */
    bool shows_frames;            /* and not just a count of them */
    bool may_be_counts;           /* shown plainly, in a file that does not say how */
    bool counts_any_priority;     /* its count for ANY_PRIORITY moves while it does not obey */
    bool sourceless_pauses_leave; /* with a source address of all zeros */
    bool fillers_leave;
    bool fillers_fail; /* they were tried, and not seen to take up the wire */
};

struct calibration {
    bool is_modelled;
    bool a_is_unlike; /* of a run's copy: its port a is of no kind that was calibrated */
    struct calibrated_port ports[CALIBRATED_PORTS];
    size_t port_count;
    enum pause_kind flow_control; /* what it found of pauses says nothing of the other kind */
    enum timestamp_mark mark;
    struct host_delay timestamp_depth; /* from a transmit timestamp instead of a reading */
    struct host_delay send;            /* by the NIC's clock and receive timestamp */
    struct host_delay loop;            /* by the CPU's clock, until the host has the frame */
    /* The smallest frame that port a sends back to back from a loaded ring; 0 if none was. */
    int64_t line_rate_from_bytes;
    bool obeys; /* port a stopped for pauses when told to, and took this long over them: */
    struct span obey_response;
    picos worst_stall; /* 0 if it was not watched for */
    /* These are 0 if they were not measured. */
    double loss_free_64_pps;
    double receive_pps; /* that port b took in with all its cores, of the smallest frames */
    double receive_bps; /* and on the wire, of the largest */
    double both_sending_percent; /* of its link, that the slower port fills while both send */
};

/* The port as it is now. Its link must be up. */
struct calibrated_port calibration_port_of(const struct port_setup *setup, struct port *port);
/* The entry for that same port. NULL, with what differs, if there is none. */
const struct calibrated_port *calibration_find(const struct calibration *calibration,
                                               const struct calibrated_port *port,
                                               struct error *difference);

/* What holds for a run on these two ports, which may have changed roles. A figure of one kind of
 * port, at one speed, says nothing of another. */
struct calibration calibration_for_ports(const struct calibration *calibration,
                                         const struct calibrated_port *a,
                                         const struct calibrated_port *b);
/* The same kind of card, with the same driver. */
bool calibration_is_same_nic(const struct calibrated_port *one,
                             const struct calibrated_port *other);

/* The result that lists the tests which the host can run. It comes last. */
#define CALIBRATION_SCOPE "tests-on-this-host"

/* Adds the delays to `summary`, and a result for each port with the summary's verdict. */
void calibration_describe(const struct calibration *calibration, struct result *summary,
                          struct results *results);
/* False unless the results are a finished calibration's. */
bool calibration_read(const struct results *results, struct calibration *calibration);
