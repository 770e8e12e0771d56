#include "pfc_engine/formula/drain.h"

#include "pfc_engine/formula/ratio.h"

struct drain_pause drain_pause(int64_t bytes, int64_t drain_bps, int64_t speed_bps)
{
    return (struct drain_pause){wire_time(bytes, drain_bps),
                                ratio_up(2 * bytes, speed_bps, QUANTUM_BYTES * drain_bps)};
}

struct drain_watchdog drain_watchdog(int64_t bytes, int64_t slowest_bps, picos timeout)
{
    const picos drain = wire_time(bytes, slowest_bps);
    return (struct drain_watchdog){drain, ratio_up(drain, DRAIN_WATCHDOG_FACTOR, 1), timeout / 2};
}
