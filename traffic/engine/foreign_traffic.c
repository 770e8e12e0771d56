#include "traffic/engine/foreign_traffic.h"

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

static void note_neighbour(struct foreign_traffic *foreign, const struct ethernet_frame *frame,
                           const char *expected)
{
    char name[LLDP_NAME_BYTES];
    if (foreign->wrong_neighbour || !lldp_system_name(frame, name))
        return;
    const bool is_sole_sender =
        from_sole_sender(&foreign->heard_lldp, &foreign->lldp_sender, frame);
    /* A station need not repeat its name in every frame, and never gives it in its last. */
    if (is_sole_sender && name[0] == '\0' &&
        (foreign->neighbour[0] != '\0' || lldp_is_shutdown(frame)))
        return;
    memcpy(foreign->neighbour, name, strlen(name) + 1);
    foreign->wrong_neighbour = expected[0] != '\0' ? strcmp(name, expected) != 0 : !is_sole_sender;
}

void foreign_note(struct foreign_traffic *foreign, const struct ethernet_frame *frame,
                  const char *expected_neighbour)
{
    if (frame && frame_is_filler(frame))
        return;
    if (frame) {
        note_neighbour(foreign, frame, expected_neighbour);
        if (frame_is_housekeeping(frame) ||
            (frame->header.ethertype == ETHERTYPE_ARP &&
             from_sole_sender(&foreign->heard_arp, &foreign->arp_sender, frame))) {
            foreign->housekeeping_frames++;
            return;
        }
        if (foreign->foreign_frames == 0)
            foreign->first_foreign = frame->header;
    }
    foreign->foreign_frames++;
}
