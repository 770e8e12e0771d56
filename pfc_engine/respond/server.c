#include "pfc_engine/respond/server.h"

#include <errno.h>
#include <stdlib.h>

#include "pfc_engine/formula/warning.h"
#include "traffic/base/memory.h"
#include "traffic/engine/links.h"
#include "traffic/frame/cm.h"

/* At the end of the run, a connection that is open and has been idle for so long has lost its host.
 * Between messages that is longer than perftest takes to say goodbye. */
#define SILENCE_IN_MESSAGE SECOND
#define SILENCE_BETWEEN_MESSAGES (10 * SECOND)

enum {
    MOST_RESULTS = 2048
};

static const struct metric_description connection_metrics[] = {
    {"messages", "messages", .sense = NEITHER_IS_WORSE, .column = "messages"},
    {"payload_bytes", "payload", .sense = NEITHER_IS_WORSE, .column = "payload"},
    {"goodput_bps", "goodput", .sense = NEITHER_IS_WORSE, .column = "goodput"},
    {"retries", "retries", .sense = HIGHER_IS_WORSE, .column = "retries"},
    {"naks", "NAKs", .sense = HIGHER_IS_WORSE, .column = "NAKs"},
    {"repeated_frames", "sent again", .sense = NEITHER_IS_WORSE},
    {"reordered_frames", "out of order", .sense = HIGHER_IS_WORSE},
    {"ce_frames", "marked CE", .sense = NEITHER_IS_WORSE},
    {"cnp", "CNPs", .sense = NEITHER_IS_WORSE, .column = "CNPs"},
    {0},
};

static const struct metric_description total_metrics[] = {
    {"connections", "connections", .sense = NEITHER_IS_WORSE},
    {"refused_connections", "refused", .sense = NEITHER_IS_WORSE},
    {.include = connection_metrics},
    {"bad_frames", "malformed", .sense = HIGHER_IS_WORSE},
    {"tester_drops", "dropped by the tester's own ports", .sense = NOT_COMPARED,
     .place = IN_DETAILS},
    {.include = warning_metrics},
    {0},
};

const struct result_kind respond_results[] = {
    {"respond", total_metrics},
    {"roce", connection_metrics},
    {0},
};

struct served_port {
    struct endpoint *endpoint; /* NULL at a tap */
    int64_t closed;
    bool has_refused; /* and the caller has been told */
    /* When serving ended. The endpoint then refuses every connection, which is no finding. */
    struct endpoint_counters last_counters;
    int64_t kept[MOST_CONNECTIONS]; /* for each place, the serial number that was last kept */
};

struct server {
    const struct setup *setup;
    struct engine *engine;
    struct served_port ports[MAX_PORTS];
    uint64_t drops;          /* at first the ports' count, and in the end its rise */
    struct error objection;  /* to a link, if that ended the run; else it has no cause */
    struct connection total; /* only its counters and its fault */
    size_t count;            /* which may be more than are kept */
    struct connection connections[MOST_RESULTS];
};

static uint64_t count_drops(const struct engine *engine)
{
    return links_drops(engine) + links_read(engine).mac_drops;
}

static bool links_are_free(const struct setup *setup, struct engine *engine, struct error *error)
{
    for (size_t i = 0; i < setup->port_count; i++)
        if (engine_abilities(engine, i)->keeps_roce) {
            error_set(error, 0, "The NIC of port %s " LINKS_KEEPS_ROCE, setup->ports[i].name);
            return false;
        }
    if (!links_await(engine, error))
        return false;
    engine_wait(engine, setup->listen);
    return !links_objection(engine, error) && links_find_gateways(engine, error);
}

struct server *server_open(const struct setup *setup, struct engine *engine, uint64_t seed,
                           struct error *error)
{
    if (!links_are_free(setup, engine, error))
        return NULL;
    struct server *server = memory_on_own_lines(1, sizeof(*server));
    server->setup = setup;
    server->engine = engine;
    server->total.counters.active.low = NEVER;
    for (size_t i = 0; i < setup->port_count; i++)
        if (setup->ports[i].role == ROLE_CABLED)
            server->ports[i].endpoint = engine_open_endpoint(
                engine, i, (struct endpoint_config){.seed = seed + i, .sends_cnps = true});
    server->drops = count_drops(engine);
    return server;
}

void server_destroy(struct server *server)
{
    free(server);
}

/* What perftest says to its server is no part of the traffic, but a loss in it is a loss. */
static void keep(struct server *server, const struct connection *connection)
{
    const struct connection_counters *counters = &connection->counters;
    struct connection_counters *total = &server->total.counters;
    total->repeated_frames += counters->repeated_frames;
    total->reordered_frames += counters->reordered_frames;
    total->retries += counters->retries;
    total->own_retries += counters->own_retries;
    total->naks_sent += counters->naks_sent;
    total->naks_received += counters->naks_received;
    total->ce_frames += counters->ce_frames;
    total->cnps_received += counters->cnps_received;
    if (connection->fault > server->total.fault)
        server->total.fault = connection->fault;
    if (connection->use == CARRIES_PERFTEST_DIALOGUE)
        return;
    total->messages += counters->messages;
    total->payload_bytes += counters->payload_bytes;
    total->active = span_union(total->active, counters->active);
    if (server->count < MOST_RESULTS)
        server->connections[server->count] = *connection;
    server->count++;
}

static bool has_gone_silent(const struct connection *connection, picos now)
{
    return connection->state == CONNECTION_UP && connection->use != CARRIES_PERFTEST_DIALOGUE &&
           connection->counters.payload_bytes > 0 &&
           now - connection->counters.active.high >
               (connection->is_in_message ? SILENCE_IN_MESSAGE : SILENCE_BETWEEN_MESSAGES);
}

static void keep_connections(struct server *server, struct served_port *port, bool only_closed)
{
    port->closed = endpoint_counters(port->endpoint)->closed;
    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        const struct connection *connection = endpoint_connection(port->endpoint, i);
        if (connection->serial == port->kept[i] ||
            (only_closed && connection->state != CONNECTION_CLOSED))
            continue;
        port->kept[i] = connection->serial;
        struct connection kept = *connection;
        if (kept.fault == NO_CONNECTION_FAULT && has_gone_silent(&kept, engine_now(server->engine)))
            kept.fault = HOST_FELL_SILENT;
        keep(server, &kept);
    }
}

static void explain_refusal(const char *name, const struct endpoint_counters *counters,
                            struct error *refusal)
{
    if (counters->refusal == CM_INVALID_MTU)
        error_set_cause(refusal, "refused-mtu",
                        "Port %s refused a connection whose path MTU, %u B, does not fit its link. "
                        "Set link.mtu to the MTU of the host's interface, or lower that",
                        name, counters->refused_mtu);
    else if (counters->refusal == CM_NO_QUEUE_PAIR)
        error_set_cause(refusal, "too-many-connections",
                        "Port %s refused a connection, since it holds at most %d, from %d "
                        "programs. Use fewer at once",
                        name, MOST_CONNECTIONS, MOST_DIALOGUES);
    else
        error_set_cause(refusal, "refused-service",
                        "Port %s refused a connection of a kind that it does not serve. Use a "
                        "reliable connection, as perftest does with -R and without -c",
                        name);
}

/* The counts are taken before the hosts are disconnected, since a stream that we cut off would
 * send again. */
static void end_serving(struct server *server)
{
    for (size_t i = 0; i < server->setup->port_count; i++) {
        struct served_port *port = &server->ports[i];
        if (!port->endpoint)
            continue;
        keep_connections(server, port, false);
        port->last_counters = *endpoint_counters(port->endpoint);
    }
    server->drops = count_drops(server->engine) - server->drops;
    if (engine_halted(server->engine) == HALTED_BY_WRONG_NEIGHBOUR)
        links_objection(server->engine, &server->objection);
    engine_disconnect_endpoints(server->engine);
}

bool server_work(struct server *server, picos deadline, struct error *refusal)
{
    while (engine_pass(server->engine, deadline)) {
        for (size_t i = 0; i < server->setup->port_count; i++) {
            struct served_port *port = &server->ports[i];
            if (!port->endpoint)
                continue;
            const struct endpoint_counters *counters = endpoint_counters(port->endpoint);
            if (counters->closed > port->closed)
                keep_connections(server, port, true);
            if (counters->refused > 0 && !port->has_refused) {
                explain_refusal(server->setup->ports[i].name, counters, refusal);
                port->has_refused = true;
                return true;
            }
        }
    }
    end_serving(server);
    return false;
}

static void judge(const struct connection *connection, uint64_t drops, struct result *result)
{
    const struct connection_counters *counters = &connection->counters;
    const int64_t retries = counters->retries + counters->own_retries;
    if (connection->fault == HOST_SENT_INVALID_REQUEST || connection->fault == HOST_REFUSED_REQUEST)
        result_conclude(result, VERDICT_INCONCLUSIVE, "invalid-request",
                        "One end refused a request of the other. Use ib_write_bw, ib_send_bw or "
                        "ib_read_bw with -R, or rping.");
    else if ((counters->naks_sent + retries > 0 || connection->fault == HOST_FELL_SILENT) &&
             drops > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "tester-drops",
                        "Frames were missed, but the tester's own ports dropped %lu, or may have. "
                        "Use larger frames, or limit the host's rate.",
                        (unsigned long)drops);
    else if (counters->naks_sent > 0)
        result_conclude(result, VERDICT_FAIL, "nak",
                        "Frames from the host were lost or reordered on their way, which took %ld "
                        "NAKs. Check the drop counters and PFC on the path.",
                        (long)counters->naks_sent);
    else if (connection->fault == HOST_FELL_SILENT)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-answer",
                        "The host fell silent without disconnecting, so its frames may have been "
                        "lost. Check the path in both directions, and what its program printed.");
    else if (retries + counters->repeated_frames > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "repeated-frames",
                        "There were %ld retries, so a frame was lost, or one end answered late. "
                        "Check the drop counters on the path and on the host.",
                        (long)retries);
    else if (counters->messages == 0)
        result_measured(result, "No message was carried.");
    else
        result_conclude(result, VERDICT_PASS, "no-errors",
                        "%ld messages carried %ld bytes, and no loss or repeat was seen.",
                        (long)counters->messages, (long)counters->payload_bytes);
}

/* The first and the last burst are each timed as one instant, so their frames widen the bounds. */
static void describe_goodput(const struct connection_counters *counters, struct result *result)
{
    const double bits = 8 * (double)counters->payload_bytes;
    const double unsure = 8.0 * PORT_BURST * LARGEST_PATH_MTU;
    const double seconds = (double)span_width(counters->active) / (double)SECOND;
    if (seconds > 0)
        result_metric(result, "goodput_bps",
                      (struct estimate){bits / seconds,
                                        bits > unsure ? (bits - unsure) / seconds : 0,
                                        bits / seconds});
}

static void describe(const struct connection *connection, uint64_t drops, struct result *result)
{
    const struct connection_counters *counters = &connection->counters;
    result_count(result, "messages", counters->messages);
    result_count(result, "payload_bytes", counters->payload_bytes);
    describe_goodput(counters, result);
    result_count(result, "retries", counters->retries + counters->own_retries);
    result_count(result, "naks", counters->naks_sent + counters->naks_received);
    result_count(result, "repeated_frames", counters->repeated_frames);
    result_count(result, "reordered_frames", counters->reordered_frames);
    result_count(result, "ce_frames", counters->ce_frames);
    result_count(result, "cnp", counters->cnps_received);
    text_append(result->method, sizeof(result->method),
                "Counted, each message once. Goodput runs from the first payload to the last, by "
                "the tester's CPU.");
    judge(connection, drops, result);
}

static void name_connection(const struct connection *connection, struct result *result)
{
    static const char *const operations[] = {[OPERATION_OTHER] = "none",
                                             [OPERATION_SEND] = "send",
                                             [OPERATION_WRITE] = "write",
                                             [OPERATION_READ] = "read"};
    const enum ip_family family = connection->path.ipv6 ? FAMILY_IPV6 : FAMILY_IPV4;
    const struct ip_address_text host = ip_address_text(family, &connection->path.destination);
    const struct ip_address_text own = ip_address_text(family, &connection->path.source);
    text_append(result->subject, sizeof(result->subject), "%s > %s 0x%06x", host.text, own.text,
                connection->queue_pair);
    result_parameter(result, "queue_pair", connection->queue_pair);
    result_fact(result, "source", "%s", host.text);
    result_fact(result, "destination", "%s", own.text);
    result_fact(result, "source_queue_pair", "0x%06x", connection->host_queue_pair);
    result_fact(result, "operation", "%s",
                connection->use == CARRIES_RPING ? "rping" : operations[connection->operation]);
    result_fact(result, "dscp", "%d", connection->path.dscp);
    result_fact(result, "path_mtu", "%u", connection->path_mtu);
}

static void describe_total(const struct server *server, struct result *result)
{
    struct error refusal = {0};
    int64_t refused = 0;
    int64_t bad_frames = 0;
    for (size_t i = 0; i < server->setup->port_count; i++) {
        const struct endpoint_counters *counters = &server->ports[i].last_counters;
        bad_frames += counters->bad_frames;
        refused += counters->refused;
        if (counters->refused > 0)
            explain_refusal(server->setup->ports[i].name, counters, &refusal);
    }
    result_count(result, "connections", (int64_t)server->count);
    result_count(result, "refused_connections", refused);
    describe(&server->total, server->drops, result);
    result_count(result, "bad_frames", bad_frames);
    result_count(result, "tester_drops", (int64_t)server->drops);
    if (server->count > MOST_RESULTS)
        result_note(result, "Only the first %d connections have a result of their own.",
                    MOST_RESULTS);
    if (server->objection.cause && result->verdict != VERDICT_FAIL)
        result_conclude_from(result, VERDICT_INCONCLUSIVE, &server->objection);
    if (result->verdict != VERDICT_PASS)
        return;
    if (refused > 0)
        result_conclude_from(result, VERDICT_INCONCLUSIVE, &refusal);
    else if (bad_frames > 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "bad-frames",
                        "%ld frames were malformed or had a wrong ICRC. Check the links' error "
                        "counters, and whatever rewrites headers.",
                        (long)bad_frames);
    else if (server->total.counters.messages == 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-messages",
                        "No host sent a message. Give the host an address in the tester's subnet, "
                        "and start perftest with -R once `respond` is ready.");
}

void server_describe(const struct server *server, struct results *results)
{
    describe_total(server, results_add(results, "respond"));
    for (size_t i = 0; i < server->count && i < MOST_RESULTS; i++) {
        struct result *result = results_add(results, "roce");
        name_connection(&server->connections[i], result);
        describe(&server->connections[i], server->drops, result);
    }
}
