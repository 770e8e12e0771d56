/* The parameters of the congestion tests. */
#include "pfc_engine/procedure/congestion/congestion.h"
#include "app/profile/keys/rows.h"

#define OF(field, ...) IN_TEST(congestion.field, __VA_ARGS__)
#define OF_DCQCN(field) IN_TEST(congestion.dcqcn.field, &dcqcn_procedure)
#define STEP .quantity = QUANTITY_SPEED, .least = 1000, .most = 1600 * GIGABIT
#define DURATION TIME(10 * MICROSECOND, 3600 * SECOND)
#define TIMER TIME(MICROSECOND, 10 * SECOND)

/* clang-format off */
static const struct key rows[] = {
    {"senders", OF(senders, &incast_procedure, &headroom_pool_procedure, &dcqcn_procedure),
     COUNT(2, MAX_PORTS - 1), .unless_set = "every port but b",
     .help = "Ports that send to port b."},
    {"duration", OF(duration, &incast_procedure), DURATION,
     .unless_set = "10ms, or up to 2s on a slow link", .help = "How long the load is sustained."},
    {"duration", OF(duration, &victim_flow_procedure, &ets_procedure), DURATION,
     .unless_set = "5ms, or up to 2s on a slow link", .help = "How long each load is watched."},
    {"duration", OF(duration, &dcqcn_procedure), TIME(MILLISECOND, 3600 * SECOND),
     .unless_set = "800ms, or up to 2s on a slow link",
     .help = "How long DCQCN runs. Shares are counted over the later half."},
    {"duration", OF(duration, &ecn_procedure), DURATION,
     .unless_set = "12s", .help = "The most time to spend on narrowing the bounds."},
    {"duration", OF(duration, &deadlock_procedure), DURATION,
     .unless_set = "three times the watchdog's times, or 2s if undeclared",
     .help = "How long to wait for the watchdog to fire, and again for it to restore."},
    {"duration", OF(duration, &cnp_procedure), DURATION,
     .unless_set = "500ms; longer on a slow link", .help = "How long the NIC's rate has to recover."},
    {"duration", OF(duration, &dcbx_procedure), DURATION,
     .unless_set = "35s", .help = "How long to wait for the device's DCBX."},

    {"burst", OF(burst_bytes, &incast_procedure), BUFFER_SIZE(1),
     .unless_set = "512KiB, or 128KiB below 1G", .help = "What each sender sends in a microburst."},
    {"bursts", OF(bursts, &incast_procedure), COUNT(0, 1000000), .unless_set = "10, or 2 below 1G",
     .help = "Microbursts to send."},
    {"min_share", OF(min_share_ppm, &incast_procedure), SHARE, .preset = "50%",
     .help = "The least that a paused sender may get of an equal share."},

    {"rivals", OF(rivals, &victim_flow_procedure), COUNT(1, MAX_PORTS - 2), .preset = "1",
     .help = "Ports besides a that congest port b. The first is also the victim's receiver."},
    {"bystanders", OF(bystanders, &victim_flow_procedure), COUNT(0, MAX_PORTS - 3),
     .unless_set = "every port that is left",
     .help = "Ports besides b that send only to port a, and so should not be paused."},
    {"max_rate_loss", OF(max_rate_loss_ppm, &victim_flow_procedure), SHARE,
     .unless_set = "not judged", .help = "The most of its rate that the victim may lose."},
    {"max_spread", OF(max_spread_ports, &victim_flow_procedure), COUNT(0, MAX_PORTS), .preset = "0",
     .help = "The most bystanders that may be paused."},

    {"cycle", OF(cycle, &deadlock_procedure), CHOICE("tester", "fabric"), .preset = "tester",
     .help = "What closes the cycle: the tester's own pauses, or a loop in the fabric's routes."},

    {"cnp_priority", OF(cnp_priority, &dcqcn_procedure, &cnp_procedure), COUNT(0, 7), .preset = "6",
     .help = "The priority of the CNPs that we send."},
    {"cnps", OF(cnps, &cnp_procedure), COUNT(3, 1000), .preset = "4",
     .help = "CNPs to send in a row."},
    {"queue_pair", OF(queue_pair, &cnp_procedure), COUNT(0, 0xffffff),
     .unless_set = "the number that the NIC's stream is sent to",
     .help = "The NIC's own number for the queue pair that streams to us."},
    {"max_response", OF(max_cnp_response, &cnp_procedure), TIME(0, 10 * SECOND),
     .unless_set = "not judged", .help = "The limit on the slowest answer to a CE mark."},
    {"min_interval", OF(min_cnp_interval, &cnp_procedure), TIME(0, 10 * SECOND),
     .unless_set = "not judged", .help = "The least time that the NIC should leave between CNPs."},

    {"cnp_interval", OF_DCQCN(cnp_interval), TIME(0, 10 * SECOND), .preset = "50us",
     .help = "The least time between our CNPs to one sender."},
    {"alpha_timer", OF_DCQCN(alpha_timer), TIMER, .preset = "55us",
     .help = "Alpha decays after this long without a CNP."},
    {"rate_timer", OF_DCQCN(rate_timer), TIMER, .preset = "55us",
     .help = "The rate rises after this long without a CNP."},
    {"byte_counter", OF_DCQCN(byte_counter), SIZE(KIB, 65536 * MIB), .preset = "10MB",
     .help = "It also rises after so many bytes."},
    {"recovery_rounds", OF_DCQCN(recovery_rounds), COUNT(0, 1000), .preset = "5",
     .help = "F: rises in fast recovery."},
    {"gain", OF_DCQCN(gain_one_in), COUNT(1, 1048576), .preset = "256",
     .help = "g is one in this many."},
    {"step", OF_DCQCN(step_bps), STEP, .preset = "40M", .help = "The additive increase."},
    {"hyper_step", OF_DCQCN(hyper_step_bps), STEP, .preset = "200M", .help = "The hyper increase."},
    {"min_rate", OF_DCQCN(least_bps), STEP, .preset = "100M",
     .help = "No CNP takes a sender below this."},
    {"tolerance", OF(fair_tolerance_ppm, &dcqcn_procedure), SHARE, .preset = "10%",
     .help = "How far from its fair share a sender may settle."},
    {"min_pause_cut", OF(min_pause_cut, &dcqcn_procedure), COUNT(0, 1000000), .preset = "10",
     .help = "DCQCN must cut the rate of pause frames this many times."},

    {"tolerance", OF(share_tolerance_ppm, &ets_procedure), SHARE, .preset = "2%",
     .help = "By how many points of the link a share may be off."},

    {"advertise", OF(advertise, &dcbx_procedure), CHOICE("auto", "ieee", "cee", "never"),
     .preset = "auto",
     .help = "The DCBX to send to a device that stays silent; \"auto\" tries both in turn."},
    {0},
};
/* clang-format on */

const struct key_table congestion_keys = {rows, NULL};
