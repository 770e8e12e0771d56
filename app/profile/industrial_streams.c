#include "app/profile/industrial_streams.h"

#include "traffic/frame/ethercat.h"
#include "traffic/frame/profinet.h"

enum {
    USUAL_FRAME_BYTES = 128,
    USUAL_DATAGRAMS = 3
};

/* With no IP header, only a tag can carry a priority. EtherCAT seldom has one. */
static void derive_marking(const struct traffic_setup *traffic, struct stream_setup *setup)
{
    unless_set(&setup->vlan, traffic->vlan);
    if (setup->kind == KIND_PROFINET || setup->priority != UNSET)
        unless_set(&setup->vlan, 0);
    unless_set(&setup->priority, setup->vlan == UNSET ? 0 : PROFINET_PRIORITY);
}

/* No two frames of a port are due together, so that they leave in one order every cycle. */
static void derive_phases(struct industrial_layout *layout, const struct setup *testbed,
                          struct stream_setup *setup)
{
    const size_t port = setup->from == NO_PORT ? setup->to : setup->from;
    setup->phase =
        max_i64(setup->phase, slot_time(setup->mix.sizes[0], testbed->ports[port].speed_bps));
    unless_set(&setup->start, layout->next_start[port] % setup->cycle);
    if (setup->from != NO_PORT)
        layout->next_start[port] = setup->start + setup->copies * setup->phase;
}

static int check_shape(const struct stream_entry *entry)
{
    const struct stream_setup *setup = entry->setup;
    if (setup->mix.count > 1 || setup->mix.sizes[0] > CYCLIC_LONGEST_FRAME_BYTES) {
        error_set(entry->error, 0, "a cyclic stream has one size, from %d to %d B", MIN_FRAME_BYTES,
                  CYCLIC_LONGEST_FRAME_BYTES);
        return stream_blame(entry, &setup->mix, "frame_size");
    }
    if (setup->cycle < PROFINET_TICK || setup->cycle > LONGEST_CYCLE ||
        (setup->kind == KIND_PROFINET && setup->cycle % PROFINET_TICK != 0)) {
        error_set(entry->error, 0, "%s is no cycle of this protocol. Use %s31.25us to 512ms",
                  time_text(setup->cycle).text,
                  setup->kind == KIND_PROFINET ? "a multiple of 31.25us, from " : "");
        return stream_blame(entry, &setup->cycle, "cycle");
    }
    if (setup->phase != UNSET &&
        (setup->copies - 1) > (setup->cycle - 1) / max_i64(1, setup->phase)) {
        error_set(entry->error, 0,
                  "%ld copies this far apart don't fit in one cycle. Use at most %s",
                  (long)setup->copies, time_text(setup->cycle / setup->copies).text);
        return stream_blame(entry, &setup->phase, "phase");
    }
    if (!setup->reflect || (setup->to != NO_PORT && setup->to != setup->from))
        return 0;
    error_set(entry->error, 0,
              "it takes a second port of ours to send frames back. Name one as `to`");
    return stream_blame(entry, &setup->reflect, "reflect");
}

static int number_frames(struct industrial_layout *layout, const struct stream_entry *entry)
{
    struct stream_setup *setup = entry->setup;
    unless_set(&setup->frame_id, PROFINET_FIRST_RT_ID + layout->frame_ids);
    layout->frame_ids += setup->copies;
    for (int64_t id = setup->frame_id; id < setup->frame_id + setup->copies; id++) {
        if (id <= UINT16_MAX && profinet_id_is_cyclic((uint16_t)id))
            continue;
        error_set(entry->error, 0,
                  "0x%04lx is no ID of a cyclic frame. Keep every copy within 0x8000 to 0xfbff, or "
                  "0x0100 to 0x0fff for IRT",
                  (unsigned long)id);
        return stream_blame(entry, &setup->frame_id, "frame_id");
    }
    return 0;
}

static int fit_datagrams(const struct stream_entry *entry)
{
    struct stream_setup *setup = entry->setup;
    const int64_t most =
        (int64_t)ethercat_most_datagrams((size_t)setup->mix.sizes[0], setup->vlan != UNSET);
    unless_set(&setup->datagrams, min_i64(USUAL_DATAGRAMS, most));
    if (setup->datagrams <= most)
        return 0;
    error_set(entry->error, 0, "a frame of %ld B has room for %ld. Lower it, or raise frame_size",
              (long)setup->mix.sizes[0], (long)most);
    return stream_blame(entry, &setup->datagrams, "datagrams");
}

int industrial_stream_add(struct industrial_layout *layout, const struct stream_entry *entry)
{
    struct stream_setup *setup = entry->setup;
    unless_set(&setup->cycle, MILLISECOND);
    if (setup->mix.count == 0)
        setup->mix = (struct size_mix){{USUAL_FRAME_BYTES}, {1}, 1};
    setup->mix.weights[0] = 1;
    const int status = check_shape(entry);
    if (status != 0)
        return status;
    derive_marking(&entry->profile->setup.traffic, setup);
    derive_phases(layout, &entry->profile->setup, setup);
    unless_set(&setup->device, layout->last_device + 1);
    layout->last_device = max_i64(layout->last_device, setup->device + setup->copies - 1);
    return setup->kind == KIND_PROFINET ? number_frames(layout, entry) : fit_datagrams(entry);
}
