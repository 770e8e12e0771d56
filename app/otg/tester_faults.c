/* OTG has no verdict of "inconclusive". So where a fault of the tester would pass for the device's,
 * or would spare the device, the client gets an error in place of the counts. */
#include "app/otg/otg_private.h"

#define MORE_CORES "Lower the rate, use larger frames, or give the profile more `cores`"
#define ISOLATED_CORE "give the tester an isolated core"

struct mishaps mishaps_of_flow(const struct stream_setup *stream, const struct port_health *health)
{
    const struct port_health *from = &health[stream->from];
    const struct port_health *to = stream->to == NO_PORT ? from : &health[stream->to];
    return (struct mishaps){from->drops + to->drops, from->link_changes + to->link_changes};
}

/* Whether the flow ran at some time from the other's start until `end`. */
static bool ran_beside(const struct readings *readings, size_t flow, size_t other, picos end)
{
    const struct flow_state *states = readings->otg->flows;
    return states[flow].started_at < end &&
           states[other].started_at < readings->flows[flow].stopped_at;
}

/* A storm that had a gap, or that we ended, lets through what the client expects to be held. NULL
 * if the flow's receiving port sent none such. */
static const char *broken_storm(const struct readings *readings, size_t flow)
{
    const struct otg *otg = readings->otg;
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        const struct stream_progress *storm = &readings->flows[i];
        const picos end =
            max_i64(otg->flows[i].missed_until, storm->lapsed ? storm->stopped_at : 0);
        if (otg->config->streams[i].from == otg->config->streams[flow].to &&
            ran_beside(readings, flow, i, end))
            return otg->config->flows[i].name;
    }
    return NULL;
}

/* A flow is spared if another that was to load or pause its receiving port missed its rate. NULL if
 * none did. */
static const char *slow_aggressor(const struct readings *readings, size_t flow)
{
    const struct otg_config *config = readings->otg->config;
    for (size_t i = 0; i < config->job.stream_count; i++) {
        const struct stream_setup *aggressor = &config->streams[i];
        if (i != flow && readings->flows[i].behind > 0 &&
            (aggressor->pause ? aggressor->from : aggressor->to) == config->streams[flow].to &&
            ran_beside(readings, flow, i, readings->flows[i].stopped_at))
            return config->flows[i].name;
    }
    return NULL;
}

/* Of the flow, and of those that ran beside it. */
static void read_loads(const struct readings *readings, size_t flow, struct port_loads *loads)
{
    const struct otg_config *config = readings->otg->config;
    *loads = (struct port_loads){0};
    for (size_t i = 0; i < config->job.stream_count; i++) {
        const struct stream_progress *other = &readings->flows[i];
        const int64_t slot_bytes = config->streams[i].mix.sizes[0] + PREAMBLE_AND_GAP_BYTES;
        if (other->sent > 0 && ran_beside(readings, flow, i, other->stopped_at))
            port_loads_add(
                loads, &config->streams[i],
                (struct stream_load){other->peak_pps, (double)slot_bytes, other->late_frames});
    }
}

/* Each of the following gives the end of a sentence about the flow, or returns false. */

static bool explain_sending(const struct readings *readings, size_t flow, struct error *error)
{
    const struct otg *otg = readings->otg;
    const struct stream_progress *progress = &readings->flows[flow];
    if (engine_halted(otg->engine) == HALTED_BY_WRONG_NEIGHBOUR)
        error_set(error, 0,
                  "may have been cut short: a port heard an unexpected LLDP neighbour. Check the "
                  "cables, and restart the server");
    else if (progress->behind > 0)
        error_set(error, 0, "did not reach its rate: the tester fell %s behind. " MORE_CORES,
                  time_text(progress->behind).text);
    else if (progress->lapsed &&
             engine_abilities(otg->engine, otg->config->streams[flow].from)->has_wire)
        error_set(error, 0,
                  "had a gap: the tester stalled, and a pause ran out before the next was sent. "
                  "Raise the flow's rate, or " ISOLATED_CORE);
    else
        return false;
    return true;
}

/* No pause is meant to arrive, so missing ones matter only if some did, or if we may have dropped
 * them all. */
static bool explain_missing(const struct readings *readings, size_t flow, struct error *error)
{
    const struct stream_setup *stream = &readings->otg->config->streams[flow];
    const struct stream_progress *progress = &readings->flows[flow];
    const struct flow_state *state = &readings->otg->flows[flow];
    const long missing = max_i64(progress->lost, progress->sent - progress->received);
    const int64_t drops = (int64_t)(state->at_end.drops - state->at_start.drops);
    if (missing <= 0 || stream->to == NO_PORT ||
        (stream->pause && progress->received == 0 && drops < missing))
        return false;
    if (drops > 0)
        error_set(error, 0,
                  "is missing %ld frames, but the tester's own ports dropped some, or may "
                  "have. " MORE_CORES,
                  missing);
    else if (state->at_end.link_changes != state->at_start.link_changes)
        error_set(error, 0,
                  "is missing %ld frames, but a link of its ports went down. Check the cables and "
                  "the modules",
                  missing);
    else
        return false;
    return true;
}

/* A NIC that is overrun still delivers some frames. */
static bool explain_loss(const struct readings *readings, size_t flow, struct error *error)
{
    const struct otg *otg = readings->otg;
    const struct stream_setup *stream = &otg->config->streams[flow];
    const struct stream_progress *progress = &readings->flows[flow];
    const long lost = progress->lost;
    struct port_loads loads;
    if (stream->pause || lost <= 0)
        return false;
    read_loads(readings, flow, &loads);
    const double most_seconds = (double)progress->sent / progress->lowest_pps;
    if (progress->obeyed_late)
        error_set(
            error, 0,
            "lost %ld frames, but the tester fell behind, and so may have obeyed a pause late. "
            "Lower the rate or link.speed, or judge the device with `pfcbench run`",
            lost);
    else if (lost <= port_loads_burst_frames(&loads, otg->engine, stream->to))
        error_set(error, 0,
                  "lost %ld frames, but the tester stalled, and then sent at least as many in "
                  "bursts that the receiving port can't carry. Lower the rates, or " ISOLATED_CORE,
                  lost);
    else if (progress->received > 0 && port_loads_nic_may_drop(&loads, otg->engine, stream->to,
                                                               &otg->ports[stream->to].trusted,
                                                               (double)lost, most_seconds, error))
        error_set(
            error, 0,
            "lost %ld frames, but the tester's NIC may have dropped them without counting: %s",
            lost, error->text);
    else
        return false;
    return true;
}

static bool explain_load(const struct readings *readings, size_t flow, struct error *error)
{
    const struct otg *otg = readings->otg;
    const struct stream_setup *stream = &otg->config->streams[flow];
    const struct stream_progress *progress = &readings->flows[flow];
    if (stream->pause || stream->to == NO_PORT)
        return false;
    const char *storm = progress->received > 0 ? broken_storm(readings, flow) : NULL;
    const char *aggressor = progress->behind == 0 ? slow_aggressor(readings, flow) : NULL;
    if (storm)
        error_set(error, 0,
                  "was not held throughout by \"%.80s\": the tester stalled, or ended that "
                  "storm since no client had asked about it for %s. Raise the storm's rate or ask "
                  "more often, and stop it or start it again",
                  storm, time_text(otg->unattended).text);
    else if (aggressor)
        error_set(error, 0, "ran beside \"%.80s\", which did not reach its rate. " MORE_CORES,
                  aggressor);
    else
        return false;
    return true;
}

static bool blame(const char *kind, const char *name, struct error *error)
{
    error_set(error, 0, "The counts can't be put down to the device. %s \"%.80s\" %s", kind, name,
              error->text);
    return true;
}

bool find_flow_fault(const struct readings *readings, size_t place, struct error *error)
{
    const struct otg_config *config = readings->otg->config;
    struct flow_state *state = &readings->otg->flows[place];
    const struct stream_progress *progress = &readings->flows[place];
    /* Once a flow has stopped, later mishaps are none of its own, unless its frames were held. */
    if (progress->is_running || progress->stopped_at != state->judged.stopped_at ||
        progress->received != state->judged.received)
        state->at_end = mishaps_of_flow(&config->streams[place], readings->health);
    state->judged = *progress;
    return (explain_missing(readings, place, error) || explain_loss(readings, place, error) ||
            explain_load(readings, place, error) || explain_sending(readings, place, error)) &&
           blame("Flow", config->flows[place].name, error);
}

bool find_port_fault(const struct readings *readings, size_t place, struct error *error)
{
    const struct otg *otg = readings->otg;
    const struct otg_port *port = &otg->config->ports[place];
    if (readings->health[port->index].drops > otg->ports[port->index].drops_when_cleared) {
        error_set(error, 0,
                  "dropped frames in the tester, or may have, or got damaged ones. " MORE_CORES);
        return blame("Port", port->name, error);
    }
    for (size_t i = 0; i < otg->config->job.stream_count; i++) {
        const struct otg_flow *flow = &otg->config->flows[i];
        if (otg->flows[i].started_at < otg->cleared_at)
            continue;
        if (flow->to == port && find_flow_fault(readings, i, error))
            return true;
        if (flow->from == port && explain_sending(readings, i, error))
            return blame("Flow", flow->name, error);
    }
    return false;
}
