/* The requests that change what is sent. */
#include <unistd.h>

#include "app/otg/otg_private.h"
#include "traffic/engine/links.h"
#include "traffic/engine/scheduled_flow.h"

#define GATEWAY_WAIT SECOND
#define GATEWAY_RETRY (200 * MILLISECOND)

/* A change that the engine's thread is to make. */
struct change {
    struct otg *otg;
    struct otg_config *config;
    struct port_health health[MAX_PORTS];
    bool chosen[OTG_MOST_FLOWS];
    struct rate rates[OTG_MOST_FLOWS];
    enum http_status refusal; /* 0 for none */
    struct error error;
};

static void find_gateways(struct otg *otg)
{
    const picos end = engine_now(otg->engine) + GATEWAY_WAIT;
    for (picos wait = MILLISECOND; engine_now(otg->engine) < end && !engine_halted(otg->engine) &&
                                   !links_ask_for_interfaces(otg->engine);
         wait = min_i64(4 * wait, GATEWAY_RETRY))
        engine_thread_wait(&otg->thread, wait);
}

/* Frames are built once, so a gateway that is found later needs them built again. */
static void build_job(struct otg *otg)
{
    struct otg_config *config = otg->config;
    for (struct otg_flow *flow = config->flows; flow < config->flows + config->job.stream_count;
         flow++) {
        if (flow->via && flow->via->resolved) {
            memcpy(flow->next_hop->bytes, &flow->via->gateway_mac, MAC_BYTES);
            flow->via = NULL;
        }
    }
    live_job_destroy(otg->thread.job);
    otg->thread.job = live_job_create(otg->setup, &config->job, otg->engine);
    engine_thread_wait(&otg->thread, SETTLING_TIME);
}

static void replace_config(void *argument)
{
    struct change *change = argument;
    struct otg *otg = change->otg;
    struct otg_config *config = change->config;
    live_job_stop(otg->thread.job, NULL);
    discard_captures(otg);
    change->config = otg->config;
    otg->config = config;
    memset(otg->flows, 0, sizeof(otg->flows));
    monitor_await_pauses(otg->monitor, config->awaited, config->awaited_count);
    links_set_interfaces(otg->engine, config->interfaces, config->address_count);
    find_gateways(otg);
    build_job(otg);
    clear_port_counts(otg, change->health);
    for (size_t i = 0; i < otg->setup->port_count; i++)
        otg->ports[i].crc_errors_when_configured = change->health[i].crc_errors;
}

struct otg_answer otg_set_config(struct otg *otg, struct node request)
{
    struct change change = {otg, .config = otg_config_read(request, otg->setup, otg->engine)};
    if (!change.config)
        return REFUSED;
    read_health(otg, change.health);
    engine_thread_call(&otg->thread, TASK_AT_REST, replace_config, &change);
    otg_config_destroy(change.config);
    return answer_done(request);
}

struct otg_answer otg_get_config(struct otg *otg, struct node request)
{
    (void)request;
    return answer_with(json_incref(otg->config->document));
}

static struct otg_answer make_change(struct change *change, enum task_kind kind,
                                     void (*make)(void *change), struct node request)
{
    engine_thread_call(&change->otg->thread, kind, make, change);
    return change->refusal ? otg_refusal(change->refusal, change->error.text)
                           : answer_done(request);
}

static void change_rates(void *argument)
{
    struct change *change = argument;
    struct otg_config *config = change->otg->config;
    change->otg->asked_at = engine_now(change->otg->engine);
    if (live_job_set_rates(change->otg->thread.job, change->rates, &change->error) != 0)
        change->refusal = HTTP_BAD_REQUEST;
    for (size_t i = 0; i < config->job.stream_count && !change->refusal; i++)
        if (rate_is_given(change->rates[i]))
            config->streams[i].rate = change->rates[i];
}

/* A client sends each flow whole, and names the properties that are to count. */
struct otg_answer otg_update_config(struct otg *otg, struct node request)
{
    const struct otg_config *config = otg->config;
    struct change change = {.otg = otg};
    json_t *given[OTG_MOST_FLOWS] = {NULL};
    struct node update;
    node_choose(request, "flows", NULL, &update);
    node_expect(update, "property_names flows");
    const struct node properties = node_member(update, "property_names");
    const struct node flows = node_member(update, "flows");
    for (size_t i = 0; i == 0 || i < node_count(properties, OTG_MOST_FLOWS); i++)
        node_word(node_item(properties, i), "rate", NULL);
    for (size_t i = 0; i < node_count(flows, OTG_MOST_FLOWS); i++) {
        const struct node rate = node_member(node_item(flows, i), "rate");
        const size_t flow =
            names_find(flow_names(config), node_member(node_item(flows, i), "name"));
        if (!rate.json)
            node_refuse(rate, "this is missing");
        if (!node_failed(request) && given[flow])
            node_refuse(node_item(flows, i), "this flow is in the list already. Give it once");
        if (node_failed(request))
            break;
        change.rates[flow] = otg_rate_read(config, rate, &config->streams[flow]);
        given[flow] = rate.json;
    }
    if (node_failed(request))
        return REFUSED;
    const struct otg_answer answer =
        make_change(&change, TASK_BETWEEN_PASSES, change_rates, request);
    for (size_t i = 0; i < config->job.stream_count && !change.refusal; i++)
        if (given[i])
            json_object_set(json_array_get(json_object_get(config->document, "flows"), i), "rate",
                            given[i]);
    return answer;
}

/* False, with the error, if it is down or has come back at another speed. `port` may be NULL. */
static bool has_link(struct change *change, const struct otg_port *port)
{
    if (!port)
        return true;
    const struct port_health *health = &change->health[port->index];
    const int64_t speed_bps = change->otg->setup->ports[port->index].speed_bps;
    if (!health->link_up)
        return error_set_cause(
            &change->error, NULL,
            "The link of port \"%.80s\" is down. Check its cable, and the device's port",
            port->name);
    return health->speed_bps == 0 || health->speed_bps == speed_bps ||
           error_set_cause(&change->error, NULL,
                           "The link of port \"%.80s\" now runs at %s, and not the profile's %s. "
                           "Set its speed at both ends",
                           port->name, speed_text(health->speed_bps).text,
                           speed_text(speed_bps).text);
}

static void keep_counts(struct otg *otg)
{
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        otg->flows[i].kept = read_progress(otg, i);
        otg->flows[i].is_kept = true;
    }
}

static bool has_next_hop(struct change *change, const struct otg_flow *flow)
{
    struct otg *otg = change->otg;
    if (flow->via && flow->via->resolved && !live_job_is_running(otg->thread.job)) {
        keep_counts(otg);
        build_job(otg);
    }
    return !flow->via ||
           error_set_cause(
               &change->error, NULL,
               flow->via->resolved ? "The gateway of flow \"%.80s\", %s, answered late. Stop the "
                                     "other flows, and start them together"
                                   : "The gateway of flow \"%.80s\", %s, has not answered. Check "
                                     "the cable and the device's address, or give ethernet.dst",
               flow->name, ip_address_text(flow->via->family, &flow->via->gateway).text);
}

static bool may_start(struct change *change)
{
    const struct otg *otg = change->otg;
    if ((engine_halted(otg->engine) || engine_now(otg->engine) < otg->foreign_until) &&
        links_objection(otg->engine, &change->error))
        return false;
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        const struct otg_flow *flow = &otg->config->flows[i];
        if (change->chosen[i] && !(has_link(change, flow->from) && has_link(change, flow->to) &&
                                   has_next_hop(change, flow)))
            return false;
    }
    return true;
}

static void start_flows(void *argument)
{
    struct change *change = argument;
    struct otg *otg = change->otg;
    const struct otg_config *config = otg->config;
    const bool was_running = live_job_is_running(otg->thread.job);
    if (!may_start(change))
        change->refusal = HTTP_CONFLICT;
    else if (live_job_start(otg->thread.job, change->chosen, &change->error) != 0)
        change->refusal = HTTP_BAD_REQUEST;
    if (change->refusal)
        return;
    if (!was_running)
        clear_port_counts(otg, change->health);
    otg->sent_at = otg->asked_at = engine_now(otg->engine);
    for (size_t i = 0; i < config->job.stream_count; i++) {
        const struct awaited_pause *awaited = config->flows[i].awaited;
        if (change->chosen[i])
            otg->flows[i] = (struct flow_state){
                otg->asked_at, .at_start = mishaps_of_flow(&config->streams[i], change->health),
                .pauses_before = awaited ? awaited->arrivals : 0};
    }
}

static void stop_flows(void *argument)
{
    struct change *change = argument;
    struct otg *otg = change->otg;
    live_job_stop(otg->thread.job, change->chosen);
    otg->asked_at = engine_now(otg->engine);
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        if (!change->chosen[i] || !otg->config->streams[i].pause)
            continue;
        otg->flows[i].missed_until = min_i64(otg->flows[i].missed_until, otg->asked_at);
        if (!live_job_read(otg->thread.job, i).left_paused)
            continue;
        change->refusal = HTTP_TESTER_FAULT;
        error_set(
            &change->error, 0,
            "The flows have stopped, but the port of \"%.80s\" would not take the XON, so its "
            "peer stays paused until its timer runs out. Check that port's link",
            otg->config->flows[i].name);
    }
}

/* On the engine's thread, which a busy host may not have run while the client's thread slept.
 * It waits twice, since one stall can use up a whole wait. */
static void let_first_frames_go(void *argument)
{
    struct otg *otg = argument;
    engine_thread_wait(&otg->thread, MILLISECOND / 2);
    engine_thread_wait(&otg->thread, MILLISECOND / 2);
}

/* The answer to a start waits until the first frames have gone, so that the next request sees them.
 */
static struct otg_answer set_transmit_state(struct otg *otg, struct node request)
{
    struct change change = {.otg = otg};
    node_expect(request, "state flow_names");
    const bool stops = node_word(node_member(request, "state"), "start stop", NULL) == 1;
    names_choose(flow_names(otg->config), node_member(request, "flow_names"), change.chosen);
    if (node_failed(request))
        return REFUSED;
    if (stops)
        return make_change(&change, TASK_BETWEEN_PASSES, stop_flows, request);
    read_health(otg, change.health);
    const struct otg_answer answer =
        make_change(&change, TASK_BETWEEN_PASSES, start_flows, request);
    usleep(LIVE_START_DELAY / MICROSECOND);
    engine_thread_call(&otg->thread, TASK_BETWEEN_PASSES, let_first_frames_go, otg);
    return answer;
}

/* ARP and neighbour discovery are all the protocols that there are, and they always run. */
struct otg_answer otg_set_control_state(struct otg *otg, struct node request)
{
    enum {
        TRAFFIC,
        PORT,
        PROTOCOL
    };
    static const char *const members[] = {"flow_transmit", "capture", "all"};
    struct node subject;
    struct node state;
    const size_t choice = node_choose(request, "traffic port protocol", NULL, &subject);
    node_choose(subject, members[choice], NULL, &state);
    if (choice != PROTOCOL)
        return choice == TRAFFIC ? set_transmit_state(otg, state)
                                 : otg_set_capture_state(otg, state);
    node_expect(state, "state");
    if (node_word(node_member(state, "state"), "start stop", NULL) == 1)
        node_warn(
            state,
            "the devices answer ARP and neighbour discovery for as long as they are configured");
    return node_failed(request) ? REFUSED : answer_done(request);
}

/* A frame that comes while ours are about may be the DUT's answer to one of them. */
static void listen_for_foreign_traffic(struct otg *otg, picos now)
{
    int64_t frames = 0;
    for (size_t i = 0; i < otg->setup->port_count; i++)
        if (!otg->setup->ports[i].forced)
            frames += schedule_read_port(otg->engine, i).foreign.foreign_frames;
    if (frames > otg->foreign_frames && now > otg->sent_at + SECOND)
        otg->foreign_until = now + max_i64(otg->setup->listen, SECOND);
    otg->foreign_frames = frames;
}

static void end_unattended_storms(struct otg *otg)
{
    bool storms[OTG_MOST_FLOWS];
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        storms[i] = otg->config->streams[i].pause && otg->flows[i].missed_until == 0 &&
                    live_job_read(otg->thread.job, i).is_running;
        if (storms[i])
            otg->flows[i].missed_until = NEVER;
    }
    live_job_stop(otg->thread.job, storms);
}

void keep_safe(struct otg *otg, picos now, bool at_rest)
{
    if (at_rest)
        listen_for_foreign_traffic(otg, now);
    else
        otg->sent_at = now;
    if (engine_halted(otg->engine))
        live_job_stop(otg->thread.job, NULL);
    else if (at_rest)
        links_ask_for_interfaces(otg->engine);
    else if (now > otg->asked_at + otg->unattended)
        end_unattended_storms(otg);
}
