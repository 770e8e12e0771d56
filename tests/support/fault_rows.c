#include "tests/support/fault_rows.h"

const struct fault_row link_fault_rows[] = {
    {"pause-response", "ignores-pauses", "", "never-stops", "pause-duration"},
    {"pause-response", "sometimes-deaf", "", "ignored-pauses", ""},
    {"pause-response", "sometimes-slow", "", "slow-response", ""},
    {"headroom", "no-xoff", "", "no-xoff", "lossless pfc-format"},
    {"headroom", "short-second-priority", "device.lossless=3,4", "short-headroom", "lossless"},
    {"headroom", "drops-for-marks", "traffic.ecn=ect0", "random-loss", "lossless"},
    {"lossless", "drops-at-line-rate", "", "burst-loss", ""},
    {"pause-duration", "short-pause", "", "short-pause", ""},
    {"pause-duration", "long-pause", "", "long-pause", ""},
    {"pause-resume", "ignores-xon", "", "ignores-xon", ""},
    {"pause-override", "keeps-longer-pause", "", "ignores-shorter-pause", ""},
    {"pause-override", "keeps-first-pause", "", "ignores-longer-pause", ""},
    {"pause-override", "adds-pauses", "", "ignores-shorter-pause", ""},
    {"enable-vector", "ignores-enable-vector", "", "ignores-enable-vector", ""},
    {"enable-vector", "first-priority-only", "", "misses-one-of-several", ""},
    {"enable-vector", "needs-source-address", "", "needs-source-address", ""},
    {"enable-vector", "any-opcode", "", "obeys-wrong-opcode", ""},
    {"enable-vector", "any-destination", "", "obeys-wrong-destination", ""},
    {"global-pause", "obeys-global-pause", "", "obeys-global-pause", ""},
    {"pause-not-forwarded", "forwards-pauses", "", "forwards-pauses", ""},
    {"priority-isolation", "pauses-all-priorities", "", "pauses-other-priorities", "priority-map"},
    {"priority-isolation", "lossy-drops-when-paused", "", "other-priorities-lose", "watchdog"},
    {"lossy-priority", "lossy-obeys-pauses", "", "lossy-obeys-pauses", "priority-map"},
    {"lossy-priority", "lossy-sends-pauses", "", "lossy-sends-pauses", ""},
    {"priority-map", "wrong-dscp-map", "", "wrong-dscp-map", ""},
    {"priority-map", "wrong-pcp-map", "", "wrong-pcp-map", ""},
    {"pfc-format", "malformed-pauses", "", "malformed-pause", ""},
    {"pfc-format", "late-refresh", "", "late-refresh", "headroom"},
    {"watchdog", "watchdog-never-fires", "", "no-watchdog", ""},
    {"watchdog", "watchdog-fires-early", "", "watchdog-fires-on-short-storm", ""},
    {"watchdog", "watchdog-accumulates", "", "watchdog-accumulates", ""},
    {"watchdog", "watchdog-never-restores", "", "watchdog-never-restores", ""},
    {"watchdog", "watchdog-xon-storm", "", "watchdog-counts-xons", ""},
    {"watchdog", "watchdog-one-priority", "device.lossless=3,4", "watchdog-misses-one-of-two", ""},
    {"watchdog", "watchdog-one-port", "tests.watchdog.at_once=ports", "watchdog-misses-one-of-two",
     ""},
    {"watchdog", "watchdog-restores-one", "tests.watchdog.at_once=ports",
     "watchdog-restores-one-of-two", ""},
    {0},
};

#define INCAST "tests.incast.senders=4 tests.incast.duration=1ms tests.incast.bursts=1"
#define VICTIM "tests.victim-flow.duration=1ms"
#define DEADLOCK "device.watchdog=10ms model.watchdog.detect=10ms"
#define RING DEADLOCK " model.switches=3 model.topology=ring tests.deadlock.cycle=fabric"
#define ECN "tests.ecn.duration=3ms"
#define NIC                                                                                        \
    "device.kind=nic link.speed=10G tests.cnp.min_interval=50us tests.cnp.duration=50ms listen=0"
#define CONNECTED NIC " model.nic.host=perftest"
#define DCQCN "link.speed=10G traffic.frame_size=4096 link.mtu=4200 tests.dcqcn.senders=2"
#define SHARES "device.ets=3:50%,0:30%,1:20%,6:strict"
#define ETS SHARES " tests.ets.duration=2ms"

const struct fault_row congestion_fault_rows[] = {
    {"incast", "egress-drops", INCAST, "loss-despite-headroom", ""},
    {"incast", "drops-for-marks", INCAST, "random-loss", ""},
    {"incast", "starves-a-port", INCAST, "unfair-share", ""},
    {"incast", "no-xoff", INCAST, "no-xoff", ""},
    {"incast", "priorities-share-headroom", INCAST " device.lossless=3,4", "loss-despite-headroom",
     ""},
    {"incast", "ports-share-egress-limit", INCAST " tests.incast.senders=5",
     "loss-despite-headroom", ""},
    {"headroom-pool", "small-headroom-pool", "model.headroom=128KiB", "short-headroom", ""},
    {"victim-flow", "pauses-all-ports", VICTIM, "pause-spread", ""},
    {"victim-flow", "lossy-drops-when-paused", VICTIM " model.switches=3", "lossy-priority-drops",
     ""},
    {"deadlock", "watchdog-never-fires", DEADLOCK, "deadlock-persists", ""},
    {"deadlock", "watchdog-never-restores", DEADLOCK, "watchdog-not-restored", ""},
    {"deadlock", "watchdog-never-fires", RING, "fabric-still-deadlocked", ""},
    {"ecn", "no-ecn", ECN, "no-marks", ""},
    {"ecn", "marks-late", ECN, "marks-after-xoff", ""},
    {"ecn", "marks-not-ect", ECN, "marks-non-ect", ""},
    {"ecn", "drops-for-marks", ECN, "drops-instead-of-marking", ""},
    {"cnp", "no-cnp", NIC, "no-cnp", ""},
    {"cnp", "cnp-flood", NIC, "cnp-flood", ""},
    {"cnp", "cnp-without-marks", NIC, "cnps-without-marks", ""},
    {"cnp", "ignores-cnps", NIC, "ignores-cnps", ""},
    {"cnp", "never-recovers", NIC, "slow-recovery", ""},
    {"cnp", "no-cnp", CONNECTED, "no-cnp", ""},
    {"cnp", "cnp-flood", CONNECTED, "cnp-flood", ""},
    {"cnp", "cnp-without-marks", CONNECTED, "cnps-without-marks", ""},
    {"cnp", "ignores-cnps", CONNECTED, "ignores-cnps", ""},
    {"cnp", "never-recovers", CONNECTED, "slow-recovery", ""},
    {"loss-recovery", "ignores-naks", CONNECTED, "ignores-naks", ""},
    {"dcqcn", "no-ecn", DCQCN, "no-marks", ""},
    {"dcqcn", "drops-cnps", DCQCN, "lost-cnps", ""},
    {"ets", "ets-ignores-shares", ETS, "wrong-share", ""},
    {"ets", "ets-no-strict-priority", ETS, "not-strict", ""},
    {"ets", "ets-wastes-share", ETS, "share-not-passed-on", ""},
    {"dcbx", "dcbx-silent", SHARES, "no-dcbx", ""},
    {"dcbx", "dcbx-wrong-pfc", SHARES, "dcbx-wrong-pfc", ""},
    {"dcbx", "dcbx-wrong-ets", SHARES, "dcbx-wrong-ets", ""},
    {"dcbx", "dcbx-wrong-application", SHARES, "dcbx-wrong-application", ""},
    {0},
};

const struct fault_row forwarding_fault_rows[] = {
    {"throughput", "slow-forwarding", "tests.throughput.min_throughput=100%", "paused-below-limit",
     ""},
    {"throughput", "slow-forwarding",
     "tests.throughput.min_throughput=100% tests.throughput.priority=0", "low-throughput", ""},
    {"latency", "late-under-load", "tests.latency.max_latency=1us", "high-latency", ""},
    {"frame-loss", "slow-forwarding", "tests.frame-loss.max_loss=0%", "frame-loss", ""},
    {0},
};

#define GATES "link.speed=100M device.gates=40\t300us,bf\t700us"

const struct fault_row gate_fault_rows[] = {
    {"gate-schedule", "wrong-window", GATES, "wrong-window", ""},
    {"gate-schedule", "no-guard-band", GATES, "no-guard-band", ""},
    {0},
};

const struct fault_row ring_fault_rows[] = {
    {"switchover", "ring-recovers-late", "", "watchdog-tripped", ""},
    {"switchover", "ring-never-recovers", "", "no-recovery", ""},
    {"switchover", "ring-slow-to-mend", "", "watchdog-tripped", ""},
    {"switchover", "ring-loops", "", "duplicates", ""},
    {"switchover", "ring-reorders", "", "reordering", ""},
    {0},
};
