#include "app/calc/links.h"

#include <jansson.h>
#include <stdlib.h>

#include "app/text/text.h"

struct sizing link_sizing(const struct profile_link *link, const struct measured *measured)
{
    const struct setup *setup = &link->profile->setup;
    const struct deployment *deployment = &setup->deployment;
    const picos delay = max_i64(deployment->local_delay, measured->local_delay);
    struct sizing sizing = sizing_of_setup(setup);
    sizing.covers_every_chip = sizing.is_switch = true;
    if (measured->cell_bytes > 0)
        sizing.storage.cell_bytes = measured->cell_bytes;
    if (deployment->peer.kind == PEER_MEASURED && measured->has_response)
        sizing.link.peer_response = measured->slowest_response.high;
    if (delay != UNSET) {
        sizing.link.local_delay = delay;
        sizing.guesses_local_delay = false;
    }
    return sizing;
}

static json_t *text_unless_empty(const char *raw)
{
    char *clean = text_clean(raw, false);
    json_t *text = clean[0] != '\0' ? json_string(clean) : NULL;
    free(clean);
    return text;
}

/* A port can use no more than the whole of a shared pool. */
static json_t *calculated_verdict(const struct profile_link *link, int64_t headroom_bytes)
{
    const int64_t pool = link->profile->setup.deployment.headroom_pool_bytes;
    const struct sizing sizing = link_sizing(link, &(struct measured){.local_delay = UNSET});
    struct results scratch = {0};
    struct result *result = results_add(&scratch, "audit");
    sizing_judge(&sizing, pool > 0 ? min_i64(headroom_bytes, pool) : headroom_bytes, result);
    json_t *verdict = json_pack("{ss ss so sI}", "verdict", verdict_name(result->verdict), "code",
                                result->code, "reason", text_unless_empty(result->reason),
                                "required_bytes", (json_int_t)sizing_need(&sizing).bytes);
    results_release(&scratch);
    return verdict;
}

static json_t *describe_priority(const struct profile_link *link, int priority)
{
    const int64_t headroom = declared_headroom(&link->profile->setup.declared, priority);
    return json_pack("{si so* so* so*}", "priority", priority, "headroom_bytes",
                     headroom != UNSET ? json_integer(headroom) : NULL, "buffer_profile",
                     text_unless_empty(link->buffer_profiles[priority]), "calculated",
                     headroom != UNSET ? calculated_verdict(link, headroom) : NULL);
}

static json_t *describe_link(const struct profile_link *link)
{
    const struct setup *setup = &link->profile->setup;
    json_t *interfaces = json_array();
    json_t *priorities = json_array();
    for (size_t i = 0; i < link->interfaces.count; i++)
        json_array_append_new(interfaces, json_string(link->interfaces.names[i]));
    for (size_t i = 0; i < setup->declared.lossless.count; i++)
        json_array_append_new(priorities,
                              describe_priority(link, (int)setup->declared.lossless.items[i]));
    return json_pack("{ss sI sf so so}", "name", link->name, "speed_bps",
                     (json_int_t)link->speed_bps, "cable_m",
                     (double)setup->deployment.cable_mm / 1000, "interfaces", interfaces,
                     "priorities", priorities);
}

json_t *links_describe(const struct profile *profile)
{
    json_t *links = profile->link_count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < profile->link_count; i++)
        json_array_append_new(links, describe_link(&profile->links[i]));
    return links;
}
