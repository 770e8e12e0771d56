/* What can only be settled once every key has been read. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "app/profile/keys.h"
#include "app/profile/links.h"
#include "app/profile/peer_file.h"
#include "app/profile/presets.h"
#include "app/profile/streams.h"

enum {
    ROCE_PRIORITY = 3,
    ROCE_DSCP = 26,
    USUAL_FRAME_BYTES = 1024,
    USUAL_MTU = 1500,
    MOST_POINTS = 20000
};

/* The model gets as many ports as the tests need: a to z, and then p27 and so on. */
static void add_modelled_ports(struct profile *profile)
{
    struct setup *setup = &profile->setup;
    setup->port_count = 2;
    for (size_t i = 0; i < profile->test_count; i++) {
        const struct test_setup *test = &profile->tests[i];
        const size_t wanted = test_ports_needed(test) + test->procedure->needs.spare_ports;
        setup->port_count =
            (size_t)min_i64(MAX_PORTS, max_i64((int64_t)setup->port_count, (int64_t)wanted));
    }
    if (setup->device_kind == DEVICE_NIC)
        setup->port_count = 1;
    const bool tapped = setup->timing == TIMING_TAP && setup->port_count < MAX_PORTS;
    setup->port_count += tapped;
    for (size_t i = 0; i < setup->port_count; i++) {
        struct port_setup *port = &setup->ports[i];
        *port =
            (struct port_setup){.name = {(char)('a' + i)}, .speed_bps = UNSET, .cable_mm = UNSET};
        if (i > 'z' - 'a')
            snprintf(port->name, sizeof(port->name), "p%zu", i + 1);
    }
    if (tapped)
        setup->ports[setup->port_count - 1] = (struct port_setup){
            .name = "tap", .speed_bps = UNSET, .cable_mm = UNSET, .role = ROLE_TAP};
}

/* The cabled port of that name; else the first that is not `taken`, and not named `spared`; else
 * `taken` itself. */
static size_t pick_port(const struct setup *setup, const char *name, const char *spared,
                        size_t taken)
{
    size_t first = taken;
    for (size_t i = setup->port_count; i-- > 0;) {
        const struct port_setup *port = &setup->ports[i];
        if (strcasecmp(port->name, name) == 0)
            return i;
        if (port->role == ROLE_CABLED && i != taken && strcasecmp(port->name, spared) != 0)
            first = i;
    }
    return first;
}

/* Ports a and b have their roles by name, and any others by order. */
static void assign_roles(struct setup *setup)
{
    const size_t sender = pick_port(setup, "a", "b", MAX_PORTS);
    setup->receiver = pick_port(setup, "b", "a", sender) % MAX_PORTS;
    setup->sender = sender == MAX_PORTS ? setup->receiver : sender;
    for (size_t i = 0; i < setup->port_count; i++) {
        if (setup->ports[i].role == ROLE_TAP) {
            setup->has_tap = true;
            setup->tap = i;
        } else if (i != setup->sender && i != setup->receiver) {
            setup->others[setup->other_count++] = i;
        }
    }
}

static void resolve_ports(struct profile *profile)
{
    struct setup *setup = &profile->setup;
    if (profile->model.device == MODEL_NIC)
        setup->device_kind = DEVICE_NIC;
    setup->port_count = profile->port_count;
    for (size_t i = 0; i < profile->port_count; i++)
        setup->ports[i] = profile->ports[i].setup;
    if (profile->port_count == 0)
        add_modelled_ports(profile);
    for (size_t i = 0; i < setup->port_count; i++) {
        unless_set(&setup->ports[i].speed_bps, profile->speed_bps);
        unless_set(&setup->ports[i].cable_mm, profile->cable_mm);
    }
    assign_roles(setup);
}

struct device_name {
    char text[TEXT_BYTES];
};

/* "3B:00.0" and "0000:3b:00.0" come out alike. False if it is no PCI address. */
static bool spell_pci(const char *text, struct device_name *name)
{
    unsigned long parts[4] = {0};
    const bool has_domain = strchr(text, ':') != strrchr(text, ':');
    static const char ends[] = "::.";
    for (size_t i = has_domain ? 0 : 1; i < COUNT_OF(parts); i++) {
        char *end = NULL;
        parts[i] = strtoul(text, &end, 16);
        if (end == text || *end != ends[i])
            return false;
        text = end + 1;
    }
    snprintf(name->text, sizeof(name->text), "%lx:%lx:%lx.%lx", parts[0], parts[1], parts[2],
             parts[3]);
    return true;
}

/* Without its driver's options. */
static struct device_name own_name(const char *device)
{
    struct device_name name;
    struct device_name address;
    snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(device, ","), device);
    return spell_pci(name.text, &address) ? address : name;
}

/* The kernel interface that a virtual device sits on; else its own name. Some other drivers have an
 * `iface` too, but they create it, and it is their far end. */
static struct device_name carrier_name(const char *device)
{
    static const char *const riders[] = {"net_af_packet", "net_af_xdp", "net_pcap"};
    const char *option = strstr(device, ",iface=");
    for (size_t i = 0; option && i < COUNT_OF(riders); i++)
        if (strncmp(device, riders[i], strlen(riders[i])) == 0)
            return own_name(option + strlen(",iface="));
    return own_name(device);
}

static bool are_one(const char *device, const char *other)
{
    return strcmp(own_name(device).text, own_name(other).text) == 0 ||
           strcmp(carrier_name(device).text, carrier_name(other).text) == 0;
}

/* Each port needs a device of its own, however it is spelt. Nothing on the host is looked at. */
static int check_devices(const struct profile *profile, struct error *error)
{
    for (size_t i = 0; i < profile->port_count; i++) {
        const struct profile_port *port = &profile->ports[i];
        if (port->device[0] == '\0') {
            error_set(error, 0,
                      "port %s has none. Give a PCI address, an interface or a virtual device",
                      port->setup.name);
            return profile_blame(profile, port->device, port, "device", error);
        }
        for (const struct profile_port *other = profile->ports; other < port; other++) {
            if (!are_one(other->device, port->device))
                continue;
            error_set(error, 0,
                      "port %s has \"%s\" and port %s has \"%s\", which is the same device. Give "
                      "each its own",
                      other->setup.name, other->device, port->setup.name, port->device);
            return profile_blame(profile, port->device, NULL, "device", error);
        }
    }
    return 0;
}

/* The sizes that the test was told to sweep. */
static const struct number_list *frame_sizes_of(const struct test_setup *test)
{
    static const struct number_list none;
    for (const struct key *key = test->procedure->keys; key && key->path; key++)
        if (key->is_frame_size && key->type == KEY_LIST)
            return (const void *)((const char *)test + key->offset);
    return &none;
}

static int64_t mtu_needed(const struct profile *profile)
{
    int64_t largest = max_i64(streams_largest_frame(profile), profile->setup.traffic.frame_bytes);
    for (size_t i = 0; i < profile->test_count; i++) {
        const struct number_list *sizes = frame_sizes_of(&profile->tests[i]);
        largest = max_i64(largest, sizes->count > 0 ? sizes->items[sizes->count - 1] : 0);
    }
    return largest <= USUAL_MTU + TAGGED_OVERHEAD_BYTES ? USUAL_MTU
                                                        : largest - UNTAGGED_OVERHEAD_BYTES;
}

static void derive_deployment(struct setup *setup)
{
    struct deployment *deployment = &setup->deployment;
    const int64_t largest = setup->mtu + TAGGED_OVERHEAD_BYTES;
    deployment->cable_is_given = deployment->cable_mm != UNSET;
    deployment->max_frame_most_bytes = deployment->max_frame_bytes;
    deployment->lossless_frame_most_bytes = deployment->lossless_frame_bytes;
    unless_set(&deployment->min_frame_bytes, traffic_smallest_frame(&setup->traffic));
    unless_set(&deployment->cable_mm, setup->ports[setup->sender].cable_mm);
    unless_set(&deployment->max_frame_bytes, max_i64(largest, deployment->lossless_frame_bytes));
    unless_set(&deployment->lossless_frame_bytes, min_i64(largest, deployment->max_frame_bytes));
    unless_set(&deployment->max_frame_most_bytes,
               max_i64(deployment->max_frame_bytes, JUMBO_FRAME_BYTES));
    unless_set(&deployment->lossless_frame_most_bytes, deployment->max_frame_most_bytes);
}

static void derive_defaults(struct profile *profile)
{
    struct setup *setup = &profile->setup;
    struct traffic_setup *traffic = &setup->traffic;

    if (profile->name[0] == '\0')
        snprintf(profile->name, sizeof(profile->name), "%s", basename(profile->source));

    unless_set(
        &traffic->dscp,
        dscp_map_find(&traffic->map, (int)traffic->priority,
                      traffic->priority == ROCE_PRIORITY ? ROCE_DSCP : 8 * (int)traffic->priority));
    unless_set(&traffic->frame_bytes,
               min_i64(USUAL_FRAME_BYTES, setup->mtu + UNTAGGED_OVERHEAD_BYTES));
    setup->has_brief_trials = profile->is_rehearsal || profile->port_count == 0;
    derive_deployment(setup);
    for (size_t i = 0; i < setup->declared.lossless.count; i++)
        profile->given_lossless |= 1U << setup->declared.lossless.items[i];
    number_list_insert(&setup->declared.lossless, traffic->priority);
}

static int check_frames(const struct profile *profile, struct error *error)
{
    const int64_t *usual = &profile->setup.traffic.frame_bytes;
    const struct deployment *deployment = &profile->setup.deployment;
    const int64_t *smallest = &deployment->min_frame_bytes;
    int status = keys_check_frame(profile, *usual, usual, "traffic.frame_size", error);
    if (status == 0 && *smallest < traffic_smallest_frame(&profile->setup.traffic)) {
        error_set(error, 0,
                  "%ld B is production's worst case, and can't be tried: the tests' frames over "
                  "IPv6 are %ld B or more. Test with traffic.ip = 4 if production also carries "
                  "IPv4, or else remove this key",
                  (long)*smallest, (long)traffic_smallest_frame(&profile->setup.traffic));
        return profile_blame(profile, smallest, NULL, "deployment.min_frame", error);
    }
    if (status == 0)
        status = keys_check_frame(profile, *smallest, smallest, "deployment.min_frame", error);
    if (status == 0 && deployment->lossless_frame_bytes > deployment->max_frame_bytes) {
        error_set(error, 0, "%ld is over deployment.max_frame, %ld. Raise that",
                  (long)deployment->lossless_frame_bytes, (long)deployment->max_frame_bytes);
        return profile_blame(profile, &deployment->lossless_frame_bytes, NULL,
                             "deployment.lossless_frame", error);
    }
    if (status != 0 || *smallest <= deployment->lossless_frame_bytes)
        return status;
    error_set(error, 0, "%ld is over deployment.lossless_frame, %ld. Lower it", (long)*smallest,
              (long)deployment->lossless_frame_bytes);
    return profile_blame(profile, smallest, NULL, "deployment.min_frame", error);
}

static int resolve_peer(struct profile *profile, struct error *error)
{
    struct setup *setup = &profile->setup;
    struct peer_response *peer = &setup->deployment.peer;
    const int64_t speed = setup->ports[setup->sender].speed_bps;
    int status = 0;
    if (peer->kind == PEER_FROM_FILE)
        status = peer_file_read(peer, speed, error);
    else if (peer->kind == PEER_MEASURED && setup->ports[setup->receiver].speed_bps != speed)
        status = error_set(error, -EINVAL,
                           "\"measured\" needs both ports at one speed, since the response is "
                           "measured on one link and used on the other. Give a time or a file");
    return status == 0 ? 0 : profile_blame(profile, peer, NULL, "deployment.peer_response", error);
}

static bool is_among(const struct procedure *const *list, size_t count,
                     const struct procedure *procedure)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == procedure)
            return true;
    return false;
}

/* The tests that --only names, or else all of the profile's. Those it lacks are added. */
static int list_wanted(struct profile *profile, const char *only, const struct procedure **wanted,
                       size_t *count, struct error *error)
{
    for (size_t i = 0; !only && i < profile->test_count; i++)
        wanted[(*count)++] = profile->tests[i].procedure;
    for (const char *at = only; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        char name[NAME_BYTES];
        const struct procedure *procedure = NULL;
        at += strspn(at, " ");
        snprintf(name, sizeof(name), "%.*s", (int)strcspn(at, ","), at);
        int status = profile_find_procedure(name, &procedure, error);
        const size_t listed = profile->test_count;
        if (status == 0 && !profile_has_test(profile, procedure))
            status = profile_add_test(profile, procedure, error);
        if (profile->test_count > listed)
            profile->tests[listed].unasked = profile->port_count > 0;
        if (status != 0)
            return error_set(error, status, "--only: %s", error->text);
        if (!is_among(wanted, *count, procedure))
            wanted[(*count)++] = procedure;
    }
    return 0;
}

static const struct procedure *response_procedure(void)
{
    size_t i = 0;
    while (!procedure_at(i)->measures_response)
        i++;
    return procedure_at(i);
}

/* A measured peer's response has to be there before the tests that use it. */
static int choose_tests(struct profile *profile, const char *only, struct error *error)
{
    const struct procedure *wanted[MOST_TESTS];
    const struct procedure *first = NULL;
    size_t wanted_count = 0;
    int status = list_wanted(profile, only, wanted, &wanted_count, error);
    for (size_t i = 0; i < wanted_count; i++)
        if (wanted[i]->uses_peer_response && profile->setup.deployment.peer.kind == PEER_MEASURED)
            first = response_procedure();
    if (status == 0 && first && !profile_has_test(profile, first))
        status = profile_add_test(profile, first, error);

    size_t order[MOST_TESTS];
    size_t count = 0;
    for (size_t i = 0; i < profile->test_count; i++)
        if (profile->tests[i].procedure == first)
            order[count++] = i;
    for (size_t i = 0; i < profile->test_count; i++)
        if (profile->tests[i].procedure != first &&
            is_among(wanted, wanted_count, profile->tests[i].procedure))
            order[count++] = i;
    profile_keep_tests(profile, order, count);
    return status;
}

/* Each count is within its own limit, but they multiply. */
static int check_points(const struct profile *profile, struct error *error)
{
    int64_t points = 0;
    for (size_t i = 0; i < profile->test_count; i++) {
        const struct test_setup *test = &profile->tests[i];
        points += max_i64(1, (int64_t)frame_sizes_of(test)->count) *
                  max_i64(1, (int64_t)test->priorities.count) *
                  max_i64(1, (int64_t)profile->device_ports.count);
        if (points <= MOST_POINTS)
            continue;
        error_set(error, 0,
                  "with their frame_sizes, priorities and device.ports they come to over %d "
                  "results. Split the run",
                  MOST_POINTS);
        return profile_blame(profile, test, &profile->device_ports, "tests", error);
    }
    return 0;
}

static int resolve(struct profile *profile, const char *only, struct error *error)
{
    /* Even a test that is not chosen settles the MTU, so that --only changes no result. */
    unless_set(&profile->setup.mtu, mtu_needed(profile));
    int status = choose_tests(profile, only, error);
    resolve_ports(profile);
    derive_defaults(profile);
    presets_apply(profile);
    if (status == 0)
        status = check_devices(profile, error);
    if (status == 0)
        status = check_frames(profile, error);
    if (status == 0)
        status = keys_resolve(profile, error);
    unless_set(&profile->setup.deployment.priorities,
               profile->setup.flow_control == PAUSE_WHOLE_LINK
                   ? 1
                   : (int64_t)profile->setup.declared.lossless.count);
    if (status == 0)
        status = check_points(profile, error);
    return status == 0 ? resolve_peer(profile, error) : status;
}

int profile_resolve(struct profile *profile, const char *only, struct error *error)
{
    int status = links_prepare(profile, error);
    if (status == 0)
        status = resolve(profile, only, error);
    for (struct profile_link *link = profile->links;
         status == 0 && link < profile->links + profile->link_count; link++) {
        link_apply(profile, link);
        status = resolve(link->profile, only, error);
        if (status == 0)
            status = link_check_headroom(profile, link, error);
        if (status != 0)
            error_set(error, status, "%s (for the link \"%s\")", error->text, link->name);
    }
    return status;
}
