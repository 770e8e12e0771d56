#include "app/testbed/counter_output.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "pfc_engine/run/device_counters.h"
#include "traffic/base/memory.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
/* By default SONiC polls its queues and priority groups this often, and its ports every second. */
#define SONIC_QUEUE_POLL (10 * SECOND)

enum {
    MOST_COUNTERS = 16384,
    DEEPEST_NESTING = 16,
    MOST_COLUMNS = 64,
    ETHTOOL_INDENT = 5
};

struct cells {
    char *items[MOST_COLUMNS];
    size_t count;
};

struct parser {
    struct counters *counters;
    struct cells headings; /* of the latest table */
    int interfaces;        /* that `ethtool -S` was run on */
    size_t from_ethtool;   /* counters */
    struct error json_fault;
};

void counters_add(struct counters *counters, const char *name, double value)
{
    counters->items = memory_for_one_more(counters->items, counters->count, sizeof(struct counter));
    struct counter *counter = &counters->items[counters->count++];
    *counter = (struct counter){.value = value};
    text_append(counter->name, sizeof(counter->name), "%s", name);
}

/* Digits, with or without commas. A rate, a share or "N/A" is no count. */
static bool read_count(const char *text, double *count)
{
    const size_t length = strspn(text, "0123456789,");
    if (!isdigit((unsigned char)text[0]) || text[length] != '\0' || length >= 32)
        return false;
    for (*count = 0; *text != '\0'; text++)
        if (*text != ',')
            *count = 10 * *count + (*text - '0');
    return true;
}

/* A counter's name is its path, with dots. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_NESTING */
static void flatten(json_t *value, const char *path, int depth, struct counters *counters)
{
    double count = json_number_value(value);
    if (depth > DEEPEST_NESTING || counters->count > MOST_COUNTERS)
        return;
    if (json_is_string(value) ? read_count(json_string_value(value), &count)
                              : json_is_number(value))
        counters_add(counters, path, count);
    void *member = json_object_iter(value);
    for (size_t i = 0; member || i < json_array_size(value); i++) {
        char name[sizeof(counters->items->name)] = "";
        text_append(name, sizeof(name), "%s%s", path, depth > 0 ? "." : "");
        if (member)
            text_append(name, sizeof(name), "%s", json_object_iter_key(member));
        else
            text_append(name, sizeof(name), "%zu", i);
        flatten(member ? json_object_iter_value(member) : json_array_get(value, i), name, depth + 1,
                counters);
        member = member ? json_object_iter_next(value, member) : NULL;
    }
}

/* Returns the bytes of JSON that the text begins with, sound or broken. A line that only looks like
 * it, as "[0]: rx_discards: 5" does, has none. */
static size_t take_json(struct parser *parser, const char *text)
{
    json_error_t fault;
    const char first = text[strspn(text, BLANKS)];
    if (first != '{' && first != '[')
        return 0;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, &fault);
    const char *rest = text + fault.position;
    const bool is_sound = root && strchr("{" LINE_ENDS, rest[strspn(rest, BLANKS)]);
    const bool is_broken = !root && (first == '{' || fault.line > 1);
    if (is_sound)
        flatten(root, "", 0, parser->counters);
    if (is_broken && parser->json_fault.text[0] == '\0')
        error_set(&parser->json_fault, 0, "printed broken JSON (its line %d: %s)", fault.line,
                  fault.text);
    json_decref(root);
    return is_sound || is_broken ? (size_t)fault.position : 0;
}

/* "NAME: COUNT" as ethtool prints it, or "NAME..... COUNT" as SONiC's detailed view does. A name
 * may have colons and dots of its own. One with a space is indented, unlike a line of a banner. */
static bool take_labelled_count(struct parser *parser, char *line)
{
    double count = 0;
    char *name = line + strspn(line, BLANKS);
    char *end = strrchr(name, ':');
    char *leader = strstr(name, "...");
    if (leader)
        end = leader;
    if (!end || end == name || (!leader && end[1] != ' ') || name[0] == '"' ||
        !read_count(end + strspn(end, ":." BLANKS), &count) ||
        (!leader && name == line && name + strcspn(name, BLANKS) < end))
        return false;
    *end = '\0';
    parser->from_ethtool += !leader && name == line + ETHTOOL_INDENT;
    counters_add(parser->counters, name, count);
    return true;
}

/* Columns are at least two spaces apart, and a cell may have single ones, as in "Port Rx". */
static struct cells split_cells(char *line)
{
    struct cells cells = {0};
    while (line && cells.count < MOST_COLUMNS) {
        cells.items[cells.count++] = line + strspn(line, BLANKS);
        line = strstr(cells.items[cells.count - 1], "  ");
        if (line)
            *line++ = '\0';
    }
    return cells;
}

static bool are_headings(const struct cells *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        if (!isalpha((unsigned char)cells->items[i][0]) || strcmp(cells->items[i], "N/A") == 0)
            return false;
    return cells->count > 1;
}

/* In these tables a port has a row for each of its queues or priorities. */
static bool is_subdivision(const char *heading)
{
    return strcmp(heading, "TxQ") == 0 || strcmp(heading, "Voq") == 0 ||
           strcmp(heading, "Priority") == 0;
}

/* The watchdog's table has two counts in a cell: "5/2" under "TX OK/DROP" is 5 of "TX OK" and 2 of
 * "TX DROP". */
static void take_pair(struct counters *counters, const char *row, const char *heading, char *cell)
{
    double counts[2];
    char names[2][sizeof(counters->items->name)] = {""};
    const char *slash = strchr(heading, '/');
    const char *space = strrchr(heading, ' ');
    const char *first = strsep(&cell, "/");
    if (!slash || !space || !cell || !read_count(first, &counts[0]) ||
        !read_count(cell, &counts[1]))
        return;
    text_append(names[0], sizeof(names[0]), "%s.%.*s", row, (int)(slash - heading), heading);
    text_append(names[1], sizeof(names[1]), "%s.%.*s %s", row, (int)(space - heading), heading,
                slash + 1);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counters_add(counters, names[i], counts[i]);
}

/* A counter is named ROW.COLUMN. The two tables of PFC counters have the same rows and columns, so
 * their names also end in the direction. */
static void take_row(struct parser *parser, const struct cells *cells)
{
    char *const *headings = parser->headings.items;
    const char *direction = strcmp(headings[0], "Port Rx") == 0   ? "_RX"
                            : strcmp(headings[0], "Port Tx") == 0 ? "_TX"
                                                                  : "";
    char row[sizeof(parser->counters->items->name)] = "";
    text_append(row, sizeof(row), "%s", cells->items[0]);
    for (size_t i = 1; i < cells->count; i++) {
        double count = 0;
        char name[sizeof(row)] = "";
        text_append(name, sizeof(name), "%s.%s%s", row, headings[i], direction);
        if (is_subdivision(headings[i]))
            text_append(row, sizeof(row), ".%s", cells->items[i]);
        else if (read_count(cells->items[i], &count))
            counters_add(parser->counters, name, count);
        else
            take_pair(parser->counters, row, headings[i], cells->items[i]);
    }
}

/* After `sonic-clear`, SONiC prints the counts since then, under a line with the time of it. */
static void note_clearing(struct counters *counters, const char *line)
{
    if (!strstr(line, "Last cached time") && !strstr(line, "Counters Last Cleared"))
        return;
    for (; *line != '\0'; line++)
        counters->clearing = 31 * counters->clearing + (unsigned char)*line;
}

static void take_line(struct parser *parser, char *line)
{
    for (size_t length = strlen(line); length > 0 && strchr(BLANKS, line[length - 1]); length--)
        line[length - 1] = '\0';
    parser->interfaces += strcmp(line, "NIC statistics:") == 0;
    note_clearing(parser->counters, line);
    if (take_labelled_count(parser, line))
        return;
    const struct cells cells = split_cells(line);
    if (are_headings(&cells))
        parser->headings = cells;
    else if (parser->headings.count > 0 && cells.count == parser->headings.count)
        take_row(parser, &cells);
}

static json_int_t count_one_more(json_t *counts, const char *name)
{
    const json_int_t count = json_integer_value(json_object_get(counts, name)) + 1;
    json_object_set_new_nocheck(counts, name, json_integer(count));
    return count;
}

/* A name that is printed twice becomes NAME#1 and NAME#2, so that neither is taken for the other.
 */
static void number_repeats(struct counters *counters)
{
    json_t *totals = json_object();
    json_t *seen = json_object();
    for (size_t i = 0; i < counters->count; i++)
        count_one_more(totals, counters->items[i].name);
    for (size_t i = 0; i < counters->count; i++) {
        char *name = counters->items[i].name;
        if (json_integer_value(json_object_get(totals, name)) > 1)
            text_append(name, sizeof(counters->items->name), "#%d",
                        (int)count_one_more(seen, name));
    }
    json_decref(totals);
    json_decref(seen);
}

static bool has_queue_counters(const char *text)
{
    static const char *const marks[] = {"  TxQ  ", "  Voq  ", "\"totalpacket\"", "  PG0  "};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(text, marks[i]))
            return true;
    return false;
}

int counter_output_parse(char *text, struct counters *counters, struct error *error)
{
    struct parser parser = {.counters = counters};
    counters->poll_interval = has_queue_counters(text) ? SONIC_QUEUE_POLL : 0;
    while (text && counters->count <= MOST_COUNTERS) {
        const size_t length = take_json(&parser, text);
        text += length;
        if (length == 0)
            take_line(&parser, strsep(&text, LINE_ENDS));
    }
    if (counters->count > MOST_COUNTERS)
        return error_set(error, -E2BIG, "printed over %d counters. Have it print fewer ports",
                         MOST_COUNTERS);
    if (parser.interfaces > 1)
        return error_set(error, -EINVAL,
                         "printed the counters of %d interfaces, whose names would clash, and not "
                         "of one",
                         parser.interfaces);
    if (parser.json_fault.text[0] != '\0')
        return error_set(error, -EINVAL, "%s", parser.json_fault.text);
    if (counters->count == 0)
        return error_set(error, -EINVAL,
                         "printed no numbers: no JSON with any, no table under its headings, and "
                         "no output of `ethtool -S`");
    if (parser.from_ethtool == counters->count)
        counters->poll_interval = POLLED_ON_REQUEST;
    number_repeats(counters);
    return 0;
}
