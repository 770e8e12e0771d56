/* The kinds of link that one switch has. Each also takes every deployment key. */
#include <ctype.h>
#include <errno.h>

#include "app/profile/key_table.h"
#include "app/profile/value.h"

#define IN_LINK(field) .scope = SCOPE_LINK, .offset = offsetof(struct profile_link, field)

enum {
    EVERY_PRIORITY = (1 << PRIORITIES) - 1
};

/* Of "PRIORITY:VALUE" or "VALUE", gives a bit for each priority that it is about, and leaves `text`
 * at the value. `taken` has those of the earlier items. */
static int parse_priorities(const char **text, unsigned taken, unsigned *priorities,
                            struct error *error)
{
    int64_t priority = 0;
    *priorities = EVERY_PRIORITY;
    if (isdigit((unsigned char)(*text)[0]) && (*text)[1] == ':') {
        if (value_parse_pair(text, (struct count_range){0, PRIORITIES - 1}, &priority, error) != 0)
            return -EINVAL;
        *priorities = 1U << priority;
    }
    if ((*priorities & taken) == 0)
        return 0;
    return error_set(error, -EINVAL,
                     "a priority has two values. Give one for all, or PRIORITY:VALUE for each");
}

static int parse_headroom(const char *text, void *field, struct error *error)
{
    struct priority_sizes *sizes = field;
    unsigned priorities = 0;
    int64_t bytes = 0;
    if (parse_priorities(&text, sizes->given, &priorities, error) != 0 ||
        value_parse_in_range(QUANTITY_SIZE, (struct count_range){0, 1024 * MIB}, text, &bytes,
                             error) != 0)
        return -EINVAL;
    sizes->given |= priorities;
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (priorities >> priority & 1)
            sizes->bytes[priority] = bytes;
    return 0;
}

static int parse_buffer_profile(const char *text, void *field, struct error *error)
{
    char(*names)[BUFFER_PROFILE_BYTES] = field;
    unsigned taken = 0;
    unsigned priorities = 0;
    for (int priority = 0; priority < PRIORITIES; priority++)
        taken |= (unsigned)(names[priority][0] != '\0') << priority;
    if (parse_priorities(&text, taken, &priorities, error) != 0)
        return -EINVAL;
    if (strlen(text) >= BUFFER_PROFILE_BYTES)
        return error_set(error, -E2BIG, "the name is too long. Keep it under %d bytes",
                         BUFFER_PROFILE_BYTES);
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (priorities >> priority & 1)
            memcpy(names[priority], text, strlen(text) + 1);
    return 0;
}

static const struct key_custom headroom = {sizeof(struct priority_sizes), true,
                                           "a size, or a list such as [\"3:295000\", \"4:150KiB\"]",
                                           parse_headroom};
static const struct key_custom buffer_profile = {
    sizeof(char[PRIORITIES][BUFFER_PROFILE_BYTES]), true,
    "a name, or a list such as [\"3:long\", \"4:short\"]", parse_buffer_profile};

/* clang-format off */
static const struct key rows[] = {
    {"interfaces", IN_LINK(interfaces), .type = KEY_CUSTOM, .custom = &interface_names,
     .unless_set = "none; they must be given",
     .help = "The device's ports that are of this kind of link."},
    {"speed", IN_LINK(speed_bps), SPEED, .unless_set = "that of port b",
     .help = "The speed of those ports. If it is above the tester's, they are not measured."},
    {"mtu", IN_LINK(mtu), SIZE(256, 16000), .unless_set = "not stated",
     .help = "The MTU of those ports. No test sends more, and max_frame is this plus 22 unless it "
             "is given."},
    {"lossless", IN_LINK(lossless), .type = KEY_LIST, COUNT(0, 7), .unless_set = "device.lossless",
     .help = "The lossless priorities of those ports."},
    {"headroom", IN_LINK(headroom), .type = KEY_CUSTOM, .custom = &headroom,
     .unless_set = "device.headroom",
     .help = "The headroom that those ports are configured with. The model is given the same."},
    {"buffer_profile", IN_LINK(buffer_profiles), .type = KEY_CUSTOM, .custom = &buffer_profile,
     .unless_set = "not stated", .help = "The name of those ports' buffer profile, for the report."},
    {0},
};
/* clang-format on */

const struct key_table deployment_link_keys = {rows, NULL};
