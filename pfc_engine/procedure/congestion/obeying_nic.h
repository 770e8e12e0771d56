/* A tester NIC that obeys PFC itself keeps frames in its ring. Their wait would be charged to the
 * device, and every flow of the port would stop with the paused one. */
#pragma once

#include "pfc_engine/procedure/run.h"

/* Has the device pause the port, and sees whether a frame of another priority still gets out. False
 * also where that can't be told. Its trials and pauses are left out of the result in hand. */
bool nic_obeys_pauses(struct run *run, size_t port);
