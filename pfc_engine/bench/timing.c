#include "pfc_engine/bench/timing.h"

const char *timing_description(const struct timing *timing)
{
    static const char *const descriptions[] = {
        [TIMING_HARDWARE] = "hardware transmit and receive stamps",
        [TIMING_RX_STAMPS] = "hardware receive stamps and the NIC's clock, uncalibrated",
        [TIMING_SOFTWARE] = "the CPU's clock, uncalibrated",
    };
    return descriptions[timing->method];
}

static struct span around(picos stamp, const struct port_abilities *abilities)
{
    return (struct span){stamp - abilities->stamp_error, stamp + abilities->stamp_error};
}

bool timing_stamp(const struct timing *timing, const struct bench *bench,
                  const struct arrival *arrival, struct span *stamp)
{
    if (timing->method == TIMING_SOFTWARE)
        *stamp = arrival->seen;
    else if (arrival->frame->stamped)
        *stamp = around(arrival->frame->stamp, bench_abilities(bench, arrival->port));
    else
        return false;
    return true;
}

bool timing_frame_start(const struct timing *timing, const struct bench *bench,
                        const struct arrival *arrival, struct span *start)
{
    if (!timing_stamp(timing, bench, arrival, start))
        return false;
    if (timing->mark == MARK_START)
        return true;
    const picos length =
        wire_time((int64_t)arrival->frame->length + FCS_BYTES, bench_speed(bench, arrival->port));
    start->low -= length;
    if (timing->mark == MARK_END)
        start->high -= length;
    return true;
}

bool timing_stamped_end(const struct bench *bench, size_t port, int64_t frame_bytes,
                        struct span *end)
{
    picos start = 0;
    if (!port_tx_stamp(bench->ports[port].port, &start))
        return false;
    *end = around(start + wire_time(frame_bytes, bench_speed(bench, port)),
                  bench_abilities(bench, port));
    return true;
}

bool timing_send_xoff(const struct timing *timing, struct bench *bench, struct span *end)
{
    const size_t port = bench->setup->receiver;
    const struct port_abilities *abilities = bench_abilities(bench, port);
    const bool by_nic_clock = timing->method == TIMING_RX_STAMPS;
    struct span call = {0, 0};
    if ((by_nic_clock && !port_read_clock(bench->hold.port, &call.low)) ||
        !bench_hold(bench, HOLD_ONCE, timing->method == TIMING_HARDWARE) ||
        (by_nic_clock && !port_read_clock(bench->hold.port, &call.high)))
        return false;
    if (by_nic_clock)
        call = (struct span){around(call.low, abilities).low, around(call.high, abilities).high};
    else
        call = bench->hold.last_sent;

    /* Without a wire, the device may take the frame as over the moment that it arrives. */
    const picos length = wire_time(MIN_FRAME_BYTES, bench_speed(bench, port));
    *end = (struct span){call.low + (abilities->has_wire ? length : 0),
                         call.high + length + timing->host_latency};
    return true;
}

struct span timing_path(const struct timing *timing, const struct bench *bench, size_t port)
{
    const struct span cable = cable_time_range(bench->setup->ports[port].cable_mm);
    /* With the other methods the host's latency already covers it. */
    const picos depth =
        timing->method == TIMING_HARDWARE ? bench_abilities(bench, port)->stamp_depth : 0;
    return (struct span){2 * cable.low, 2 * cable.high + depth};
}
