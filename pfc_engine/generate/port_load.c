#include "pfc_engine/generate/port_load.h"

#include <math.h>

/* What a NIC is taken to receive without a calibration: a 10G link full of the smallest frames. */
#define ASSUMED_RECEIVE_PPS 15e6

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
static struct port_load arriving(const struct port_loads *loads, const struct engine *engine,
                                 size_t port)
{
    struct port_load load = loads->into[port];
    if (load.pps == 0 || !engine_abilities(engine, port)->has_wire)
        return (struct port_load){0};
    load.pps *= fmin(1, (double)engine_speed(engine, port) / load.wire_bps);
    return load;
}

/* Two ports of one card share its receiver. Which ports do is not known, so the busiest other one
 * is counted. */
static struct port_load card_load(const struct port_loads *loads, const struct engine *engine,
                                  size_t port)
{
    const struct port_load own = arriving(loads, engine, port);
    struct port_load busiest = {0};
    for (size_t other = 0; other < engine_config(engine)->port_count; other++) {
        const struct port_load load = arriving(loads, engine, other);
        if (other != port && own.pps > 0 && load.pps > busiest.pps)
            busiest = load;
    }
    return (struct port_load){.pps = own.pps + busiest.pps,
                              .late_frames = own.late_frames + busiest.late_frames};
}

/* A card that is overrun may slow down, but is taken to receive at least half its trusted rate.
 * Late frames came in bursts, so any of them may be dropped too. */
bool port_loads_nic_may_drop(const struct port_loads *loads, const struct engine *engine,
                             size_t port, const struct trusted_rate *trusted, double frames,
                             double seconds, struct error *why)
{
    const struct port_load card = card_load(loads, engine, port);
    if (card.pps <= trusted->pps ||
        frames > (card.pps - trusted->pps / 2) * seconds + (double)card.late_frames)
        return false;
    error_set(why, 0,
              "it got up to %.3g Mpps, and is trusted only up to %.3g. Lower the rate%s or use "
              "larger frames; or, if the NIC is faster, run `pfcbench calibrate` and set "
              "`calibration`",
              card.pps / 1e6, trusted->pps / 1e6,
              card.pps > arriving(loads, engine, port).pps ? ", send to one port at a time" : "");
    if (trusted->mismatch[0] != '\0')
        error_set(why, 0, "%s. The present calibration does not fit %s", why->text,
                  trusted->mismatch);
    return true;
}

static double with_tolerance(double measured_pps)
{
    return measured_pps * (1 + 1.0 / CLOCK_TOLERANCE_ONE_IN);
}

/* A NIC that kept up with a slow link may be faster than that link could show. One that did not is
 * taken to be no faster on any of its ports, at any speed. Keeping up means the rate of 64 B
 * frames, which a calibration with larger ones, as over IPv6, can't show. */
static double assumed_pps(const struct calibration *calibration, const struct calibrated_port *port)
{
    const struct calibrated_port *receiver = &calibration->ports[calibration->port_count - 1];
    const double received_pps = with_tolerance(calibration->receive_pps);
    const bool fell_short =
        received_pps > 0 &&
        received_pps < (double)SECOND / (double)slot_time(MIN_FRAME_BYTES, receiver->speed_bps);
    return fell_short && calibration_is_same_nic(port, receiver)
               ? fmin(ASSUMED_RECEIVE_PPS, received_pps)
               : ASSUMED_RECEIVE_PPS;
}

/* The calibration has the receive rate of its port b, which says nothing of another kind of NIC. */
struct trusted_rate trusted_receive_rate(const struct calibration *calibration,
                                         const struct setup *setup, const struct engine *engine,
                                         size_t port)
{
    if (!calibration || calibration->port_count == 0)
        return (struct trusted_rate){.pps = ASSUMED_RECEIVE_PPS};
    const struct calibrated_port now =
        calibration_port_of(&setup->ports[port], engine_port(engine, port));
    struct trusted_rate trusted = {.pps = assumed_pps(calibration, &now)};
    struct error difference;
    if (!calibration_find(calibration, &now, &difference)) {
        text_append(trusted.mismatch, sizeof(trusted.mismatch), "%s", difference.text);
        return trusted;
    }
    const double measured_pps = calibration_for_ports(calibration, &now, &now).receive_pps;
    trusted.pps = fmax(trusted.pps, with_tolerance(measured_pps));
    return trusted;
}
