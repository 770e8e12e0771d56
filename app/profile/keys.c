#include "app/profile/keys.h"

#include "app/profile/spelling.h"

#define IN_PROFILE(field) .scope = SCOPE_PROFILE, .offset = offsetof(struct profile, field)
#define IN_PORT(field) .scope = SCOPE_PORT, .offset = offsetof(struct profile_port, field)
#define IN_TEST(field, ...)                                                                        \
    .scope = SCOPE_TEST, .offset = offsetof(struct test_setup, field),                             \
    .tests = (const struct procedure *const[])                                                     \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define IN_STREAM(field) .scope = SCOPE_STREAM, .offset = offsetof(struct profile_stream, field)
#define FOR_MESSAGES .kinds = (1U << KIND_SEND | 1U << KIND_WRITE)
#define FOR_SIZED .kinds = (1U << KIND_SEND | 1U << KIND_WRITE | 1U << KIND_UDP)
#define FOR_DATA .kinds = ((1U << KIND_PFC) - 1)
#define FOR_PAUSES .kinds = (1U << KIND_PFC | 1U << KIND_PAUSE)
#define IN_DEPLOYMENT(field) IN_PROFILE(setup.deployment.field)

#define COUNT(from, to) .quantity = QUANTITY_COUNT, .least = (from), .most = (to)
#define TIME(from, to) .quantity = QUANTITY_TIME, .least = (from), .most = (to)
#define SIZE(from, to) .quantity = QUANTITY_SIZE, .least = (from), .most = (to)
#define FRAME_SIZE SIZE(MIN_FRAME_BYTES, 16000 + UNTAGGED_OVERHEAD_BYTES)
#define BUFFER_SIZE(from) SIZE(from, 1024 * MIB)
#define SPEED .quantity = QUANTITY_SPEED, .least = MEGABIT, .most = 1600 * GIGABIT
#define CABLE .quantity = QUANTITY_LENGTH, .least = 0, .most = 1000000000
#define CHOICE(...)                                                                                \
    .type = KEY_CHOICE, .choices = (const char *const[])                                           \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

/* clang-format off */
const struct key keys[] = {
    {"name", IN_PROFILE(name), .type = KEY_TEXT, .unless_set = "the profile's file name",
     .help = "The title of the report."},
    {"cores", IN_PROFILE(cores), .type = KEY_LIST, COUNT(0, 1023),
     .unless_set = "the last CPU allowed; for emulate, the first",
     .help = "CPU numbers. generate uses up to 32, with queues for each; the rest use the lowest."},
    {"listen", IN_PROFILE(setup.listen), TIME(0, 600 * SECOND), .preset = "1s",
     .help = "How long to listen for other traffic before sending. LLDP usually needs 30 s."},
    {"retry_budget", IN_PROFILE(setup.retry_budget), TIME(0, 3600 * SECOND), .preset = "10s",
     .help = "The time that one result may spend on voided trials before it is inconclusive."},

    {"hold", IN_PROFILE(setup.hold), CHOICE("auto", "plain", "wire"), .preset = "auto",
     .help = "Whether the CPU times the refreshes of a long pause, or the NIC does, by a ring full "
             "of pauses and fillers. \"auto\" changes to the NIC after the first lapse."},

    {"link.speed", IN_PROFILE(speed_bps), SPEED, .preset = "100G",
     .help = "The lab link's speed. On a virtual port it sets the pacing and the quantum."},
    {"link.cable", IN_PROFILE(cable_mm), CABLE, .preset = "0m",
     .help = "The length of each lab cable, which is taken out of the response."},
    {"link.mtu", IN_PROFILE(setup.mtu), SIZE(256, 16000),
     .unless_set = "1500, or what the largest frame in the profile needs",
     .help = "The largest frame is this plus 22."},

    {"device", IN_PORT(device), .type = KEY_TEXT, .unless_set = "none; it must be given",
     .help = "A PCI address, a kernel interface or a DPDK virtual device string."},
    {"speed", IN_PORT(setup.speed_bps), SPEED, .unless_set = "link.speed",
     .help = "This port's own speed."},
    {"cable", IN_PORT(setup.cable_mm), CABLE, .unless_set = "link.cable",
     .help = "This port's own cable."},
    {"neighbour", IN_PORT(setup.neighbour), .type = KEY_TEXT, .unless_set = "any one neighbour",
     .help = "The LLDP system name expected here. Any other stops the run."},

    {"traffic.priority", IN_PROFILE(setup.traffic.priority), COUNT(0, 7), .preset = "3",
     .help = "The lossless priority."},
    {"traffic.dscp", IN_PROFILE(setup.traffic.dscp), COUNT(0, 63),
     .unless_set = "26 for priority 3, else 8 x priority",
     .help = "The DSCP that the device maps to that priority."},
    {"traffic.vlan", IN_PROFILE(setup.traffic.vlan), COUNT(0, 4094), .unless_set = "untagged",
     .help = "A VLAN ID. The tag carries the priority."},
    {"traffic.frame_size", IN_PROFILE(setup.traffic.frame_bytes), FRAME_SIZE,
     .unless_set = "1024, or the MTU plus 18 if that is less",
     .help = "The usual frame size, FCS included."},
    {"traffic.rate", IN_PROFILE(setup.traffic.rate), .type = KEY_RATE, .preset = "100%",
     .help = "The most to offer, except in the bursts of lossless."},

    {"generate.obey_pfc", IN_PROFILE(job.obey_pfc), CHOICE("false", "true"), .preset = "false",
     .help = "Whether the streams stop when the device pauses their priority."},
    {"generate.check_icrc", IN_PROFILE(job.check_icrc), CHOICE("false", "true"), .preset = "false",
     .help = "Check the ICRC of every frame received, which costs speed."},
    {"generate.max_loss", IN_PROFILE(job.max_loss_ppm), .quantity = QUANTITY_SHARE,
     .most = WHOLE_PPM, .unless_set = "not judged", .help = "A stream that loses more fails."},
    {"generate.pacing", IN_PROFILE(job.wire_paced), CHOICE("cpu", "wire"), .preset = "cpu",
     .help = "\"wire\" fills the gaps with fillers, which places each frame to a byte time."},
    {"generate.late", IN_PROFILE(job.late), TIME(0, 60 * SECOND), .preset = "10us",
     .help = "A frame that leaves this long after its time counts as late."},

    {"type", IN_STREAM(setup.kind), CHOICE("send", "write", "ack", "cnp", "udp", "pfc", "pause"),
     .preset = "send", .help = "A RoCEv2 operation, plain UDP, or PFC or 802.3x frames."},
    {"from", IN_STREAM(from), .type = KEY_TEXT, .unless_set = "a; for pause frames, b",
     .help = "The port that sends it; \"none\" if another tester does."},
    {"to", IN_STREAM(to), .type = KEY_TEXT, FOR_DATA, .unless_set = "the other of a and b",
     .help = "The port at which it is checked, or \"none\"."},
    {"copies", IN_STREAM(setup.copies), COUNT(1, MOST_STREAMS), FOR_DATA, .preset = "1",
     .help = "So many streams like this one, each with its own result."},
    {"priority", IN_STREAM(setup.priority), COUNT(0, 7), FOR_DATA,
     .unless_set = "traffic.priority; for CNPs, 6", .help = "Its priority."},
    {"dscp", IN_STREAM(setup.dscp), COUNT(0, 63), FOR_DATA,
     .unless_set = "traffic.dscp on the lossless priority, else 8 x priority", .help = "Its DSCP."},
    {"vlan", IN_STREAM(setup.vlan), COUNT(0, 4094), FOR_DATA, .unless_set = "traffic.vlan",
     .help = "Its VLAN ID."},
    {"ip", IN_STREAM(setup.ipv6), CHOICE("4", "6"), FOR_DATA, .preset = "4",
     .help = "The IP version."},
    {"ecn", IN_STREAM(setup.ecn), CHOICE("none", "ect1", "ect0", "ce"), FOR_DATA, .preset = "none",
     .help = "The ECN bits."},
    {"transport", IN_STREAM(setup.reliable), CHOICE("uc", "rc"), FOR_MESSAGES, .preset = "uc",
     .help = "Unreliable or reliable opcodes. Nothing is ever sent again."},
    {"frame_size", IN_STREAM(setup.mix), .type = KEY_MIX, FRAME_SIZE, FOR_SIZED,
     .unless_set = "traffic.frame_size", .help = "Each frame is then a whole message."},
    {"message", IN_STREAM(setup.message_bytes), SIZE(1, 2048 * MIB), FOR_MESSAGES,
     .unless_set = "one frame", .help = "The size of a message, which is cut at path_mtu."},
    {"path_mtu", IN_STREAM(setup.path_mtu), SIZE(256, 4096), FOR_MESSAGES, .preset = "1024",
     .help = "The most payload in a frame of a message: a power of two."},
    {"queue_pairs", IN_STREAM(setup.queue_pairs), COUNT(1, MOST_QUEUE_PAIRS), FOR_DATA,
     .preset = "1", .help = "They take a message each in turn, from different UDP ports."},
    {"rate", IN_STREAM(setup.rate), .type = KEY_RATE,
     .unless_set = "an equal part of traffic.rate; for pause frames, once",
     .help = "The mean rate of each copy."},
    {"burst", IN_STREAM(setup.burst), COUNT(1, 100000000), .preset = "1",
     .help = "Frames that go back to back, at the same mean rate or once a cycle."},
    {"cycle", IN_STREAM(setup.cycle), TIME(NANOSECOND, 3600 * SECOND), .unless_set = "by its rate",
     .help = "From one burst to the next."},
    {"start", IN_STREAM(setup.start), TIME(0, 86400 * SECOND), .preset = "0",
     .help = "When its first frame is due, which is also a cycle's phase."},
    {"count", IN_STREAM(setup.count), COUNT(0, 1000000000000000), .unless_set = "--count, or no end",
     .help = "Frames to send."},
    {"priorities", IN_STREAM(setup.priorities), .type = KEY_LIST, COUNT(0, 7),
     .kinds = 1U << KIND_PFC, .unless_set = "traffic.priority", .help = "Those that it pauses."},
    {"quanta", IN_STREAM(setup.quanta), COUNT(0, 65535), FOR_PAUSES, .preset = "65535",
     .help = "The pause time; 0 is an XON."},
    {"storm", IN_STREAM(setup.storm), TIME(NANOSECOND, 3600 * SECOND), FOR_PAUSES,
     .unless_set = "none", .help = "Hold the peer paused this long, and end with an XON."},

    {"device.watchdog", IN_PROFILE(setup.watchdog), TIME(MILLISECOND, 60 * SECOND),
     .unless_set = "none",
     .help = "The device's PFC watchdog detection time. Holds stay under half of it."},

    {"deployment.cable", IN_DEPLOYMENT(cable_mm), CABLE, .unless_set = "the lab's cable",
     .help = "Production's longest cable."},
    {"deployment.peer_response", IN_DEPLOYMENT(peer), .type = KEY_PEER, TIME(0, 10 * SECOND),
     .preset = "standard",
     .help = "The slowest response of production's peer. \"measured\" declares that the peer is "
             "another unit of this device."},
    {"deployment.min_frame", IN_DEPLOYMENT(min_frame_bytes), FRAME_SIZE, .preset = "64",
     .help = "Production's smallest lossless frame. headroom passes only if it was tried."},
    {"deployment.max_frame", IN_DEPLOYMENT(max_frame_bytes), FRAME_SIZE,
     .unless_set = "link.mtu plus 22, or deployment.lossless_frame if that is more",
     .help = "Production's largest frame of any priority."},
    {"deployment.lossless_frame", IN_DEPLOYMENT(lossless_frame_bytes), FRAME_SIZE,
     .unless_set = "link.mtu plus 22, or deployment.max_frame if that is less",
     .help = "Production's largest lossless frame."},
    {"deployment.local_delay", IN_DEPLOYMENT(local_delay), TIME(0, 10 * SECOND),
     .unless_set = "measured where the ports can, else 1us",
     .help = "The device's own delay in sending a pause. A longer measured one replaces it."},
    {"deployment.extra_delay", IN_DEPLOYMENT(extra_delay), TIME(0, 10 * SECOND), .preset = "0",
     .help = "The round-trip delay of FEC, optics or MACsec that the lab link lacks."},
    {"deployment.margin", IN_DEPLOYMENT(margin), .type = KEY_MARGIN, .preset = "0%",
     .help = "Added to the required headroom."},
    {"deployment.ports", IN_DEPLOYMENT(ports), COUNT(1, 4096), .preset = "1",
     .help = "Ports that may need their headroom at once."},
    {"deployment.priorities", IN_DEPLOYMENT(priorities), COUNT(1, PRIORITIES), .preset = "1",
     .help = "Lossless priorities on each."},
    {"deployment.headroom_pool", IN_DEPLOYMENT(headroom_pool_bytes), SIZE(0, 65536 * MIB),
     .unless_set = "not judged", .help = "The buffer that all their headroom must fit in."},

    {"model.response", IN_PROFILE(model.response), TIME(0, SECOND), .preset = "1.2us",
     .help = "From a pause's last bit to the latest start of a frame."},
    {"model.response_jitter", IN_PROFILE(model.response_jitter), TIME(0, SECOND), .preset = "0",
     .help = "Each response is up to this much longer or shorter."},
    {"model.resume", IN_PROFILE(model.resume), TIME(0, SECOND), .unless_set = "model.response",
     .help = "From an XON's last bit to the earliest start of a frame."},
    {"model.timer", IN_PROFILE(model.timer), CHOICE("receipt", "stop"), .preset = "receipt",
     .help = "When the pause timer starts."},
    {"model.pause_delay", IN_PROFILE(model.pause_delay), TIME(0, SECOND), .preset = "1us",
     .help = "From crossing a threshold until the switch's own pause is ready to go."},
    {"model.latency", IN_PROFILE(model.latency), TIME(0, 100 * MILLISECOND), .preset = "300ns",
     .help = "Forwarding latency, from last bit in to first bit out."},
    {"model.xoff", IN_PROFILE(model.xoff_bytes), BUFFER_SIZE(1), .preset = "200KiB",
     .help = "The occupancy that sends XOFF."},
    {"model.xon", IN_PROFILE(model.xon_bytes), BUFFER_SIZE(0), .unless_set = "90% of model.xoff",
     .help = "The occupancy that sends XON."},
    {"model.headroom", IN_PROFILE(model.headroom_bytes), BUFFER_SIZE(0), .preset = "128KiB",
     .help = "The room above XOFF."},
    {"model.cell", IN_PROFILE(model.cell_bytes), SIZE(1, MAX_FRAME_BYTES), .preset = "208",
     .help = "The buffer's cell size; 1 for none."},
    {"model.watchdog.detect", IN_PROFILE(model.watchdog_detect), TIME(0, 60 * SECOND),
     .preset = "0", .help = "A queue paused this long is dropped; 0 for no watchdog."},
    {"model.watchdog.restore", IN_PROFILE(model.watchdog_restore), TIME(0, 60 * SECOND),
     .unless_set = "model.watchdog.detect",
     .help = "It is served again after this long without a pause."},
    {"model.faults", IN_PROFILE(model.faults), .type = KEY_FAULTS, .unless_set = "none",
     .help = "Faults to plant."},
    {"model.fault_period", IN_PROFILE(model.fault_period), COUNT(1, 1000000000), .preset = "200",
     .help = "An occasional fault strikes once, at random, in every so many chances."},
    {"model.slow_response", IN_PROFILE(model.slow_response), TIME(0, 10 * SECOND),
     .unless_set = "4 x model.response", .help = "The response of sometimes-slow's slow pauses."},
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

    {"frame_sizes",
     IN_TEST(frame_sizes, &pause_response_procedure, &headroom_procedure, &lossless_procedure),
     .type = KEY_LIST, FRAME_SIZE, .unless_set = "the test's own choice",
     .help = "One result for each of these sizes."},
    {"trials", IN_TEST(trials, &pause_response_procedure), COUNT(1, 100000000),
     .unless_set = "1000, or 200 below 1G", .help = "Pauses to time."},
    {"max_response", IN_TEST(max_response, &pause_response_procedure), TIME(0, 10 * SECOND),
     .unless_set = "the per-speed allowance", .help = "The limit on the slowest response."},
    {"repeats", IN_TEST(repeats, &headroom_procedure, &lossless_procedure), COUNT(1, 1000),
     .preset = "3", .help = "How often each point is found, and each burst sent."},
    {"max_buffer", IN_TEST(max_buffer_bytes, &headroom_procedure, &lossless_procedure),
     BUFFER_SIZE(KIB), .preset = "128MiB", .help = "The most to send in search of the drop point."},
    {0},
};
/* clang-format on */

const char *key_scope_list(enum key_scope scope)
{
    static const char *const lists[] = {
        [SCOPE_PORT] = "ports", [SCOPE_STREAM] = "streams", [SCOPE_TEST] = "tests"};
    return lists[scope];
}

bool key_applies(const struct key *key, enum key_scope scope, const struct procedure *procedure)
{
    if (key->scope != scope || scope != SCOPE_TEST)
        return key->scope == scope;
    for (const struct procedure *const *test = key->tests; *test; test++)
        if (*test == procedure)
            return true;
    return false;
}

/* A mistyped group is answered with the group, not with one of its keys. */
static void consider_groups(struct spelling *spelling, const char *path)
{
    char group[NAME_BYTES] = "";
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.')) {
        group[0] = '\0';
        text_append(group, sizeof(group), "%.*s", (int)(dot - path), path);
        spelling_consider(spelling, group);
    }
}

int key_find(enum key_scope scope, const struct procedure *procedure, const char *path,
             const struct key **key, struct error *error)
{
    struct spelling spelling = spelling_of(path);
    for (*key = keys; (*key)->path; (*key)++) {
        if (!key_applies(*key, scope, procedure))
            continue;
        if (strcmp((*key)->path, path) == 0)
            return 0;
        spelling_consider(&spelling, (*key)->path);
        consider_groups(&spelling, (*key)->path);
    }
    if (scope != SCOPE_PROFILE) {
        error_set(error, 0, "unknown key \"%.80s\" for %s", path,
                  scope == SCOPE_TEST ? procedure->name : key_scope_list(scope));
        return spelling_hint(&spelling, NULL, error);
    }
    for (enum key_scope list = SCOPE_PORT; list <= SCOPE_TEST; list++)
        spelling_consider(&spelling, key_scope_list(list));
    error_set(error, 0, "unknown key \"%.80s\"", path);
    return spelling_hint(&spelling, "`pfcbench list keys` shows them all", error);
}

bool key_is_group(const char *path)
{
    const size_t length = strlen(path);
    for (const struct key *key = keys; key->path; key++)
        if (key->scope == SCOPE_PROFILE && strncmp(key->path, path, length) == 0 &&
            key->path[length] == '.')
            return true;
    return false;
}
