/* A sustained XOFF: the pause that the tester keeps on one port of the DUT.
 *
 * A plain hold sends each refresh when the CPU gets to it, so a stall of nearly a pause's length
 * lets it lapse. A wire-paced hold keeps the transmit ring full of pauses spaced by fillers, so
 * the NIC keeps the time; in return, a change takes as long as the ring to reach the wire. */
#pragma once

#include "traffic/engine/markers.h"
#include "traffic/engine/wire_clock.h"
#include "traffic/frame/filler.h"
#include "traffic/frame/pause.h"
#include "traffic/port/clock.h"

enum hold_style {
    HOLD_ONCE,
    HOLD_PLAIN,
    HOLD_WIRE_PACED
};

/* What the holds of a series were like, at their worst. */
struct hold_record {
    int64_t frames; /* XOFF and XON */
    int64_t holds;
    int64_t wire_paced_holds;
    picos worst_gap; /* the longest that the device may have gone between two pause frames */
    picos cover;     /* the longest host stall that the last hold was sure to survive */
};

struct hold {
    struct port *port;
    struct clock *clock;
    int64_t speed_bps;
    struct hold_frames {
        uint8_t xoff[PAUSE_LENGTH];
        uint8_t xon[PAUSE_LENGTH];
    } usual, frames;
    int64_t pause_bytes; /* one XOFF, in wire time */
    picos pause_length;
    picos longest_lead;    /* of a wire-paced hold over the wire */
    picos longest_refresh; /* NEVER, unless refreshes are to come sooner than they need */

    picos fill_until;        /* no fillers are queued past this, so that an XON can leave on time */
    struct markers *markers; /* that go around each pause; may be NULL */

    bool active;
    enum hold_style style;
    picos began;
    /* When the last XOFF or XON starts: around the send call, or by the wire's clock. */
    struct span last_sent;
    bool last_was_xoff;
    picos idle_at_last;
    struct hold_record record;
    int64_t frames_ever;

    struct filler filler;
    struct wire_clock wire;
    int64_t gap_bytes; /* of fillers still to go before the next XOFF */
    picos retry_at;
};

/* A hold must not be moved. */
void hold_init(struct hold *hold, struct port *port, struct clock *clock, const struct pause *xoff,
               int64_t speed_bps, int64_t largest_frame_bytes);
bool hold_can_pace_by_wire(const struct hold *hold);
/* Until the next hold ends, it sends these instead, as often as it would its own. */
void hold_substitute(struct hold *hold, const uint8_t xoff[PAUSE_LENGTH], const struct pause *xon);

/* These three return false, and send nothing, if the port's ring is full. */
bool hold_begin(struct hold *hold, enum hold_style style, bool timestamp);
bool hold_end(struct hold *hold, bool timestamp);
/* In a wire-paced hold: an XON, and the next XOFF exactly `gap` after it, to a byte time. The
 * shortest gap is one pause frame, and the next shortest is two. */
bool hold_lift(struct hold *hold, picos gap);
/* In a plain hold: an XON, fillers and the next XOFF, all handed over together. The gap is cut to
 * what the fillers of one burst can span. False if the port did not take them all. */
bool hold_lift_in_one_burst(struct hold *hold, picos gap);
void hold_restyle(struct hold *hold, enum hold_style style);

/* When hold_keep_up() next has something to do. */
picos hold_deadline(const struct hold *hold);
void hold_keep_up(struct hold *hold, picos now);
/* Whether an XON sent now would reach the wire no sooner than `fill_until`. */
bool hold_is_filled(const struct hold *hold, picos now);
/* How long a change may take to reach the wire. */
picos hold_delay(const struct hold *hold);
/* Whether the pause may have run out at any time since the record was last cleared. */
bool hold_lapsed(const struct hold *hold, picos now);
void hold_record_merge(struct hold_record *total, const struct hold_record *part);
