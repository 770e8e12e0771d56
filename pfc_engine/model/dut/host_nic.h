/* A host's RDMA NIC as the device under test. Once it knows its peer's address it sends RoCEv2 on
 * the lossless priority without end. What it receives goes to its host, unless that is stalled.
 *
 * As a MAC alone it makes no frames. Its host is then a real one, on port a. */
#pragma once

#include "pfc_engine/model/dut/dut.h"

struct model_dut *host_nic_create(struct sim *sim, const struct packet_sink *wires);
