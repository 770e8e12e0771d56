/* The gate schedule that the device is declared to have, and that of the modelled switch. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "app/profile/key_table.h"
#include "app/profile/value.h"
#include "app/text/text.h"

enum {
    TAPRIO_PRIORITIES = 16
};

/* What follows the word, or the whole text if it does not begin with that word. */
static const char *after_word(const char *text, const char *word)
{
    const size_t length = strlen(word);
    text = spaces_skip(text);
    return strncasecmp(text, word, length) == 0 && spaces_skip(text + length) > text + length
               ? spaces_skip(text + length)
               : text;
}

/* As in taprio, a bare number is in nanoseconds. */
static int parse_duration(const char *text, picos *duration, struct error *error)
{
    char with_unit[TEXT_BYTES] = "";
    text_append(with_unit, sizeof(with_unit), "%s%s", text,
                *spaces_skip(text + strspn(text, "0123456789")) == '\0' ? "ns" : "");
    return value_parse_in_range(QUANTITY_TIME, (struct count_range){NANOSECOND, LONGEST_GATE_CYCLE},
                                with_unit, duration, error);
}

static int add_entry(const char *text, void *field, struct error *error)
{
    struct gate_entries *entries = field;
    const char *mask = after_word(after_word(text, "sched-entry"), "S");
    char *rest = NULL;
    const unsigned long open = strtoul(mask, &rest, 16);
    if (!isxdigit((unsigned char)*mask) || open > UINT8_MAX || spaces_skip(rest) == rest ||
        *spaces_skip(rest) == '\0')
        return error_set(error, -EINVAL,
                         "\"%.80s\" is no gate entry. Write S, the open traffic classes as a "
                         "hexadecimal mask up to ff, and a duration, such as \"S 40 200us\"",
                         text);
    if (entries->count == MOST_GATE_ENTRIES)
        return value_refuse_long_list(MOST_GATE_ENTRIES, error);
    picos duration = 0;
    const int status = parse_duration(spaces_skip(rest), &duration, error);
    if (status != 0)
        return status;
    entries->items[entries->count++] = (struct gate_entry){(uint8_t)open, duration};
    entries->cycle += duration;
    if (entries->cycle > LONGEST_GATE_CYCLE)
        return error_set(error, -ERANGE, "the entries add up to more than %s. Shorten the cycle",
                         quantity_text(QUANTITY_TIME, LONGEST_GATE_CYCLE).text);
    return 0;
}

/* As in taprio, a priority that is left out is in class 0. No tag carries one above 7. */
static int parse_map(const char *text, void *field, struct error *error)
{
    uint8_t classes[TAPRIO_PRIORITIES] = {0};
    size_t count = 0;
    const char *rest = after_word(text, "map");
    for (; count < TAPRIO_PRIORITIES && *rest >= '0' && *rest < '0' + PRIORITIES &&
           !isdigit((unsigned char)rest[1]);
         rest = spaces_skip(rest + 1))
        classes[count++] = (uint8_t)(*rest - '0');
    if (count == 0 || *rest != '\0')
        return error_set(error, -EINVAL,
                         "\"%.80s\" is no map. Write the traffic class, 0 to 7, of each priority "
                         "from 0 up, such as \"0 0 0 0 0 0 1 0\"",
                         text);
    memcpy(field, classes, PRIORITIES);
    return 0;
}

static const struct key_custom entry_list = {sizeof(struct gate_entries), true,
                                             "a list such as [\"S 40 200us\", \"S bf 800us\"]",
                                             add_entry};
static const struct key_custom class_map = {PRIORITIES, false, "text such as \"0 0 0 0 0 0 1 0\"",
                                            parse_map};

/* clang-format off */
static const struct key rows[] = {
    {"device.gates", IN_PROFILE(setup.declared.gates.entries), .type = KEY_CUSTOM, .custom = &entry_list,
     .unless_set = "not stated",
     .help = "The 802.1Qbv schedule of the port that b is cabled to. As in taprio, an entry has a "
             "hexadecimal mask of the open traffic classes, and a duration."},
    {"device.gate_map", IN_PROFILE(setup.declared.gates.class_of), .type = KEY_CUSTOM, .custom = &class_map,
     .default_text = "0 1 2 3 4 5 6 7", .help = "The traffic class of each priority, as in taprio's `map`."},
    {"model.gates", IN_PROFILE(model.gates.entries), .type = KEY_CUSTOM, .custom = &entry_list,
     .unless_set = "device.gates", .help = "The schedule of the modelled switch's port towards b."},
    {"model.gate_clock_ppm", IN_PROFILE(model.gate_clock_ppm), COUNT(-100, 100), .default_text = "-40",
     .help = "How fast the clock of that schedule runs, in parts per million."},
    {0},
};
/* clang-format on */

static int resolve(struct profile *profile, struct error *error)
{
    (void)error;
    const struct gate_entries own = profile->model.gates.entries;
    profile->model.gates = profile->setup.declared.gates;
    if (own.count > 0)
        profile->model.gates.entries = own;
    return 0;
}

const struct key_table gate_keys = {rows, resolve};
