/* Who an LLDP frame says it is from. */
#pragma once

#include "traffic/frame/ethernet.h"

enum {
    LLDP_NAME_BYTES = 256
};

/* The system name as sent, which may be any bytes; empty if the frame gives none. Returns false
 * if the frame is not LLDP. */
bool lldp_system_name(const struct ethernet_frame *frame, char name[LLDP_NAME_BYTES]);
