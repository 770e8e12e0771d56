#include "pfc_engine/capture/sighting.h"

#include <zlib.h>

#include "traffic/frame/ip_any.h"
#include "traffic/frame/trailer.h"

/* Counters step by powers of two or ten of a nanosecond, all of which divide this. */
#define COARSEST_GRID (64 * MICROSECOND)

enum {
    STAMPS_THAT_SHOW_A_GRID = 8,
    /* Where this many frames in a row have no FCS, few of the rest are tried for one. */
    FCS_TRIES = 64,
    RIGHT_FOR_EACH_CORRUPT = 8,
};

/* Returns whether it has an FCS, right or wrong. */
static bool try_fcs(const struct captured_frame *captured, struct channel *channel,
                    struct sighting *sighting)
{
    if (channel->fcs_right == 0 && channel->fcs_wrong >= FCS_TRIES &&
        channel->frames % FCS_TRIES != 0)
        return channel->fcs_likely;
    const uint8_t *fcs = captured->frame.payload + captured->frame.payload_length - FCS_BYTES;
    if (crc32_z(0, captured->first, (size_t)(fcs - captured->first)) == get_le32(fcs)) {
        channel->fcs_right++;
        return channel->fcs_likely = true;
    }
    sighting->corrupt = channel->fcs_right >= RIGHT_FOR_EACH_CORRUPT * ++channel->fcs_wrong;
    return sighting->corrupt || (channel->fcs_likely && channel->fcs_right == 0);
}

/* An IP packet shows an FCS by its length, even if it is cut or the FCS is a stand-in. */
static bool has_fcs(const struct captured_frame *captured, struct channel *channel,
                    struct sighting *sighting)
{
    const size_t packet = ip_stated_length(&captured->frame);
    const size_t payload = captured->frame.payload_length + captured->missing;
    const size_t length = captured_length(captured);
    const bool declared = captured->fcs == FCS_DECLARED;
    if (captured->fcs == FCS_PRESENT || captured->fcs == FCS_ABSENT)
        return captured->fcs == FCS_PRESENT;
    if (length < MIN_FRAME_BYTES)
        return declared;
    if (packet > 0 && payload < packet + FCS_BYTES)
        return channel->fcs_likely = false;
    if (packet > 0 && payload == packet + FCS_BYTES && length > MIN_FRAME_BYTES + VLAN_TAG_BYTES)
        return channel->fcs_likely = true;
    if (captured->cut || !captured->first)
        return declared || channel->fcs_likely;
    return try_fcs(captured, channel, sighting) || declared;
}

void sighting_of(const struct captured_frame *captured, struct channel *channel,
                 struct sighting *sighting)
{
    struct ethernet_frame *frame = &sighting->frame;
    *frame = captured->frame;
    sighting->cut = captured->cut;
    sighting->corrupt = false;
    sighting->had_fcs = has_fcs(captured, channel, sighting);
    if (sighting->had_fcs && captured->missing <= FCS_BYTES) {
        frame->payload_length -=
            (size_t)min_i64((int64_t)frame->payload_length, FCS_BYTES - (int64_t)captured->missing);
        sighting->cut &= captured->missing == 0;
    }
    if (frame->header.ethertype != ETHERTYPE_IPV4 && !sighting->cut)
        prp_trailer_remove(frame);
    sighting->frame_bytes = max_i64(MIN_FRAME_BYTES, (int64_t)captured_length(captured) +
                                                         (sighting->had_fcs ? 0 : FCS_BYTES));
}

void channel_note_stamp(struct channel *channel, picos stamp, picos fraction)
{
    if (channel->frames++ == 0) {
        channel->grid = COARSEST_GRID;
        channel->stamps = (struct span){stamp, stamp};
    } else if (channel->last_stamp - stamp <= LONGEST_DISORDER) {
        channel->disorder = max_i64(channel->disorder, channel->last_stamp - stamp);
    }
    channel->last_stamp = stamp;
    channel->stamps =
        (struct span){min_i64(channel->stamps.low, stamp), max_i64(channel->stamps.high, stamp)};
    if (channel->grid <= channel->declared_resolution)
        return;
    for (picos rest = fraction % channel->grid; rest != 0;) {
        const picos next = channel->grid % rest;
        channel->grid = rest;
        rest = next;
    }
}

picos channel_resolution(const struct channel *channel)
{
    const bool shown =
        channel->frames >= STAMPS_THAT_SHOW_A_GRID || channel->grid % MICROSECOND == 0;
    return max_i64(channel->declared_resolution, shown ? min_i64(channel->grid, MICROSECOND) : 0);
}

void channel_describe(const struct channel *channel, struct result *result)
{
    result_parameter(result, "file", (double)channel->file);
    result_parameter(result, "interface", (double)channel->link);
    if (channel->tap_port > 0)
        result_parameter(result, "tap_port", channel->tap_port - 1);
}
