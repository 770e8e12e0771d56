/* The modelled bench: which device is on it, and how poor the tester is. */
#include "app/profile/keys/rows.h"

/* clang-format off */
static const struct key rows[] = {
    {"model.device", IN_PROFILE(model.device), CHOICE("auto", "switch", "plain"),
     .preset = "auto",
     .help = "What the model plays. \"auto\" is whatever the profile's tests are for."},
    {"model.tester.stamps", IN_PROFILE(model.tester.stamps), CHOICE("tx-rx", "rx", "none"),
     .preset = "tx-rx", .help = "The tester NIC's hardware timestamps."},
    {"model.tester.pauses", IN_PROFILE(model.tester.pauses), CHOICE("frames", "counters", "none"),
     .preset = "frames", .help = "How it shows received pauses."},
    {"model.tester.stamp_at", IN_PROFILE(model.tester.stamp_at), CHOICE("start", "end"),
     .preset = "start", .help = "Which end of a received frame it stamps."},
    {"model.tester.stamp_step", IN_PROFILE(model.tester.stamp_step), TIME(1, MILLISECOND),
     .preset = "1ns", .help = "The resolution of its stamps."},
    {"model.tester.clock_ppm", IN_PROFILE(model.tester.clock_ppm), COUNT(-200, 200),
     .preset = "25", .help = "How fast its clock runs."},
    {"model.tester.bus_latency", IN_PROFILE(model.tester.bus_latency), TIME(0, 100 * MICROSECOND),
     .preset = "450ns", .help = "Between the CPU and the NIC, each way."},
    {"model.tester.bus_jitter", IN_PROFILE(model.tester.bus_jitter), TIME(0, 100 * MICROSECOND),
     .preset = "100ns", .help = "Up to this much more, at random."},
    {"model.tester.ring", IN_PROFILE(model.tester.ring_frames), COUNT(64, 65536), .preset = "4096",
     .help = "Descriptors in each of its rings."},
    {"model.tester.frame_cost", IN_PROFILE(model.tester.frame_cost), TIME(0, MILLISECOND),
     .preset = "0", .help = "CPU time for each frame sent or received."},
    {"model.tester.stall", IN_PROFILE(model.tester.stall), TIME(0, SECOND), .preset = "15us",
     .help = "The longest stall of the tester's CPU; 0 for none."},
    {"model.tester.shortest_stall", IN_PROFILE(model.tester.shortest_stall), TIME(0, SECOND),
     .preset = "0", .help = "The shortest."},
    {"model.tester.stall_interval", IN_PROFILE(model.tester.stall_interval),
     TIME(MICROSECOND, 60 * SECOND), .preset = "1ms", .help = "The mean time between stalls."},
    {0},
};
/* clang-format on */

const struct key_table model_tester_keys = {rows, NULL};
