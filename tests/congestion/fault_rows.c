#include "tests/congestion/fault_rows.h"

#define INCAST "tests.incast.senders=4 tests.incast.duration=1ms tests.incast.bursts=1"
#define VICTIM "tests.victim-flow.duration=1ms"
#define DEADLOCK "device.watchdog=10ms model.watchdog.detect=10ms"
#define RING DEADLOCK " model.switches=3 model.topology=ring tests.deadlock.cycle=fabric"
#define ECN "tests.ecn.duration=3ms"
#define NIC                                                                                        \
    "device.kind=nic link.speed=10G tests.cnp.min_interval=50us tests.cnp.duration=50ms listen=0"
#define DCQCN "link.speed=10G traffic.frame_size=4096 link.mtu=4200 tests.dcqcn.senders=2"
#define SHARES "device.ets=3:50%,0:30%,1:20%,6:strict"
#define ETS SHARES " tests.ets.duration=2ms"

const struct fault_row congestion_fault_rows[] = {
    {"incast", "egress-drops", INCAST, "egress limit"},
    {"incast", "drops-for-marks", INCAST, "WRED drop"},
    {"incast", "starves-a-port", INCAST, "same XOFF threshold"},
    {"incast", "no-xoff", INCAST, "no XOFF came first"},
    {"headroom-pool", "small-headroom-pool", "", "raise the shared headroom pool"},
    {"victim-flow", "pauses-all-ports", VICTIM, "spread to ports that send nothing"},
    {"victim-flow", "lossy-drops-when-paused", VICTIM " model.switches=3", "Priority 0 lost"},
    {"deadlock", "watchdog-never-fires", DEADLOCK, "Turn on the PFC watchdog"},
    {"deadlock", "watchdog-never-restores", DEADLOCK, "Set a restoration time"},
    {"deadlock", "watchdog-never-fires", RING, "The fabric is still locked"},
    {"ecn", "no-ecn", ECN, "Turn on ECN"},
    {"ecn", "marks-late", ECN, "only after XOFF"},
    {"ecn", "marks-not-ect", ECN, "were not ECN-capable"},
    {"ecn", "drops-for-marks", ECN, "to mark, and not to drop"},
    {"cnp", "no-cnp", NIC, "answered none"},
    {"cnp", "cnp-flood", NIC, "Raise its least time between CNPs"},
    {"cnp", "cnp-without-marks", NIC, "that were not marked"},
    {"cnp", "ignores-cnps", NIC, "kept its rate"},
    {"cnp", "never-recovers", NIC, "was still at"},
    {"dcqcn", "no-ecn", DCQCN, "marked no frame"},
    {"dcqcn", "drops-cnps", DCQCN, "CNPs. Give priority 6"},
    {"ets", "ets-ignores-shares", ETS, "scheduler's weights"},
    {"ets", "ets-no-strict-priority", ETS, "Set its class to strict"},
    {"ets", "ets-wastes-share", ETS, "should go to the others"},
    {"dcbx", "dcbx-silent", SHARES, "has no DCBX"},
    {"dcbx", "dcbx-wrong-pfc", SHARES, "PFC on priorities 0,3"},
    {"dcbx", "dcbx-wrong-ets", SHARES, "Change the port's scheduler"},
    {"dcbx", "dcbx-wrong-application", SHARES, "UDP port 4791 on priority 4"},
    {0},
};
