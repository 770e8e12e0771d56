/* The modelled plain switch. */
#include "app/profile/key_table.h"
#include "app/profile/value.h"

#define IN_PLAIN(field) IN_PROFILE(model.plain.field)

/* clang-format off */
static const struct key rows[] = {
    {"model.plain.buffer", IN_PLAIN(buffer_bytes), BUFFER_SIZE(1), .default_text = "64KiB",
     .help = "The buffer that the ports and priorities of one plain switch share."},
    {"model.plain.reserved", IN_PLAIN(reserved_bytes), BUFFER_SIZE(0), .default_text = "0",
     .help = "Each port's own buffer for the real-time priority; 0 if that shares too."},
    {"model.plain.priority", IN_PLAIN(real_time_priority), COUNT(0, 7), .default_text = "6",
     .help = "The real-time priority."},
    {"model.plain.cell", IN_PLAIN(cell_bytes), SIZE(1, MAX_FRAME_BYTES), .default_text = "1",
     .help = "The cell size of both buffers; 1 for none."},
    {"model.plain.queues", IN_PLAIN(has_priorities), CHOICE("1", "8"), .default_text = "8",
     .help = "Queues on each port: one for all frames, or one for each priority in strict order."},
    {"model.plain.forwarding", IN_PLAIN(cuts_through), CHOICE("store-and-forward", "cut-through"),
     .default_text = "store-and-forward",
     .help = "Cut-through forwards after 32 bytes and model.latency, to an idle port of one speed."},
    {"model.plain.hops", IN_PLAIN(hops), COUNT(1, MAX_PLAIN_HOPS), .default_text = "1",
     .help = "Switches in a chain. Port b is on the last, and the others are on the first."},
    {"model.plain.flow_control", IN_PLAIN(flow_control), CHOICE("off", "pause", "pfc"),
     .default_text = "off",
     .help = "The pauses that the switch obeys, and sends to a port that has a quarter of the "
             "buffer."},
    {"model.ring.outage", IN_PROFILE(model.ring.outage), TIME(0, 600 * SECOND), .default_text = "50ms",
     .help = "How long the ring carries nothing after `switchover` has broken a link; 0 if it is seamless."},
    {"model.ring.mend_outage", IN_PROFILE(model.ring.mend_outage), TIME(0, 600 * SECOND),
     .default_text = "10ms", .help = "How long the ring carries nothing after the link is mended."},
    {0},
};
/* clang-format on */

/* The profile describes one; or it runs only tests that suit one, and describes no lossless buffer.
 */
static bool means_plain_switch(struct profile *profile)
{
    for (const struct key *key = rows; key->path; key++)
        if (key->scope == SCOPE_PROFILE && profile_origin(profile, value_field(key, profile)))
            return true;
    for (size_t i = 0; i < profile->test_count; i++)
        if (!profile->tests[i].procedure->suits_plain_switch)
            return false;
    return profile->test_count > 0 && !profile_origin(profile, &profile->model_chip) &&
           !profile_origin(profile, &profile->model.xoff_bytes) &&
           !profile_origin(profile, &profile->model.headroom_bytes);
}

static int resolve(struct profile *profile, struct error *error)
{
    (void)error;
    if (profile->model.device == MODEL_AUTO && means_plain_switch(profile))
        profile->model.device = MODEL_PLAIN;
    return 0;
}

const struct key_table model_plain_keys = {rows, resolve};
