/* What a job's streams bring to each port. It shows when a loss may be the tester's doing, although
 * none of its ports counted a drop. */
#pragma once

#include "pfc_engine/config/calibration.h"
#include "pfc_engine/generate/job.h"

/* How fast a port's NIC is known to receive. */
struct trusted_rate {
    double pps;
    char mismatch[256]; /* why the calibration is not of this port; or empty */
};

/* All zeros is no load. */
struct port_loads {
    struct port_load {
        double pps;
        double wire_bps;
        uint64_t senders; /* a bit for each port */
        int64_t late_frames;
    } into[MAX_PORTS];
};

/* One stream's part, at its fastest. */
struct stream_load {
    double pps;
    double slot_bytes;
    int64_t late_frames;
};

void port_loads_add(struct port_loads *loads, const struct stream_setup *stream,
                    struct stream_load load);

/* After a stall the senders catch up at line rate, which can overflow a good DUT. Returns how many
 * frames they sent to this port in that way, or 0 if together they are no faster than it is. */
int64_t port_loads_burst_frames(const struct port_loads *loads, const struct engine *engine,
                                size_t port);

/* A NIC that gets frames faster than it can hand them to the host may drop some without counting
 * them. Returns whether the port's NIC could have dropped so many frames in so many seconds in that
 * way. If so, `why` gets the figures and the remedy. */
bool port_loads_nic_may_drop(const struct port_loads *loads, const struct engine *engine,
                             size_t port, const struct trusted_rate *trusted, double frames,
                             double seconds, struct error *why);

/* `calibration` may be NULL. This may take milliseconds. */
struct trusted_rate trusted_receive_rate(const struct calibration *calibration,
                                         const struct setup *setup, const struct engine *engine,
                                         size_t port);
