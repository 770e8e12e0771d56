/* A host's RDMA NIC as the device under test. Once it knows its peer's address it sends RoCEv2 on
 * the lossless priority without end. What it receives goes to its host, unless that is stalled. */
#pragma once

#include "pfc_engine/model/device.h"

struct model_device *host_nic_create(struct world *world, struct receiver wire);
