/* Production's link. */
#include "app/profile/key_table.h"

#define IN_DEPLOYMENT(field) IN_PROFILE(setup.deployment.field)

/* clang-format off */
static const struct key rows[] = {
    {"deployment.cable", IN_DEPLOYMENT(cable_mm), CABLE, .unless_set = "the lab's cable",
     .help = "The longest cable in production."},
    {"deployment.peer_response", IN_DEPLOYMENT(peer), .type = KEY_PEER, TIME(0, 10 * SECOND),
     .default_text = "standard",
     .help = "The longest that the link partner in production takes to obey a pause. \"standard\" "
             "is the usual allowance for the speed, and \"measured\" says that the partner is "
             "another unit of this device."},
    {"deployment.min_frame", IN_DEPLOYMENT(min_frame_bytes), FRAME_SIZE,
     .unless_set = "64; over IPv6, 82, or 86 with traffic.vlan",
     .help = "The smallest lossless frame in production. The headroom test always tries this "
             "size."},
    {"deployment.max_frame", IN_DEPLOYMENT(max_frame_bytes), FRAME_SIZE,
     .unless_set = "unknown, from link.mtu plus 22 up to 9238",
     .help = "The largest frame of any priority in production."},
    {"deployment.lossless_frame", IN_DEPLOYMENT(lossless_frame_bytes), FRAME_SIZE,
     .unless_set = "unknown, from link.mtu plus 22 up to deployment.max_frame",
     .help = "The largest lossless frame in production."},
    {"deployment.local_delay", IN_DEPLOYMENT(local_delay), TIME(0, 10 * SECOND),
     .unless_set = "measured where the tester can, and else unknown",
     .help = "The device's delay from crossing its XOFF threshold to sending XOFF. If a longer "
             "one is measured, that is used."},
    {"deployment.extra_delay", IN_DEPLOYMENT(extra_delay), TIME(0, 10 * SECOND), .default_text = "0",
     .help = "The round-trip delay of FEC, optics or MACsec that the lab link lacks."},
    {"deployment.margin", IN_DEPLOYMENT(margin), .type = KEY_MARGIN, .default_text = "0%",
     .help = "A safety margin, added to the required headroom."},
    {"deployment.ports", IN_DEPLOYMENT(ports), COUNT(1, 4096), .default_text = "1",
     .help = "How many ports may need their headroom at once."},
    {"deployment.priorities", IN_DEPLOYMENT(priorities), COUNT(1, PRIORITIES),
     .unless_set = "as many as device.lossless has",
     .help = "How many lossless priorities each of those ports has."},
    {"deployment.headroom_pool", IN_DEPLOYMENT(headroom_pool_bytes), SIZE(0, 65536 * MIB),
     .unless_set = "not judged",
     .help = "The buffer in which the headroom of all those ports must fit."},
    {"deployment.small_packets", IN_DEPLOYMENT(small_packets_ppm), SHARE, .default_text = "100%",
     .help = "The share of lossless frames, by count, that are of the worst size. The rest are "
             "1,024 B or more."},
    {0},
};
/* clang-format on */

const struct key_table deployment_keys = {rows, NULL};
