/* What a switch or an idle kernel says on a link with nobody else on it. */
#pragma once

#include "traffic/frame/ethernet.h"

/* Spanning tree, LLDP and CDP, pauses, IGMP, MLD and IPv6 neighbour discovery. Not ARP, which is
 * as likely to come from a host. */
bool frame_is_housekeeping(const struct ethernet_frame *frame);
