/* How the IO devices are run and loaded. The keys of the `cyclic` test explain each field. */
#pragma once

#include "traffic/base/units.h"

enum cyclic_flow_control {
    CYCLIC_NO_FLOW_CONTROL,
    CYCLIC_PAUSE,
    CYCLIC_PFC
};

enum burst_ports {
    BURST_PORTS_AUTO,
    BURST_PORTS_SPARE,
    BURST_PORTS_ALL
};

struct cyclic_params {
    const struct job *cyclic; /* the profile's PROFINET and EtherCAT streams; there may be none */
    picos duration;
    picos max_latency;
    picos max_jitter;
    int64_t burst_bytes;
    int64_t burst_frame_bytes;
    int64_t burst_priority;
    int64_t burst_ports; /* enum burst_ports */
    int64_t searches;
    int64_t flow_control; /* enum cyclic_flow_control */
    picos pause_time;
    int64_t margin_ppm;
};
