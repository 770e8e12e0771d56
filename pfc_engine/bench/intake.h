/* Sorts each frame that the bench receives: ours, the device's pause, a NIC's stream, or a
 * bystander's. */
#pragma once

#include "pfc_engine/bench/bench.h"

enum {
    FIRST_FLOW_QUEUE_PAIR = 0x100
};

void intake_frame(struct bench *bench, struct arrival *arrival);
