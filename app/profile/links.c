#include "app/profile/links.h"

#include <errno.h>
#include <jansson.h>
#include <strings.h>

#include "app/profile/value.h"
#include "app/profile/writer.h"

static int check_interfaces(const struct profile *profile, struct error *error)
{
    size_t total = 0;
    for (const struct profile_link *link = profile->links;
         link < profile->links + profile->link_count; link++) {
        const struct interface_list *own = &link->interfaces;
        size_t i = 0;
        total += own->count;
        while (total <= MOST_DEVICE_PORTS && i < own->count &&
               profile_link_of(profile, own->names[i]) == link)
            i++;
        if (own->count == 0)
            error_set(error, 0, "the link \"%s\" has none. List its ports", link->name);
        else if (total > MOST_DEVICE_PORTS)
            error_set(error, 0, "the links can have at most %d ports in all. Split the profile",
                      MOST_DEVICE_PORTS);
        else if (i < own->count)
            error_set(error, 0, "%s is in both \"%s\" and \"%s\". Keep it in one", own->names[i],
                      profile_link_of(profile, own->names[i])->name, link->name);
        else
            continue;
        return profile_blame(profile, own, link, "interfaces", error);
    }
    return 0;
}

bool device_ports_include(const struct device_ports *ports, const char *name)
{
    for (size_t i = 0; i < ports->count; i++)
        if (strcmp(ports->names[i], name) == 0)
            return true;
    return false;
}

static void add_visit(struct device_ports *visits, const char *name)
{
    text_append(visits->names[visits->count++], NAME_BYTES, "%s", name);
}

/* No kind goes without a visit, whatever device.ports leaves out. */
static int choose_ports(struct profile *profile, struct error *error)
{
    struct device_ports *listed = &profile->device_ports;
    struct device_ports visits = {0};
    const bool wants_all = listed->count == 1 && strcasecmp(listed->names[0], "all") == 0;
    for (size_t i = 0; !wants_all && i < listed->count; i++) {
        if (profile_link_of(profile, listed->names[i]))
            continue;
        error_set(error, 0,
                  "%s is in none of deployment.links. Add it to the interfaces of its kind",
                  listed->names[i]);
        return profile_blame(profile, listed, NULL, "device.ports", error);
    }
    for (size_t kind = 0; kind < profile->link_count; kind++) {
        const struct interface_list *own = &profile->links[kind].interfaces;
        const size_t before = visits.count;
        for (size_t i = 0; i < own->count; i++)
            if (wants_all || device_ports_include(listed, own->names[i]))
                add_visit(&visits, own->names[i]);
        if (visits.count == before)
            add_visit(&visits, own->names[0]);
    }
    *listed = visits;
    return 0;
}

/* Unless the profile says otherwise, the tester is one that can carry every kind. */
static void fit_lab_to_links(struct profile *profile)
{
    int64_t fastest = UNSET;
    int64_t largest = UNSET;
    bool all_have_speed = true;
    for (size_t i = 0; i < profile->link_count; i++) {
        fastest = max_i64(fastest, profile->links[i].speed_bps);
        largest = max_i64(largest, profile->links[i].mtu);
        all_have_speed &= profile->links[i].speed_bps != UNSET;
    }
    if (all_have_speed && !profile_gives(profile, "link.speed"))
        profile->speed_bps = fastest;
    unless_set(&profile->setup.mtu, largest);
}

int links_prepare(struct profile *profile, struct error *error)
{
    if (profile->link_count == 0)
        return 0;
    if (profile->setup.device_kind == DEVICE_NIC || profile->model.device == MODEL_NIC) {
        error_set(error, 0, "only a switch has kinds of link. Remove them to test a NIC");
        return profile_blame(profile, profile->links, NULL, "deployment.links", error);
    }
    if (check_interfaces(profile, error) != 0 || choose_ports(profile, error) != 0)
        return -EINVAL;
    fit_lab_to_links(profile);
    for (size_t i = 0; i < profile->link_count; i++)
        profile->links[i].profile = profile_copy(profile);
    return 0;
}

/* As if the link's profile had been given these items, at the place that `where` names. They are
 * known to be valid. */
static void give(struct profile *profile, const struct key *key, const char *const *items,
                 size_t count, const char *where)
{
    struct error error;
    profile_note_origin(profile, value_field(key, profile), where);
    profile_note_value(profile, key, profile, items, count);
    value_store(key, profile, items, count, &error);
}

static void give_number(struct profile *profile, const char *path, int64_t number,
                        const char *where)
{
    const struct key *key = key_named(path);
    const struct quantity_text text = quantity_text(QUANTITY_COUNT, min_i64(number, key->most));
    give(profile, key, (const char *[]){text.text}, 1, where);
}

/* Hands a key of the link on to a key of the link's profile, if it was given. */
static void hand_on(const struct profile *whole, struct profile_link *link, const struct key *key,
                    const char *path)
{
    const json_t *given = profile_given_items(whole, key, link);
    const char *items[MOST_VALUE_ITEMS];
    for (size_t i = 0; i < json_array_size(given); i++)
        items[i] = json_string_value(json_array_get(given, i));
    if (json_array_size(given) == 0)
        return;
    give(link->profile, key_named(path), items, json_array_size(given),
         profile_origin(whole, value_field(key, link)));
    /* Its file has been found beside the profile. */
    if (key->type == KEY_PEER)
        link->profile->setup.deployment.peer = link->deployment.peer;
}

static void apply_given(const struct profile *whole, struct profile_link *link)
{
    for (const struct key *key = keys_all(); key->path; key++) {
        const size_t offset = key->offset - offsetof(struct profile_link, deployment);
        char path[NAME_BYTES] = "";
        if (key->scope != SCOPE_LINK)
            continue;
        if (offset < sizeof(link->deployment))
            text_append(path, sizeof(path), DEPLOYMENT_PREFIX "%s", key->path);
        else if (strcmp(key->path, "interfaces") == 0 || strcmp(key->path, "lossless") == 0)
            text_append(path, sizeof(path), "device.%s", key->path);
        if (path[0] != '\0')
            hand_on(whole, link, key, path);
    }
}

/* A calibration holds for one speed. */
static void apply_speed(const struct profile *whole, struct profile_link *link)
{
    struct profile *profile = link->profile;
    const int64_t testers = setup_speed_of_b(&whole->setup);
    unless_set(&link->speed_bps, testers);
    profile->speed_bps = link->speed_bps;
    for (size_t i = 0; i < profile->port_count; i++)
        profile->ports[i].setup.speed_bps = UNSET;
    if (link->speed_bps != testers)
        profile->calibration[0] = '\0';
}

static void apply_mtu(const struct profile *whole, const struct profile_link *link)
{
    struct profile *profile = link->profile;
    struct deployment *deployment = &profile->setup.deployment;
    const char *where = profile_origin(whole, &link->mtu);
    profile->setup.mtu = min_i64(whole->setup.mtu, link->mtu);
    if (deployment->max_frame_bytes != UNSET)
        return;
    give_number(profile, "deployment.max_frame", link->mtu + TAGGED_OVERHEAD_BYTES, where);
    deployment->lossless_frame_bytes =
        min_i64(deployment->lossless_frame_bytes, deployment->max_frame_bytes);
}

/* No test may make a priority lossless that these ports don't have. */
static void keep_to_lossless(const struct profile *whole, const struct profile_link *link)
{
    struct profile *profile = link->profile;
    const char *where = profile_origin(whole, &link->lossless);
    if (!number_list_has(&link->lossless, profile->setup.traffic.priority)) {
        give_number(profile, "traffic.priority", link->lossless.items[0], where);
        give(profile, key_named("traffic.dscp"), (const char *[]){"default"}, 1, where);
    }
    for (struct test_setup *test = profile->tests; test < profile->tests + profile->test_count;
         test++) {
        const struct number_list asked = test->priorities;
        test->priorities.count = 0;
        for (size_t i = 0; i < asked.count; i++)
            if (number_list_has(&link->lossless, asked.items[i]))
                number_list_insert(&test->priorities, asked.items[i]);
    }
}

static void apply_headroom(const struct priority_sizes *headroom, struct declared *declared)
{
    declared->headroom_bytes = NEVER;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (headroom->given >> priority & 1)
            declared->headroom_bytes = min_i64(declared->headroom_bytes, headroom->bytes[priority]);
    for (int priority = 0; priority < PRIORITIES; priority++)
        declared->extra_headroom_bytes[priority] =
            max_i64(0, headroom->bytes[priority] - declared->headroom_bytes);
}

void link_apply(const struct profile *whole, struct profile_link *link)
{
    struct profile *profile = link->profile;
    struct deployment *deployment = &profile->setup.deployment;
    profile->whole = whole;
    profile->device_ports.count = 0;
    apply_given(whole, link);
    apply_speed(whole, link);
    if (link->mtu != UNSET)
        apply_mtu(whole, link);
    if (link->lossless.count > 0)
        keep_to_lossless(whole, link);
    if (link->headroom.given != 0)
        apply_headroom(&link->headroom, &profile->setup.declared);
    deployment->ports = min_i64(deployment->ports, (int64_t)link->interfaces.count);
}

int link_check_headroom(const struct profile *whole, const struct profile_link *link,
                        struct error *error)
{
    const struct number_list *lossless = &link->profile->setup.declared.lossless;
    for (size_t i = 0; link->headroom.given != 0 && i < lossless->count; i++) {
        if (link->headroom.given >> lossless->items[i] & 1)
            continue;
        error_set(error, 0, "lossless priority %ld has none. Give one for each",
                  (long)lossless->items[i]);
        return profile_blame(whole, &link->headroom, NULL, "headroom", error);
    }
    return 0;
}
