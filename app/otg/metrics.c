/* The requests that only read. */
#include <math.h>

#include "app/otg/otg_private.h"

static struct timed_counts read_port(const struct otg *otg, size_t port, picos now)
{
    return (struct timed_counts){now, monitor_read(otg->monitor, port)};
}

void keep_port_rates(struct otg *otg, picos now)
{
    for (size_t i = 0; i < otg->setup->port_count; i++) {
        if (now >= otg->ports[i].newer.at + RATE_WINDOW) {
            otg->ports[i].older = otg->ports[i].newer;
            otg->ports[i].newer = read_port(otg, i, now);
        }
    }
}

void clear_port_counts(struct otg *otg, const struct port_health *health)
{
    otg->cleared_at = engine_now(otg->engine);
    for (size_t i = 0; i < otg->setup->port_count; i++) {
        struct port_state *port = &otg->ports[i];
        port->older = port->newer = read_port(otg, i, otg->cleared_at);
        port->cleared = port->newer.counts;
        port->drops_when_cleared = health[i].drops;
    }
}

struct stream_progress read_progress(const struct otg *otg, size_t flow)
{
    const struct flow_state *state = &otg->flows[flow];
    const struct awaited_pause *awaited = otg->config->flows[flow].awaited;
    if (state->is_kept)
        return state->kept;
    struct stream_progress progress = live_job_read(otg->thread.job, flow);
    if (awaited && progress.sent > 0) {
        progress.received = awaited->arrivals - state->pauses_before;
        progress.lost = progress.sent - progress.received;
        progress.rx_pps = progress.tx_pps * (double)progress.received / (double)progress.sent;
    }
    return progress;
}

/* A pass follows each flow, so that the ports are not left for long. */
static void read_engine(void *argument)
{
    struct readings *readings = argument;
    struct otg *otg = readings->otg;
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        readings->flows[i] = read_progress(otg, i);
        live_job_step(otg->thread.job, engine_now(otg->engine));
    }
    otg->asked_at = engine_now(otg->engine);
    for (size_t i = 0; i < otg->setup->port_count; i++) {
        readings->older[i] = otg->ports[i].older;
        readings->now[i] = read_port(otg, i, otg->asked_at);
    }
    memcpy(readings->interfaces, otg->config->interfaces,
           otg->config->address_count * sizeof(struct ip_interface));
}

/* The drops are read last, so that they cover every frame that the counts lack. */
static void take_readings(struct readings *readings)
{
    engine_thread_call(&readings->otg->thread, TASK_BETWEEN_PASSES, read_engine, readings);
    read_health(readings->otg, readings->health);
}

static void put_count(json_t *row, const char *key, int64_t count)
{
    json_object_set_new(row, key, json_integer(count));
}

/* A figure above 0 never rounds to it. */
static void put_real(json_t *row, const char *key, double value)
{
    json_object_set_new(
        row, key,
        json_real(value > 0 ? fmax(1, round(value / LEAST_PLAIN_REAL)) * LEAST_PLAIN_REAL : 0));
}

/* `way` is "tx" or "rx". */
static void put_flow_counts(json_t *row, const char *way, int64_t frames, double pps,
                            int64_t frame_bytes)
{
    const double bits = 8 * pps * (double)frame_bytes;
    const struct {
        const char *before, *after;
        double value;
    } rates[] = {{"frames_", "_rate", pps},
                 {"", "_l1_rate_bps", bits + 8 * pps * PREAMBLE_AND_GAP_BYTES},
                 {"", "_rate_bytes", bits / 8},
                 {"", "_rate_bps", bits},
                 {"", "_rate_kbps", bits / 1e3},
                 {"", "_rate_mbps", bits / 1e6}};
    const bool is_sent = strcmp(way, "tx") == 0;
    put_count(row, is_sent ? "frames_tx" : "frames_rx", frames);
    put_count(row, is_sent ? "bytes_tx" : "bytes_rx", frames * frame_bytes);
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        char key[32] = "";
        text_append(key, sizeof(key), "%s%s%s", rates[i].before, way, rates[i].after);
        put_real(row, key, rates[i].value);
    }
}

static json_t *flow_row(const struct readings *readings, size_t index)
{
    const struct otg *otg = readings->otg;
    const struct otg_flow *flow = &otg->config->flows[index];
    const int64_t frame_bytes = otg->config->streams[index].mix.sizes[0];
    const struct stream_progress progress = readings->flows[index];
    json_t *row = json_pack("{ss ss ss* ss}", "name", flow->name, "port_tx", flow->from->name,
                            "port_rx", flow->to ? flow->to->name : NULL, "transmit",
                            progress.is_running ? "started" : "stopped");
    put_flow_counts(row, "tx", progress.sent, progress.tx_pps, frame_bytes);
    if (!flow->to ||
        (flow->awaited && progress.received == 0 &&
         engine_abilities(otg->engine, flow->to->index)->pause_view != PAUSES_AS_FRAMES))
        return row;
    put_flow_counts(row, "rx", progress.received, progress.rx_pps, frame_bytes);
    put_real(row, "loss",
             progress.sent > 0 ? 100 * (double)progress.lost / (double)progress.sent : 0);
    return row;
}

static json_t *port_row(const struct readings *readings, size_t place)
{
    const struct otg_config *config = readings->otg->config;
    const struct otg_port *port = &config->ports[place];
    const struct port_state *state = &readings->otg->ports[port->index];
    const struct monitor_counts *now = &readings->now[port->index].counts;
    const struct monitor_counts *older = &readings->older[port->index].counts;
    const double seconds =
        (double)max_i64(1, readings->now[port->index].at - readings->older[port->index].at) /
        (double)SECOND;
    bool is_sending = false;
    for (size_t i = 0; i < config->job.stream_count; i++)
        is_sending |= config->flows[i].from == port && readings->flows[i].is_running;
    json_t *row = json_pack("{ss ss ss ss ss}", "name", port->name, "location", port->location,
                            "link", readings->health[port->index].link_up ? "up" : "down",
                            "capture", state->is_capturing ? "started" : "stopped", "transmit",
                            is_sending ? "started" : "stopped");
    put_count(row, "frames_tx", now->sent.frames - state->cleared.sent.frames);
    put_count(row, "frames_rx", now->received.frames - state->cleared.received.frames);
    put_count(row, "bytes_tx", now->sent.bytes - state->cleared.sent.bytes);
    put_count(row, "bytes_rx", now->received.bytes - state->cleared.received.bytes);
    put_real(row, "frames_tx_rate", (double)(now->sent.frames - older->sent.frames) / seconds);
    put_real(row, "frames_rx_rate",
             (double)(now->received.frames - older->received.frames) / seconds);
    put_real(row, "bytes_tx_rate", (double)(now->sent.bytes - older->sent.bytes) / seconds);
    put_real(row, "bytes_rx_rate", (double)(now->received.bytes - older->received.bytes) / seconds);
    return row;
}

static const struct metric_kind {
    const char *answer;
    const char *keys;
    const char *names_key;
    const char *columns_key;
    const char *columns;
    struct names (*names)(const struct otg_config *config);
    bool (*find_fault)(const struct readings *readings, size_t place, struct error *error);
    json_t *(*row)(const struct readings *readings, size_t place);
} kinds[] = {
    {"port_metrics", "port_names column_names", "port_names", "column_names",
     "transmit location link capture frames_tx frames_rx bytes_tx bytes_rx frames_tx_rate "
     "frames_rx_rate bytes_tx_rate bytes_rx_rate",
     port_names, find_port_fault, port_row},
    {"flow_metrics", "flow_names metric_names", "flow_names", "metric_names",
     "transmit frames_tx frames_rx bytes_tx bytes_rx frames_tx_rate frames_rx_rate tx_l1_rate_bps "
     "rx_l1_rate_bps tx_rate_bytes rx_rate_bytes tx_rate_bps rx_rate_bps tx_rate_kbps rx_rate_kbps "
     "tx_rate_mbps rx_rate_mbps",
     flow_names, find_flow_fault, flow_row},
};

/* It takes over the row. No columns stands for all. */
static json_t *cut_to_columns(json_t *row, const json_t *columns)
{
    if (json_array_size(columns) == 0)
        return row;
    json_t *cut = json_pack("{sO}", "name", json_object_get(row, "name"));
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *key = json_string_value(json_array_get(columns, i));
        json_object_set(cut, key, json_object_get(row, key));
    }
    json_decref(row);
    return cut;
}

struct otg_answer otg_get_metrics(struct otg *otg, struct node request)
{
    struct node wanted;
    const struct metric_kind *kind = &kinds[node_choose(request, "port flow", "port", &wanted)];
    const struct names names = kind->names(otg->config);
    const struct node columns = node_member(wanted, kind->columns_key);
    bool chosen[OTG_MOST_FLOWS];
    node_expect(wanted, kind->keys);
    names_choose(names, node_member(wanted, kind->names_key), chosen);
    for (size_t i = 0; i < node_count(columns, OTG_MOST_FLOWS); i++)
        node_word(node_item(columns, i), kind->columns, NULL);
    if (node_failed(request))
        return REFUSED;
    struct readings readings = {.otg = otg};
    struct error fault;
    take_readings(&readings);
    for (size_t i = 0; i < names.count; i++)
        if (chosen[i] && kind->find_fault(&readings, i, &fault))
            return otg_refusal(HTTP_TESTER_FAULT, fault.text);
    json_t *rows = json_array();
    for (size_t i = 0; i < names.count; i++)
        if (chosen[i])
            json_array_append_new(rows, cut_to_columns(kind->row(&readings, i), columns.json));
    return answer_with(json_pack("{ss so}", "choice", kind->answer, kind->answer, rows));
}

/* Only gateways are listed, since clients compare their number with that of their addresses. */
struct otg_answer otg_get_states(struct otg *otg, struct node request)
{
    const struct otg_config *config = otg->config;
    struct node wanted;
    const enum ip_family family = (enum ip_family)node_choose(
        request, "ipv4_neighbors ipv6_neighbors", "ipv4_neighbors", &wanted);
    const char *list = family == FAMILY_IPV6 ? "ipv6_neighbors" : "ipv4_neighbors";
    bool chosen[OTG_MOST_ADDRESSES];
    node_expect(wanted, "ethernet_names");
    names_choose(ethernet_names(config), node_member(wanted, "ethernet_names"), chosen);
    if (node_failed(request))
        return REFUSED;
    struct readings readings = {.otg = otg};
    json_t *rows = json_array();
    take_readings(&readings);
    for (size_t i = 0; i < config->address_count; i++) {
        const struct ip_interface *interface = &readings.interfaces[i];
        const struct mac_text mac = mac_text(&interface->gateway_mac);
        if (chosen[i] && interface->family == family)
            json_array_append_new(
                rows, json_pack("{ss ss ss*}", "ethernet_name", config->addresses[i].ethernet_name,
                                family == FAMILY_IPV6 ? "ipv6_address" : "ipv4_address",
                                ip_address_text(family, &interface->gateway).text,
                                "link_layer_address", interface->resolved ? mac.text : NULL));
    }
    return answer_with(json_pack("{ss so}", "choice", list, list, rows));
}

struct otg_answer otg_get_crc_errors(struct otg *otg, struct node request)
{
    struct port_health health[MAX_PORTS];
    json_t *rows = json_array();
    (void)request;
    read_health(otg, health);
    for (const struct otg_port *port = otg->config->ports;
         port < otg->config->ports + otg->config->port_count; port++) {
        json_t *row = json_pack("{ss ss}", "name", port->name, "location", port->location);
        if (health[port->index].counts_crc_errors)
            put_count(row, "crc_errors",
                      (int64_t)(health[port->index].crc_errors -
                                otg->ports[port->index].crc_errors_when_configured));
        json_array_append_new(rows, row);
    }
    return answer_with(json_pack("{so}", "ports", rows));
}
