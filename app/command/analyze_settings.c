#include "app/command/analyze_settings.h"

#include <errno.h>
#include <strings.h>

#include "app/profile/value.h"
#include "app/text/spelling.h"
#include "app/text/text.h"
#include "pfc_engine/config/key_rows.h"

#define FASTEST_LINK (10000 * GIGABIT)
#define LONGEST_OFFSET (INT64_C(1000000) * SECOND)

struct values {
    int64_t speed_bps;
    int64_t cable_mm;
    int64_t dscp;
    int64_t priority;
    picos max_response;
    int64_t watchdog_factor;
    int64_t judges;
};

#define VALUE(field) .offset = offsetof(struct values, field)

/* clang-format off */
static const struct key keys[] = {
    {"link.speed", VALUE(speed_bps), .quantity = QUANTITY_SPEED, .least = MEGABIT,
     .most = FASTEST_LINK, .unless_set = "the file's, or else inferred from back-to-back frames",
     .help = "The same as --speed."},
    {"link.cable", VALUE(cable_mm), CABLE, .unless_set = "none",
     .help = "The cable between the tap and the paused sender."},
    {"traffic.dscp", VALUE(dscp), COUNT(0, 63), .unless_set = "each DSCP has the priority DSCP / 8",
     .help = "The DSCP of the untagged frames that have traffic.priority."},
    {"traffic.priority", VALUE(priority), COUNT(0, PRIORITIES - 1), .unless_set = "none",
     .help = "The priority of that DSCP."},
    {"tests.pause-response.max_response", VALUE(max_response), TIME(0, 10 * SECOND),
     .unless_set = "the per-speed allowance",
     .help = "The longest that a sender may take to obey a pause; 0 for no limit."},
    {"tests.cyclic.watchdog_factor", VALUE(watchdog_factor), COUNT(0, 7680),
     .unless_set = "the connection's own, or else 3",
     .help = "A cyclic stream fails after so many cycles without a frame; 0 for no limit."},
    {"analyze.judge", VALUE(judges), CHOICE("false", "true"), .default_text = "true",
     .help = "With \"false\", every result is only MEASURED."},
    {0},
};
/* clang-format on */

void analyze_settings_write_keys(FILE *stream)
{
    fputs("\nKeys:\n", stream);
    for (const struct key *key = keys; key->path; key++) {
        char text[TEXT_BYTES] = "";
        text_append(text, sizeof(text), "%s Default: %s.", key->help,
                    key->default_text ? key->default_text : key->unless_set);
        fprintf(stream, "  %s\n", key->path);
        text_write_paragraph(stream, 6, text);
    }
}

static int read_assignment(const char *assignment, struct values *values, struct error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return error_set(error, -EINVAL, "--set %.80s: give KEY=VALUE", assignment);
    char path[128] = "";
    text_append(path, sizeof(path), "%.*s", (int)(equals - assignment), assignment);
    struct spelling spelling = spelling_of(path);
    for (const struct key *key = keys; key->path; key++) {
        if (strcasecmp(key->path, path) == 0)
            return value_store(key, values, (const char *[]){equals + 1}, 1, error) == 0
                       ? 0
                       : error_set(error, -EINVAL, "%s: %s", key->path, error->text);
        spelling_consider(&spelling, key->path);
    }
    error_set(error, 0, "--set: \"%s\" has no bearing on a capture", path);
    return spelling_hint(&spelling, NULL, error);
}

static int read_keys(const struct options *options, struct capture_settings *settings,
                     struct error *error)
{
    struct values values = {0};
    for (const struct key *key = keys; key->path; key++)
        value_reset(key, &values);
    for (size_t i = 0; i < options->settings.count; i++)
        if (read_assignment(options->settings.items[i], &values, error) != 0)
            return -EINVAL;
    if ((values.dscp == UNSET) != (values.priority == UNSET))
        return error_set(error, -EINVAL,
                         "--set: traffic.dscp and traffic.priority say which priority a DSCP has. "
                         "Give both");
    if (values.dscp != UNSET) {
        settings->maps_dscp = true;
        settings->dscp = (int)values.dscp;
        settings->priority = (int)values.priority;
    }
    if (values.cable_mm != UNSET)
        settings->path = cable_time_range(2 * values.cable_mm);
    if (values.speed_bps != UNSET)
        settings->speed_bps = values.speed_bps;
    /* A live run's capture brings the limit that the run had. */
    unless_set(&values.max_response, settings->provoked ? settings->max_response : USUAL_LIMIT);
    unless_set(&values.watchdog_factor, USUAL_LIMIT);
    settings->max_response = values.max_response;
    settings->watchdog_factor = values.watchdog_factor;
    settings->measures_only = !values.judges;
    return 0;
}

/* It leaves the value alone if the option was not given. */
static int read_number(const struct options *options, enum option_id id, enum quantity quantity,
                       struct count_range range, int64_t *value, struct error *error)
{
    const char *text = options->given[id];
    if (!text || value_parse_in_range(quantity, range, text, value, error) == 0)
        return 0;
    return error_set(error, -EINVAL, "--%s: %s", option_table[id].name, error->text);
}

int analyze_settings_read(const struct options *options, struct capture_settings *settings,
                          struct error *error)
{
    const struct count_range speeds = {MEGABIT, FASTEST_LINK};
    const struct count_range offsets = {-LONGEST_OFFSET, LONGEST_OFFSET};
    const char *end = options->given[OPTION_TIMESTAMP] ? options->given[OPTION_TIMESTAMP] : "start";
    if (options->given[OPTION_OFFSET] && options->operands.count != 2)
        return error_set(error, -EINVAL, "--offset is added to the second of two files. Give two");
    settings->timestamps_end = strcmp(end, "end") == 0;
    if (!settings->timestamps_end && strcmp(end, "start") != 0)
        return error_set(error, -EINVAL,
                         "--stamp: \"%.80s\" is no end of a frame. Give start or end", end);
    int status = read_keys(options, settings, error);
    if (status == 0)
        status = read_number(options, OPTION_CAPTURE_SPEED, QUANTITY_SPEED, speeds,
                             &settings->speed_bps, error);
    if (status == 0)
        status =
            read_number(options, OPTION_OFFSET, QUANTITY_TIME, offsets, &settings->offset, error);
    return status;
}
