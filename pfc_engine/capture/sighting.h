/* A record of a capture as an Ethernet frame, whatever header it had and with no FCS. */
#pragma once

#include "pfc_engine/result.h"
#include "traffic/capture/reader.h"
#include "traffic/frame/ethernet.h"

/* Stamps that wander further than this, and than half a slot, were not taken at the wire. */
#define MOST_WANDER (100 * NANOSECOND)
/* A longer step back is the clock's, and not a record out of order. */
#define LONGEST_DISORDER (10 * MILLISECOND)

enum {
    MOST_CHANNELS = 64
};

/* Where frames were seen: one interface of one file, and one direction if the file tells. */
struct channel {
    size_t file;
    size_t link;
    int64_t speed_bps; /* 0 unless the file declares it */
    picos declared_resolution;
    picos grid; /* every stamp so far is a multiple */
    int64_t frames;
    struct span stamps; /* the earliest and the latest */
    picos last_stamp;
    picos disorder;    /* the longest step back that may be a record out of order */
    bool fcs_likely;   /* the last frame that could show it had one */
    int64_t fcs_right; /* of the frames whose last bytes were tried as an FCS */
    int64_t fcs_wrong;
};

struct sighting {
    struct ethernet_frame frame; /* an address that the capture left out is zero */
    int64_t frame_bytes;         /* on the wire: with the padding and the FCS */
    bool cut;
    bool had_fcs;
    bool corrupt; /* it is not IP, and its FCS is wrong where the others' are right */
    bool stamped;
    uint8_t channel;
    picos stamp;
    int64_t era; /* stamps of different eras have different origins */
};

/* Fills in all but the channel, the stamp and the era. False if the link type is unknown, or the
 * frame ends inside its header. */
bool sighting_of(const struct capture_record *record, struct channel *channel,
                 struct sighting *sighting);
/* What the record or its cooked header says. */
enum capture_direction sighting_direction(const struct capture_record *record);

/* `fraction` is the part of a second, as the file has it. */
void channel_note_stamp(struct channel *channel, picos stamp, picos fraction);
/* What the stamps show, where that is coarser than the file declares. */
picos channel_resolution(const struct channel *channel);
/* Adds the parameters that tell it from others: its file and interface, each counted from 0. */
void channel_describe(const struct channel *channel, struct result *result);
