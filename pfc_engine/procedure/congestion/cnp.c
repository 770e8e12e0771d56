/* DCQCN on a NIC that streams RoCEv2 to the tester: does it answer CE marks with CNPs, and does it
 * slow down for ours? */
#include "pfc_engine/procedure/congestion/cnp.h"

#include "pfc_engine/fixture/link_check.h"
#include "pfc_engine/fixture/nic_connection.h"
#include "pfc_engine/fixture/senders.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/frame/roce_parse.h"

extern const struct procedure cnp_procedure;

struct params {
    struct cnp_settings given;
};

/* clang-format off */
static const struct key keys[] = {
    {DURATION_KEY(given.duration), .unless_set = "500ms; longer on a slow link",
     .help = "How long the NIC's rate has to recover."},
    {CNP_PRIORITY_KEY(given.cnp_priority)},
    {"cnps", PARAM(given.cnps), COUNT(3, 1000), .default_text = "4", .help = "CNPs to send in a row."},
    {"queue_pair", PARAM(given.queue_pair), COUNT(0, 0xffffff),
     .unless_set = "the number that the NIC's stream is sent to",
     .help = "The NIC's own number for the queue pair, if it streams without connecting to the tester."},
    {"max_response", PARAM(given.max_cnp_response), TIME(0, 10 * SECOND), .unless_set = "not judged",
     .limit = "max_response_ns",
     .help = "The limit on the slowest answer to a CE mark."},
    {"min_interval", PARAM(given.min_cnp_interval), TIME(0, 10 * SECOND), .unless_set = "not judged",
     .limit = "min_interval_ns",
     .help = "The least time that the NIC should leave between CNPs."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"cnp_response_ns", "mark to CNP, typical", .sense = HIGHER_IS_WORSE, .column = "mark to CNP",
     .varies = true},
    {"cnp_response_max_ns", "mark to CNP, slowest", .sense = HIGHER_IS_WORSE, .varies = true},
    {"cnp_interval_ns", "least CNP interval", .sense = NEITHER_IS_WORSE, .column = "interval"},
    {"nic_rate_bps", "rate before the CNPs", .sense = NEITHER_IS_WORSE},
    {"lowest_rate_percent", "lowest rate, of that before", .sense = NEITHER_IS_WORSE,
     .column = "lowest rate"},
    {"recovery_ms", "back to 90% after", .sense = NEITHER_IS_WORSE, .column = "recovery"},
    {"cnp_frames", "CNPs", .sense = NEITHER_IS_WORSE},
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {0},
};

#define STREAM_PATIENCE SECOND

const char *cnp_host_setup(const struct run *run)
{
    return nic_connection_is_used(run) ? "Turn on DCQCN for the priority on the NIC's host"
                                       : "The NIC's host must keep one connected queue pair "
                                         "sending to the tester's address, with "
                                         "receives posted and DCQCN on for the priority, and "
                                         "`queue_pair` must be its number there";
}

static void learn_queue_pair(void *context, const struct arrival *arrival)
{
    struct nic_peer *peer = context;
    struct roce_packet packet;
    if (arrival->nic_priority != run_setup(peer->run)->traffic.priority ||
        !roce_parse(arrival->ethernet, &packet) || packet.opcode == ROCE_CNP ||
        packet.opcode == ROCE_ACK)
        return;
    const int64_t given = peer->params->queue_pair;
    const struct connection *connection = nic_connection(peer->run);
    peer->queue_pair = given == UNSET ? packet.queue_pair : (uint32_t)given;
    if (connection)
        peer->queue_pair = connection->host_queue_pair;
    peer->send_opcode = ROCE_SEND_ONLY | (packet.opcode & ROCE_UNRELIABLE);
    peer->slot = slot_time(max_i64(arrival_frame_bytes(arrival),
                                   engine_nic(run_engine(peer->run))->largest_frame_bytes),
                           engine_speed(run_engine(peer->run), peer->port));
}

static void run_half(const struct nic_peer *peer, const char *subject,
                     void (*half)(const struct nic_peer *peer, struct result *result))
{
    struct run *run = peer->run;
    struct result *result =
        run_begin_result(run, cnp_procedure.name, engine_nic(run_engine(run))->largest_frame_bytes);
    text_append(result->subject, sizeof(result->subject), "%s", subject);
    run_progress(run, 0, 0, "cnp: %s", subject);
    struct error obstacle;
    if (!link_check_nic_family(run, &obstacle)) {
        result_conclude_from(result, VERDICT_INCONCLUSIVE, &obstacle);
    } else if (peer->slot > 0) {
        result_parameter(result, "queue_pair", peer->queue_pair);
        half(peer, result);
    } else {
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-stream",
                        "The NIC sent no RoCEv2 on priority %ld. %s.",
                        (long)run_setup(run)->traffic.priority, cnp_host_setup(run));
    }
    run_end_result(run, result);
}

static void run_cnp(struct run *run, const struct params *params)
{
    struct engine *engine = run_engine(run);
    struct nic_peer peer = {.run = run, .params = &params->given, .port = run_setup(run)->receiver};
    const picos deadline = engine_now(engine) + STREAM_PATIENCE;
    engine_on_receive(engine, RECEIVE_OTHERS, learn_queue_pair, &peer);
    while (peer.slot == 0 && engine_pass(engine, deadline))
        continue;
    engine_stop_listening(engine, RECEIVE_OTHERS);
    nic_connection_draw(run, false);
    run_half(&peer, "answering marks", cnp_try_marks);
    nic_connection_draw(run, true);
    run_half(&peer, "obeying CNPs", cnp_try_reaction);
}

const struct procedure cnp_procedure = {
    .name = "cnp",
    .summary = "Whether and how fast a NIC answers CE marks, and how it slows down for CNPs.",
    .fills_nothing = true,
    .needs = {.no_pauses = true, .only_nic = true},
    .keys = keys,
    .metrics = metrics,
    .run = run_cnp,
};
