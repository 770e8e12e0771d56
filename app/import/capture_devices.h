/* Which device each captured stream belongs to, and which way it goes. */
#pragma once

#include "pfc_engine/analyze/captured_cell.h"

struct device_stream {
    const struct captured_stream *captured;
    int device;     /* from 1, in the order of the capture; an EtherCAT master counts as one */
    bool is_output; /* from a PROFINET controller to the device */
    int ordinal;    /* from 1, among the device's streams that go this way */
};

/* One for each of the cell's streams, by device, and a device's inputs before its outputs. */
void capture_devices_assign(const struct captured_cell *cell, struct device_stream *streams);
