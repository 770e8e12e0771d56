/* A peer's slowest response, from the result of an earlier run. */
#pragma once

#include "pfc_engine/setup.h"
#include "traffic/error.h"

/* Reads `peer->file` and fills in the rest. The result must be for this speed. */
int peer_file_read(struct peer_response *peer, int64_t speed_bps, struct error *error);
