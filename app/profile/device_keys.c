/* What the device under test is declared to be configured to. */
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "app/profile/key_table.h"
#include "app/profile/value.h"

#define IN_DECLARED(field) IN_PROFILE(setup.declared.field)

/* "26:3", or "8-15:1" for a range. */
static int parse_dscp_entry(const char *text, struct count_range *dscps, int64_t *priority,
                            struct error *error)
{
    const struct count_range any = {0, DSCPS - 1};
    const size_t length = strcspn(text, "-:");
    const bool is_range = length > 0 && text[length] == '-';
    if (is_range) {
        char first[NAME_BYTES] = "";
        text_append(first, sizeof(first), "%.*s", (int)length, text);
        if (value_parse_in_range(QUANTITY_COUNT, any, first, &dscps->low, error) != 0)
            return -EINVAL;
        text += length + 1;
    }
    if (value_parse_pair(&text, (struct count_range){is_range ? dscps->low : 0, any.high},
                         &dscps->high, error) != 0)
        return -EINVAL;
    dscps->low = is_range ? dscps->low : dscps->high;
    return value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, PRIORITIES - 1}, text,
                                priority, error);
}

static int parse_dscp(const char *text, void *field, struct error *error)
{
    struct dscp_map *map = field;
    struct count_range dscps = {0, 0};
    int64_t priority = 0;
    if (parse_dscp_entry(text, &dscps, &priority, error) != 0)
        return error_set(error, -EINVAL, "%s. Write DSCP:PRIORITY, such as \"26:3\" or \"8-15:1\"",
                         error->text);
    for (int64_t dscp = dscps.low; dscp <= dscps.high; dscp++) {
        if ((map->mapped >> dscp & 1) != 0 && map->priority[dscp] != priority)
            return error_set(error, -EINVAL, "DSCP %ld has two priorities. Give it one",
                             (long)dscp);
        map->mapped |= UINT64_C(1) << dscp;
        map->priority[dscp] = (uint8_t)priority;
    }
    return 0;
}

static int parse_ets(const char *text, void *field, struct error *error)
{
    struct ets_table *table = field;
    int64_t priority = 0;
    int status = value_parse_pair(&text, (struct count_range){0, PRIORITIES - 1}, &priority, error);
    if (status == 0 && (table->share_ppm[priority] > 0 || (table->strict >> priority & 1) != 0))
        return error_set(error, -EINVAL, "priority %ld is there twice. Give it once",
                         (long)priority);
    if (status == 0 && strcasecmp(text, "strict") == 0)
        table->strict |= (uint8_t)(1U << priority);
    else if (status == 0)
        status = value_parse_in_range(QUANTITY_SHARE, (struct count_range){1, WHOLE_PPM}, text,
                                      &table->share_ppm[priority], error);
    return status == 0 ? 0
                       : error_set(error, status,
                                   "%s. Write PRIORITY:SHARE, such as \"3:50%%\" or \"6:strict\"",
                                   error->text);
}

static int parse_cell(const char *text, void *field, struct error *error)
{
    return quantity_parse_cell(text, field, error);
}

int keys_check_interface(const char *text, struct error *error)
{
    bool is_plain = isalpha((unsigned char)text[0]) && strlen(text) < INTERFACE_BYTES;
    for (const char *at = text; *at != '\0'; at++)
        is_plain = is_plain && (isalnum((unsigned char)*at) || strchr("/._-", *at));
    if (!is_plain)
        return error_set(error, -EINVAL,
                         "\"%.80s\" is no interface name. Give a letter and up to %d more letters, "
                         "digits and marks out of /._- such as \"Ethernet1/1\"",
                         text, INTERFACE_BYTES - 2);
    return 0;
}

static int add_interface(const char *text, void *field, struct error *error)
{
    struct interface_list *list = field;
    if (keys_check_interface(text, error) != 0)
        return -EINVAL;
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->names[i], text) == 0)
            return error_set(error, -EINVAL, "\"%s\" is there twice. Give it once", text);
    if (list->count == MOST_INTERFACES)
        return value_refuse_long_list(MOST_INTERFACES, error);
    text_append(list->names[list->count++], INTERFACE_BYTES, "%s", text);
    return 0;
}

static int parse_interfaces(const char *text, void *field, struct error *error)
{
    return value_parse_names(text, add_interface, field, error);
}

static void close_listed_priorities(const struct number_list *lossless, struct dscp_map *map)
{
    for (int priority = PRIORITIES - 1; priority >= 0 && lossless->count < PRIORITIES; priority--) {
        if (!number_list_has(lossless, priority))
            map->lossy_priority = (uint8_t)priority;
        else if (dscp_map_find(map, priority, -1) >= 0)
            map->listed |= (uint8_t)(1U << priority);
    }
}

static int resolve(struct profile *profile, struct error *error)
{
    const struct declared *declared = &profile->setup.declared;
    int64_t shares = 0;
    close_listed_priorities(&declared->lossless, &profile->setup.traffic.map);
    for (int priority = 0; priority < PRIORITIES; priority++)
        shares += declared->ets.share_ppm[priority];
    if (keys_check_order(profile, &declared->xon_bytes, "device.xon", declared->xoff_bytes,
                         "device.xoff", error) != 0 ||
        keys_check_order(profile, &declared->ecn_kmin_bytes, "device.ecn.kmin",
                         declared->ecn_kmax_bytes, "device.ecn.kmax", error) != 0)
        return -EINVAL;
    if (shares <= WHOLE_PPM)
        return 0;
    error_set(error, 0, "the shares add up to %s. Bring them down to 100%%",
              quantity_text(QUANTITY_SHARE, shares).text);
    return profile_blame(profile, &declared->ets, NULL, "device.ets", error);
}

static const struct key_custom cell = {
    sizeof(int64_t), false, "a size such as 208, or a chip such as \"trident-3\"", parse_cell};
const struct key_custom interface_names = {
    sizeof(struct interface_list), true,
    "a list of names and ranges, such as [\"swp1\", \"swp{4..8}\"]", parse_interfaces};
static const struct key_custom dscp_map = {
    sizeof(struct dscp_map), true, "a list such as [\"26:3\", \"48:6\", \"8-15:1\"]", parse_dscp};
static const struct key_custom ets_table = {sizeof(struct ets_table), true,
                                            "a list such as [\"3:60%\", \"0:40%\", \"6:strict\"]",
                                            parse_ets};

/* clang-format off */
static const struct key rows[] = {
    {"device.watchdog", IN_PROFILE(setup.watchdog), TIME(MILLISECOND, 60 * SECOND),
     .unless_set = "none",
     .help = "The detection time of the device's PFC watchdog. A test that only holds a queue "
             "pauses it for under half of this."},
    {"device.watchdog_restore", IN_DECLARED(watchdog_restore), TIME(MILLISECOND, 60 * SECOND),
     .unless_set = "not stated", .help = "The watchdog's restoration time."},
    {"device.watchdog_poll", IN_DECLARED(watchdog_poll), TIME(0, 60 * SECOND),
     .unless_set = "not stated",
     .help = "The watchdog's polling interval, by which it may act late."},
    {"device.watchdog_action", IN_DECLARED(watchdog_action),
     CHOICE("any", "drop", "forward", "disable"), .default_text = "any",
     .help = "What the watchdog does to a queue in a pause storm."},
    {"device.lossless", IN_DECLARED(lossless), .type = KEY_LIST, COUNT(0, 7),
     .unless_set = "traffic.priority", .help = "The device's lossless priorities."},
    {"device.dscp", IN_PROFILE(setup.traffic.map), .type = KEY_CUSTOM, .custom = &dscp_map,
     .unless_set = "traffic.dscp, and 8 x priority for the others",
     .help = "The device's map from DSCP to priority. If a lossless priority is listed, list all "
             "of its DSCPs."},
    {"device.xoff", IN_DECLARED(xoff_bytes), BUFFER_SIZE(1), .unless_set = "not stated",
     .help = "The buffer occupancy at which the device sends XOFF."},
    {"device.xon", IN_DECLARED(xon_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The buffer occupancy at which the device sends XON."},
    {"device.headroom", IN_DECLARED(headroom_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The device's buffer above the XOFF threshold."},
    {"device.ecn.kmin", IN_DECLARED(ecn_kmin_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The queue depth at which ECN marking begins."},
    {"device.ecn.kmax", IN_DECLARED(ecn_kmax_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The queue depth above which every frame is marked."},
    {"device.ecn.pmax", IN_DECLARED(ecn_pmax_ppm), SHARE, .unless_set = "not stated",
     .help = "The share of frames marked just below kmax."},
    {"device.ets", IN_DECLARED(ets), .type = KEY_CUSTOM, .custom = &ets_table,
     .unless_set = "not stated", .help = "Each priority's share of a full link."},
    {"device.cell", IN_DECLARED(cell_bytes), .type = KEY_CUSTOM, .custom = &cell,
     .unless_set = "not stated",
     .help = "The size of the device's buffer cells, or its chip; 1 for no cells."},
    {"device.buffer", IN_DECLARED(buffer_bytes), SIZE(KIB, 65536 * MIB), .unless_set = "not stated",
     .help = "The device's whole buffer, in which the headroom of all ports must fit."},
    {"device.interfaces", IN_DECLARED(interfaces), .type = KEY_CUSTOM, .custom = &interface_names,
     .unless_set = "the vendor's first port",
     .help = "The device's names for the ports that `config` sets up."},
    {0},
};
/* clang-format on */

const struct key_table device_keys = {rows, resolve};
