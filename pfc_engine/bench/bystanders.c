#include "pfc_engine/bench/bystanders.h"

#include <string.h>

#include "traffic/frame/filler.h"
#include "traffic/frame/housekeeping.h"

/* True as long as every frame has come from one station, which can be the device itself. */
static bool from_sole_sender(bool *heard, struct mac *sender, const struct ethernet_frame *frame)
{
    if (!*heard)
        *sender = frame->header.source;
    *heard = true;
    return mac_equal(sender, &frame->header.source);
}

static void note_neighbour(struct bystanders *bystanders, const struct ethernet_frame *frame,
                           const char *expected)
{
    if (bystanders->wrong_neighbour || !lldp_system_name(frame, bystanders->neighbour))
        return;
    bystanders->wrong_neighbour =
        expected[0] != '\0'
            ? strcmp(bystanders->neighbour, expected) != 0
            : !from_sole_sender(&bystanders->heard_lldp, &bystanders->lldp_sender, frame);
}

void bystanders_note(struct bystanders *bystanders, const struct ethernet_frame *frame,
                     const char *expected_neighbour)
{
    if (frame && frame_is_filler(frame))
        return;
    if (frame) {
        note_neighbour(bystanders, frame, expected_neighbour);
        if (frame_is_housekeeping(frame) ||
            (frame->header.ethertype == ETHERTYPE_ARP &&
             from_sole_sender(&bystanders->heard_arp, &bystanders->arp_sender, frame))) {
            bystanders->housekeeping_frames++;
            return;
        }
        if (bystanders->foreign_frames == 0)
            bystanders->first_foreign = frame->header;
    }
    bystanders->foreign_frames++;
}
