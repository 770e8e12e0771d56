#include "app/profile/stream_load.h"

#include <math.h>

/* Leaves room for rounding in the sum of many rates. */
#define FULL_LINK 1.000001

/* `peak` is the share of the link that the port's streams come to. */
static int refuse_overload(const struct stream_entry *entry, const struct port_load *load,
                           double peak)
{
    const struct stream_setup *setup = entry->setup;
    const struct setup *testbed = &entry->profile->setup;
    const struct port_setup *port = &testbed->ports[setup->from];
    const char *remedy = "Lower their rates, each of which is for one copy";
    if (stream_is_cyclic(setup))
        remedy = "Lengthen the cycle, or use fewer or smaller frames";
    else if (fmax(load->first, load->last) <= FULL_LINK)
        remedy = "Lower their rates, or give the ramps the same start, ramp_time and ramp_steps";
    else if (load->has_own_timing)
        remedy = "A replay counts at its capture's mean rate, so give it a lower `rate`";
    error_set(entry->error, 0, "the streams of port %s come to %.4g%% of its %s link. %s",
              port->name, 100 * peak, speed_text(port->speed_bps).text, remedy);
    if (stream_is_cyclic(setup))
        return stream_blame(entry, &setup->cycle, "cycle");
    if (stream_is_ramp(setup) && load->first <= FULL_LINK)
        return stream_blame(entry, &setup->ramp_to, "ramp_to");
    if (setup->capture && !rate_is_given(setup->rate))
        return stream_blame(entry, entry->stream->file, "file");
    return profile_origin(entry->profile, &setup->rate) || setup->cycle != UNSET
               ? stream_blame(entry, &setup->rate, "rate")
               : stream_blame(entry, &testbed->traffic.rate, "traffic.rate");
}

int stream_add_to_load(const struct stream_entry *entry, const struct pattern *pattern,
                       struct port_load *loads)
{
    const struct stream_setup *setup = entry->setup;
    const double slot_bytes = stream_slot_bytes(setup, pattern);
    if (setup->from == NO_PORT)
        return 0;
    const int64_t speed = entry->profile->setup.ports[setup->from].speed_bps;
    const double share_of_1_pps = (double)setup->copies * 8 * slot_bytes / (double)speed;
    struct port_load *load = &loads[setup->from];
    const double first = share_of_1_pps * stream_frames_per_second(setup, pattern, speed);
    const double last = share_of_1_pps * stream_last_frames_per_second(setup, pattern, speed);
    load->first += first;
    load->last += last;
    load->highest += fmax(first, last);
    load->has_own_timing |= setup->capture && !rate_is_given(setup->rate);
    if (stream_is_ramp(setup)) {
        const struct stream_setup *other = load->ramp ? load->ramp : setup;
        load->ramps_differ |= other->start != setup->start ||
                              other->ramp_time != setup->ramp_time ||
                              other->ramp_steps != setup->ramp_steps;
        load->ramp = setup;
    }
    const double peak = load->ramps_differ ? load->highest : fmax(load->first, load->last);
    return peak <= FULL_LINK ? 0 : refuse_overload(entry, load, peak);
}
