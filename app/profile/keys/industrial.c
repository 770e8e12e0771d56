/* The parameters of the industrial tests, and the modelled plain switch. */
#include "pfc_engine/procedure/industrial/industrial.h"
#include "app/profile/keys/rows.h"
#include "app/profile/streams.h"
#include "app/profile/value.h"

#define IN_CYCLIC(field) IN_TEST(industrial.field, &cyclic_procedure)
#define IN_DEPTH(field) IN_TEST(field, &buffer_depth_procedure)
#define IN_PLAIN(field) IN_PROFILE(model.plain.field)

/* clang-format off */
static const struct key rows[] = {
    {"model.plain.buffer", IN_PLAIN(buffer_bytes), BUFFER_SIZE(1), .preset = "64KiB",
     .help = "The buffer that the ports and priorities of one plain switch share."},
    {"model.plain.reserved", IN_PLAIN(reserved_bytes), BUFFER_SIZE(0), .preset = "0",
     .help = "Each port's own buffer for the real-time priority; 0 if that shares too."},
    {"model.plain.priority", IN_PLAIN(real_time_priority), COUNT(0, 7), .preset = "6",
     .help = "The real-time priority."},
    {"model.plain.cell", IN_PLAIN(cell_bytes), SIZE(1, MAX_FRAME_BYTES), .preset = "1",
     .help = "The cell size of both buffers; 1 for none."},
    {"model.plain.queues", IN_PLAIN(has_priorities), CHOICE("1", "8"), .preset = "8",
     .help = "Queues on each port: one for all frames, or one for each priority in strict order."},
    {"model.plain.forwarding", IN_PLAIN(cuts_through), CHOICE("store-and-forward", "cut-through"),
     .preset = "store-and-forward",
     .help = "Cut-through forwards after 32 bytes and model.latency, to an idle port of one speed."},
    {"model.plain.hops", IN_PLAIN(hops), COUNT(1, 64), .preset = "1",
     .help = "Switches in a chain. Port b is on the last, and the others are on the first."},
    {"model.plain.flow_control", IN_PLAIN(flow_control), CHOICE("off", "pause", "pfc"),
     .preset = "off",
     .help = "The pauses that it obeys, and sends to a port that has a quarter of the buffer."},

    {"duration", IN_CYCLIC(duration), TIME(MILLISECOND, LONGEST_DURATION),
     .unless_set = "2s, or what 20 cycles and 2 to 40 bursts take", .help = "How long the cell runs."},
    {"max_latency", IN_CYCLIC(max_latency), TIME(NANOSECOND, 2 * SECOND), .unless_set = "one cycle",
     .help = "A frame that takes longer has missed its cycle. A reflected one must be back by then."},
    {"max_jitter", IN_CYCLIC(max_jitter), TIME(NANOSECOND, 2 * SECOND), .unless_set = "not judged",
     .help = "The limit on the change in latency from one cycle to the next."},
    {"burst", IN_CYCLIC(burst_bytes), BUFFER_SIZE(0),
     .unless_set = "any, given a third port or a speed step",
     .help = "The best-effort burst that the cell must stand; 0 to run it alone."},
    {"burst_frame", IN_CYCLIC(burst_frame_bytes), FRAME_SIZE, .unless_set = "the link's largest",
     .help = "The size of the bursts' frames. Raise link.mtu for jumbo frames."},
    {"burst_priority", IN_CYCLIC(burst_priority), COUNT(0, 7), .preset = "0",
     .help = "Their priority."},
    {"burst_ports", IN_CYCLIC(burst_ports), CHOICE("auto", "spare", "all"), .preset = "auto",
     .help = "Bursts come from the ports that the cell leaves spare, or from its own too. \"auto\" "
             "adds its own if the others would overload the far port by under 5%."},
    {"search", IN_CYCLIC(searches), CHOICE("false", "true"), .preset = "true",
     .help = "Also find the largest burst that leaves every cycle on time."},
    {"flow_control", IN_CYCLIC(flow_control), CHOICE("off", "pause", "pfc"), .preset = "off",
     .help = "The device's pauses that our ports obey."},
    {"pause_time", IN_CYCLIC(pause_time), TIME(0, SECOND), .preset = "0",
     .help = "With flow_control, the receiving port answers each burst with a pause this long."},
    {"margin", IN_CYCLIC(margin_ppm), SHARE, .preset = "10%",
     .help = "Added to the depth that the cell requires."},

    {"frame_sizes", IN_DEPTH(frame_sizes), .type = KEY_LIST, FRAME_SIZE,
     .unless_set = "the cyclic streams' sizes, or else 64, 128, 512 and 1518",
     .help = "One result for each of these sizes."},
    {"repeats", IN_DEPTH(repeats), COUNT(1, 1000), .preset = "3",
     .help = "How often the longest burst is found."},
    {"priority", IN_DEPTH(industrial.priority), COUNT(0, 7),
     .unless_set = "the first cyclic stream's, or else traffic.priority",
     .help = "The priority whose queue is measured."},
    {"min_buffer", IN_DEPTH(industrial.min_buffer_bytes), BUFFER_SIZE(1), .unless_set = "not judged",
     .help = "A queue that holds less fails."},
    {"max_buffer", IN_DEPTH(max_buffer_bytes), BUFFER_SIZE(KIB), .preset = "128MiB",
     .help = "The longest burst to send in search of a loss."},
    {0},
};
/* clang-format on */

static bool is_industrial(const struct procedure *procedure)
{
    for (const struct procedure *const *each = industrial_procedures; *each; each++)
        if (*each == procedure)
            return true;
    return false;
}

/* The profile describes one; or it runs only these tests, and describes no lossless buffer. */
static bool means_plain_switch(struct profile *profile)
{
    for (const struct key *key = rows; key->path; key++)
        if (key->scope == SCOPE_PROFILE && profile_origin(profile, value_field(key, profile)))
            return true;
    for (size_t i = 0; i < profile->test_count; i++)
        if (!is_industrial(profile->tests[i].procedure))
            return false;
    return profile->test_count > 0 && !profile_origin(profile, &profile->model_chip) &&
           !profile_origin(profile, &profile->model.xoff_bytes) &&
           !profile_origin(profile, &profile->model.headroom_bytes);
}

static int check_cell(const struct profile *profile, struct error *error)
{
    for (size_t i = 0; i < profile->stream_count; i++) {
        const struct profile_stream *stream = &profile->streams[i];
        const struct stream_setup *setup = &stream->setup;
        if (!stream_is_cyclic(setup))
            continue;
        if (setup->from == NO_PORT || setup->to == NO_PORT || setup->from == setup->to)
            error_set(error, 0,
                      "the cyclic test times frames between two of its own ports. Name two");
        else if (job_copies(&profile->job) > MOST_CELL_DEVICES)
            error_set(error, 0, "the cyclic test takes %d devices in all. Use fewer",
                      MOST_CELL_DEVICES);
        else
            continue;
        return job_copies(&profile->job) > MOST_CELL_DEVICES
                   ? streams_blame(profile, stream, &setup->copies, "copies", error)
                   : streams_blame(profile, stream, stream->to, "to", error);
    }
    return 0;
}

static int check_cyclic(const struct profile *profile, const struct test_setup *test,
                        struct error *error)
{
    const struct industrial_parameters *own = &test->industrial;
    const int64_t *burst_frame = &own->burst_frame_bytes;
    const int status = keys_check_frame(profile, *burst_frame, burst_frame, "burst_frame", error);
    if (status != 0)
        return status;
    if (own->pause_time > 0 &&
        (own->flow_control == CYCLIC_NO_FLOW_CONTROL || own->burst_bytes == 0)) {
        error_set(
            error, 0,
            "it needs bursts, and flow_control = \"pause\" or \"pfc\". Set those, or remove it");
        return profile_blame(profile, &own->pause_time, test, "pause_time", error);
    }
    return check_cell(profile, error);
}

static int resolve(struct profile *profile, struct error *error)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < profile->test_count; i++) {
        profile->tests[i].industrial.cell = &profile->job;
        if (profile->tests[i].procedure == &cyclic_procedure)
            status = check_cyclic(profile, &profile->tests[i], error);
    }
    if (profile->model.device == MODEL_AUTO && means_plain_switch(profile))
        profile->model.device = MODEL_PLAIN;
    return status;
}

const struct key_table industrial_keys = {rows, resolve};
