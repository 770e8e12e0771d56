#include "app/profile/stream_entry.h"

#include <strings.h>

#include "app/profile/value.h"
#include "app/text/spelling.h"

enum {
    CNP_PRIORITY = 6
};

int stream_blame(const struct stream_entry *entry, const void *field, const char *key)
{
    error_set(entry->error, 0, "%s (stream %s)", entry->error->text, entry->setup->name);
    return profile_blame(entry->profile, field, entry->stream, key, entry->error);
}

/* An empty name leaves the port as it is. */
static int find_port(const struct stream_entry *entry, const char *name, const char *key,
                     size_t *port)
{
    const struct setup *setup = &entry->profile->setup;
    struct spelling spelling = spelling_of(name);
    if (strcasecmp(name, "none") == 0)
        *port = NO_PORT;
    if (name[0] == '\0' || strcasecmp(name, "none") == 0)
        return 0;
    for (*port = 0; *port < setup->port_count; ++*port) {
        if (strcasecmp(setup->ports[*port].name, name) == 0)
            return 0;
        spelling_consider(&spelling, setup->ports[*port].name);
    }
    error_set(entry->error, 0, "there is no port \"%.80s\". Use \"none\" or one of: %s", name,
              spelling.all);
    return stream_blame(entry, name, key);
}

/* Data goes from a to b, and pauses come from b. */
static int resolve_ends(const struct stream_entry *entry)
{
    const struct setup *testbed = &entry->profile->setup;
    struct stream_setup *setup = entry->setup;
    setup->from = stream_is_pauses(setup) ? testbed->receiver : testbed->sender;
    int status = find_port(entry, entry->stream->from, "from", &setup->from);
    setup->to = setup->from == testbed->receiver ? testbed->sender : testbed->receiver;
    if (status == 0)
        status = find_port(entry, entry->stream->to, "to", &setup->to);
    if (status != 0 || setup->from != NO_PORT || (stream_is_data(setup) && setup->to != NO_PORT))
        return status;
    error_set(entry->error, 0,
              "only a data stream that arrives at one of our ports can come from another tester. "
              "Name a port");
    return stream_blame(entry, entry->stream->from, "from");
}

/* A key that would be ignored is more likely a mistake than a wish. */
static int check_keys_apply(const struct stream_entry *entry)
{
    for (const struct key *key = keys_all(); key->path; key++) {
        if (key->scope != SCOPE_STREAM || key->kinds == 0 ||
            (key->kinds >> entry->setup->kind & 1) != 0 || !value_is_given(key, entry->stream))
            continue;
        error_set(entry->error, 0,
                  "this type of stream has no such thing. Remove it, or change `type`");
        return stream_blame(entry, value_field(key, entry->stream), key->path);
    }
    return 0;
}

static int check_conflicts(const struct stream_entry *entry)
{
    static const char *const pairs[][2] = {{"rate", "cycle"},  {"frame_size", "message"},
                                           {"rate", "storm"},  {"cycle", "storm"},
                                           {"burst", "storm"}, {"count", "storm"},
                                           {"rate", "speed"},  {"queue_pairs", "queue_pair"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const struct key *one = NULL;
        const struct key *other = NULL;
        key_find(SCOPE_STREAM, NULL, pairs[i][0], &one, entry->error);
        key_find(SCOPE_STREAM, NULL, pairs[i][1], &other, entry->error);
        if (!value_is_given(one, entry->stream) || !value_is_given(other, entry->stream))
            continue;
        error_set(entry->error, 0, "this and %s can't both hold. Remove one", other->path);
        return stream_blame(entry, value_field(one, entry->stream), one->path);
    }
    const int64_t *path_mtu = &entry->setup->path_mtu;
    if ((*path_mtu & (*path_mtu - 1)) == 0)
        return 0;
    error_set(entry->error, 0, "RoCEv2 has no such MTU. Use 256, 512, 1024, 2048 or 4096");
    return stream_blame(entry, path_mtu, "path_mtu");
}

static int check_ramp(const struct stream_entry *entry)
{
    const struct stream_setup *setup = entry->setup;
    if (!stream_is_ramp(setup) && (setup->ramp_steps != UNSET || setup->ramp_time != UNSET)) {
        error_set(entry->error, 0,
                  "the stream has no ramp. Add ramp_to, the rate at which it ends");
        return setup->ramp_steps != UNSET ? stream_blame(entry, &setup->ramp_steps, "ramp_steps")
                                          : stream_blame(entry, &setup->ramp_time, "ramp_time");
    }
    if (!stream_is_ramp(setup))
        return 0;
    if (!rate_is_given(setup->rate))
        error_set(entry->error, 0, "a ramp needs a `rate` to start from. Add one, such as \"1%%\"");
    else if (setup->rate.kind == RATE_MAX || setup->ramp_to.kind == RATE_MAX)
        error_set(entry->error, 0, "a ramp can't start or end at \"max\". Use \"100%%\"");
    else
        return 0;
    return stream_blame(entry, &setup->ramp_to, "ramp_to");
}

/* The addresses say which version it is. `first` is the field of the source address. */
static int resolve_ip_version(const struct stream_entry *entry, enum field_name first,
                              int64_t *ipv6, const char *const keys[2])
{
    const struct field *addresses = &entry->setup->fields.of[first];
    for (size_t i = 0; i < 2; i++) {
        if (addresses[i].value_count == 0)
            continue;
        const bool is_ipv6 = addresses[i].value_bytes == IPV6_ADDRESS_BYTES;
        if (is_ipv6 != (*ipv6 == 1) &&
            ((i > 0 && addresses[0].value_count > 0) || profile_origin(entry->profile, ipv6))) {
            error_set(entry->error, 0,
                      "this is IPv%d, but `ip` or the other address is IPv%d. Make them agree",
                      is_ipv6 ? 6 : 4, is_ipv6 ? 4 : 6);
            return stream_blame(entry, &addresses[i], keys[i]);
        }
        *ipv6 = is_ipv6;
    }
    return 0;
}

static int resolve_fields(const struct stream_entry *entry)
{
    struct stream_setup *setup = entry->setup;
    const struct key *widest = NULL;
    uint32_t most_values = 0;
    for (const struct key *key = keys_all(); key->path; key++) {
        if (key->scope != SCOPE_STREAM)
            continue;
        const struct field *field = value_field(key, entry->stream);
        if ((uintptr_t)field - (uintptr_t)setup->fields.of < sizeof(setup->fields.of) &&
            field->value_count > most_values) {
            widest = key;
            most_values = field->value_count;
        }
        if (strncmp(key->path, "vxlan.", strlen("vxlan.")) == 0 && !stream_is_wrapped(setup) &&
            value_is_given(key, entry->stream)) {
            error_set(entry->error, 0, "VXLAN needs a network identifier. Give vxlan.vni");
            return stream_blame(entry, field, key->path);
        }
    }
    setup->queue_pairs = fields_combinations(&setup->fields, setup->queue_pairs, MOST_QUEUE_PAIRS);
    if (widest && setup->queue_pairs > MOST_QUEUE_PAIRS) {
        error_set(entry->error, 0, "with the other fields, this makes over %d combinations. %s",
                  MOST_QUEUE_PAIRS,
                  setup->fields.crossed ? "Narrow a range, or remove `combine`"
                                        : "Give the fields the same number of values");
        return stream_blame(entry, value_field(widest, entry->stream), widest->path);
    }
    const int status = resolve_ip_version(entry, FIELD_SOURCE_IP, &setup->ipv6,
                                          (const char *[]){"src_ip", "dst_ip"});
    return status != 0
               ? status
               : resolve_ip_version(entry, FIELD_OUTER + FIELD_SOURCE_IP, &setup->vxlan_ipv6,
                                    (const char *[]){"vxlan.src_ip", "vxlan.dst_ip"});
}

int stream_check_keys(const struct stream_entry *entry)
{
    int status = check_keys_apply(entry);
    if (status == 0)
        status = check_conflicts(entry);
    if (status == 0)
        status = check_ramp(entry);
    if (status == 0)
        status = resolve_fields(entry);
    return status == 0 ? resolve_ends(entry) : status;
}

void stream_take_defaults(const struct stream_entry *entry, int64_t count)
{
    const struct traffic_setup *traffic = &entry->profile->setup.traffic;
    struct stream_setup *setup = entry->setup;
    const bool has_timing = rate_is_given(setup->rate) || setup->cycle != UNSET;
    unless_set(&setup->start, 0);
    unless_set(&setup->priority, setup->kind == KIND_CNP ? CNP_PRIORITY : traffic->priority);
    if (setup->ecn == STREAM_ECN_AUTO && setup->kind <= KIND_TCP)
        setup->ecn = setup->kind < KIND_UDP ? traffic->ecn : 0;
    if (setup->ipv6 == STREAM_IP_AUTO)
        setup->ipv6 = !stream_is_cyclic(setup) && traffic->family == FAMILY_IPV6;
    unless_set(&setup->dscp, traffic_dscp(traffic, (int)setup->priority));
    if (!stream_is_cyclic(setup))
        unless_set(&setup->vlan, traffic->vlan);
    if (setup->mix.count == 0)
        setup->mix = (struct size_mix){{traffic->frame_bytes}, {1}, 1};
    if (setup->priorities.count == 0)
        number_list_insert(&setup->priorities, traffic->priority);
    /* A replay's count and timing come from its capture. */
    if (setup->kind == KIND_REPLAY) {
        unless_set(&setup->count, setup->loops == 0 ? count : UNSET);
        setup->shares = 1;
        return;
    }
    if (!stream_is_data(setup) && !has_timing)
        unless_set(&setup->count, setup->burst);
    unless_set(&setup->count, count);
    /* 0 marks a stream that takes its part of traffic.rate. */
    setup->shares = has_timing || !stream_is_data(setup) ? 1 : 0;
    if (!rate_is_given(setup->rate))
        setup->rate = stream_is_data(setup) ? traffic->rate : (struct rate){RATE_MAX, 0};
}
