/* An LLDP frame, with DCBX tables in either dialect. */
#pragma once

#include "traffic/frame/dcbx.h"

enum {
    DCBX_FRAME_BYTES = 1024,
    DCBX_MOST_WRITTEN_APPLICATIONS = 65,
    DCBX_LONGEST_NAME_BYTES = 64
};

/* Names are cut at the longest, and the port's must not be empty. */
struct lldp_sender {
    struct mac mac;
    const char *system_name;
    const char *port_name;
    uint16_t lifetime_s; /* 0 tells the peer to forget the sender */
};

/* Writes the tables that are present, or none if `dcbx` is NULL. An application entry that the
 * dialect has no selector for is left out. Returns the frame's length. */
size_t dcbx_write(uint8_t bytes[DCBX_FRAME_BYTES], const struct lldp_sender *sender,
                  const struct dcbx *dcbx);
/* A class for each priority: strict where its weight is 0, and else with a whole percent in
 * proportion to the weight. The percents come to 100. */
struct dcbx_ets dcbx_ets_of_weights(enum dcbx_dialect dialect, const int64_t weights[PRIORITIES]);
