#include "app/command/analyze_settings.h"

#include <errno.h>
#include <string.h>

#include "app/profile/value.h"
#include "app/text/quantity.h"
#include "app/text/spelling.h"

#define LONGEST_OFFSET (INT64_C(1000000) * SECOND)

enum setting {
    SPEED,
    CABLE,
    DSCP,
    PRIORITY,
    MAX_RESPONSE,
    WATCHDOG_FACTOR,
    JUDGE,
    SETTINGS
};

struct rule {
    const char *key;
    enum quantity quantity;
    int64_t least;
    int64_t most;
};

/* The few profile keys that mean something without a bench, and one of the command's own. */
static const struct rule rules[SETTINGS] = {
    [SPEED] = {"link.speed", QUANTITY_SPEED, MEGABIT, 10000 * GIGABIT},
    [CABLE] = {"link.cable", QUANTITY_LENGTH, 0, 1000000000},
    [DSCP] = {"traffic.dscp", QUANTITY_COUNT, 0, 63},
    [PRIORITY] = {"traffic.priority", QUANTITY_COUNT, 0, PRIORITIES - 1},
    [MAX_RESPONSE] = {"tests.pause-response.max_response", QUANTITY_TIME, 0, 10 * SECOND},
    [WATCHDOG_FACTOR] = {"tests.cyclic.watchdog_factor", QUANTITY_COUNT, 0, 7680},
    [JUDGE] = {"analyze.judge", QUANTITY_COUNT, 0, 1},
};

static int read_value(const struct rule *rule, const char *text, int64_t *value,
                      struct error *error)
{
    const int status = value_parse_in_range(
        rule->quantity, (struct count_range){rule->least, rule->most}, text, value, error);
    return status == 0 ? 0 : error_set(error, status, "%s: %s", rule->key, error->text);
}

static int read_switch(const char *key, const char *text, int64_t *value, struct error *error)
{
    *value = strcmp(text, "true") == 0;
    return *value || strcmp(text, "false") == 0
               ? 0
               : error_set(error, -EINVAL, "%s: \"%.80s\" is neither. Give true or false", key,
                           text);
}

static int read_assignment(const char *assignment, int64_t values[SETTINGS], struct error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return error_set(error, -EINVAL, "--set %.80s: give KEY=VALUE", assignment);
    char key[128] = "";
    text_append(key, sizeof(key), "%.*s", (int)(equals - assignment), assignment);
    struct spelling spelling = spelling_of(key);
    for (size_t i = 0; i < SETTINGS; i++) {
        if (strcmp(rules[i].key, key) == 0)
            return i == JUDGE ? read_switch(key, equals + 1, &values[i], error)
                              : read_value(&rules[i], equals + 1, &values[i], error);
        spelling_consider(&spelling, rules[i].key);
    }
    error_set(error, 0, "--set: \"%s\" has no bearing on a capture", key);
    return spelling_hint(&spelling, NULL, error);
}

static int read_options(const struct options *options, struct capture_settings *settings,
                        struct error *error)
{
    static const struct rule offset = {"--offset", QUANTITY_TIME, -LONGEST_OFFSET, LONGEST_OFFSET};
    const char *const *given = options->given;
    struct rule speed = rules[SPEED];
    speed.key = "--speed";
    if (given[OPTION_SPEED] && read_value(&speed, given[OPTION_SPEED], &settings->speed_bps, error))
        return -EINVAL;
    if (given[OPTION_OFFSET] && options->operands.count != 2)
        return error_set(error, -EINVAL, "--offset is added to the second of two files. Give two");
    if (given[OPTION_OFFSET] && read_value(&offset, given[OPTION_OFFSET], &settings->offset, error))
        return -EINVAL;
    const char *stamp = given[OPTION_STAMP] ? given[OPTION_STAMP] : "start";
    settings->stamps_end = strcmp(stamp, "end") == 0;
    if (!settings->stamps_end && strcmp(stamp, "start") != 0)
        return error_set(error, -EINVAL,
                         "--stamp: \"%.80s\" is no end of a frame. Give start or end", stamp);
    return 0;
}

int analyze_read_settings(const struct options *options, struct capture_settings *settings,
                          struct error *error)
{
    int64_t values[SETTINGS] = {[CABLE] = -1,
                                [DSCP] = -1,
                                [PRIORITY] = -1,
                                [MAX_RESPONSE] = USUAL_LIMIT,
                                [WATCHDOG_FACTOR] = USUAL_LIMIT,
                                [JUDGE] = 1};
    for (size_t i = 0; i < options->settings.count; i++)
        if (read_assignment(options->settings.items[i], values, error) != 0)
            return -EINVAL;
    if ((values[DSCP] < 0) != (values[PRIORITY] < 0))
        return error_set(error, -EINVAL,
                         "--set: traffic.dscp and traffic.priority say which priority a DSCP has. "
                         "Give both");
    if (values[DSCP] >= 0) {
        settings->maps_dscp = true;
        settings->dscp = (int)values[DSCP];
        settings->priority = (int)values[PRIORITY];
    }
    if (values[CABLE] >= 0)
        settings->path = cable_time_range(2 * values[CABLE]);
    settings->speed_bps = values[SPEED];
    /* A live run's capture brings the limit that the run had. */
    if (values[MAX_RESPONSE] != USUAL_LIMIT || !settings->provoked)
        settings->max_response = values[MAX_RESPONSE];
    settings->watchdog_factor = values[WATCHDOG_FACTOR];
    settings->measures_only = !values[JUDGE];
    return read_options(options, settings, error);
}
