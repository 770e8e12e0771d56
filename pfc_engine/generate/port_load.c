#include "pfc_engine/generate/port_load.h"

#include <math.h>

static void add(struct port_load *into, size_t sender, struct stream_load load)
{
    into->pps += load.pps;
    into->wire_bps += 8 * load.pps * load.slot_bytes;
    into->senders |= sender == NO_PORT ? 0 : UINT64_C(1) << sender;
    into->late_frames += load.late_frames;
}

void port_loads_add(struct port_loads *loads, const struct stream_setup *stream,
                    struct stream_load load)
{
    if (stream->to == NO_PORT || stream_is_pauses(stream))
        return;
    add(&loads->into[stream->to], stream->from, load);
    if (stream_last_port(stream) != stream->to)
        add(&loads->into[stream->from], stream->to, load);
}

int64_t port_loads_burst_frames(const struct port_loads *loads, const struct engine *engine,
                                size_t port)
{
    const struct port_load *load = &loads->into[port];
    int64_t senders_bps = 0;
    for (size_t sender = 0; sender < engine_config(engine)->port_count; sender++)
        if (load->senders >> sender & 1)
            senders_bps += engine_speed(engine, sender);
    return senders_bps > engine_speed(engine, port) ? load->late_frames : 0;
}

/* The DUT can deliver no more than the link carries. */
static double arriving_pps(const struct port_loads *loads, const struct engine *engine, size_t port)
{
    const struct port_load *load = &loads->into[port];
    if (load->pps == 0 || !engine_abilities(engine, port)->has_wire)
        return 0;
    return load->pps * fmin(1, (double)engine_speed(engine, port) / load->wire_bps);
}

/* Two ports of one card share its receiver. Which ports do is not known, so the busiest other one
 * is counted. */
double port_loads_nic_pps(const struct port_loads *loads, const struct engine *engine, size_t port)
{
    const double own = arriving_pps(loads, engine, port);
    double busiest_other = 0;
    for (size_t other = 0; other < engine_config(engine)->port_count; other++)
        if (other != port)
            busiest_other = fmax(busiest_other, arriving_pps(loads, engine, other));
    return own > 0 ? own + busiest_other : 0;
}

double trusted_receive_pps(const struct calibration *calibration, const struct setup *setup,
                           const struct engine *engine, size_t port)
{
    struct error difference;
    if (!calibration || calibration->port_count == 0)
        return ASSUMED_RECEIVE_PPS;
    const struct calibrated_port now =
        calibration_port_of(&setup->ports[port], engine_port(engine, port));
    if (!calibration_find(calibration, &now, &difference))
        return ASSUMED_RECEIVE_PPS;
    return fmax(ASSUMED_RECEIVE_PPS, calibration->receive_pps * (1 + 1.0 / CLOCK_TOLERANCE_ONE_IN));
}
