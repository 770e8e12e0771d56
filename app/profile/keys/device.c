/* What the device under test is declared to be configured to. */
#include <strings.h>

#include "app/profile/keys/rows.h"
#include "app/profile/value.h"

#define IN_DECLARED(field) IN_PROFILE(setup.declared.field)

static int parse_dscp(const char *text, void *field, struct error *error)
{
    struct dscp_map *map = field;
    int64_t dscp = 0;
    int64_t priority = 0;
    int status = value_parse_pair(&text, (struct count_range){0, DSCPS - 1}, &dscp, error);
    if (status == 0)
        status = value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, PRIORITIES - 1}, text,
                                      &priority, error);
    if (status != 0)
        return error_set(error, status, "%s. Write DSCP:PRIORITY, such as \"26:3\"", error->text);
    map->mapped |= UINT64_C(1) << dscp;
    map->priority[dscp] = (uint8_t)priority;
    return 0;
}

static int parse_ets(const char *text, void *field, struct error *error)
{
    struct ets_table *table = field;
    int64_t priority = 0;
    int status = value_parse_pair(&text, (struct count_range){0, PRIORITIES - 1}, &priority, error);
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

static const struct key_custom dscp_map = {sizeof(struct dscp_map), true,
                                           "a list such as [\"26:3\", \"48:6\"]", parse_dscp};
static const struct key_custom ets_table = {sizeof(struct ets_table), true,
                                            "a list such as [\"3:60%\", \"0:40%\", \"6:strict\"]",
                                            parse_ets};

/* clang-format off */
static const struct key rows[] = {
    {"device.watchdog", IN_PROFILE(setup.watchdog), TIME(MILLISECOND, 60 * SECOND),
     .unless_set = "none",
     .help = "The device's PFC watchdog detection time. Holds stay under half of it."},
    {"device.watchdog_restore", IN_DECLARED(watchdog_restore), TIME(MILLISECOND, 60 * SECOND),
     .unless_set = "not stated", .help = "Its watchdog's restoration time."},
    {"device.watchdog_poll", IN_DECLARED(watchdog_poll), TIME(0, 60 * SECOND),
     .unless_set = "not stated", .help = "Its watchdog's polling step, by which it may be late."},
    {"device.watchdog_action", IN_DECLARED(watchdog_action),
     CHOICE("any", "drop", "forward", "disable"), .preset = "any",
     .help = "What its watchdog does to a stormed queue."},
    {"device.lossless", IN_DECLARED(lossless), .type = KEY_LIST, COUNT(0, 7),
     .unless_set = "traffic.priority", .help = "Its lossless priorities."},
    {"device.dscp", IN_PROFILE(setup.traffic.map), .type = KEY_CUSTOM, .custom = &dscp_map,
     .unless_set = "traffic.dscp, and 8 x priority for the others",
     .help = "The priority that it gives each DSCP."},
    {"device.xoff", IN_DECLARED(xoff_bytes), BUFFER_SIZE(1), .unless_set = "not stated",
     .help = "The occupancy at which it sends XOFF."},
    {"device.xon", IN_DECLARED(xon_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The occupancy at which it sends XON."},
    {"device.headroom", IN_DECLARED(headroom_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "Its room above XOFF."},
    {"device.ecn.kmin", IN_DECLARED(ecn_kmin_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The queue depth at which it begins to mark."},
    {"device.ecn.kmax", IN_DECLARED(ecn_kmax_bytes), BUFFER_SIZE(0), .unless_set = "not stated",
     .help = "The depth above which it marks every frame."},
    {"device.ecn.pmax", IN_DECLARED(ecn_pmax_ppm), SHARE, .unless_set = "not stated",
     .help = "The share that it marks just below kmax."},
    {"device.ets", IN_DECLARED(ets), .type = KEY_CUSTOM, .custom = &ets_table,
     .unless_set = "not stated", .help = "Each priority's share of a full link."},
    {0},
};
/* clang-format on */

const struct key_table device_keys = {rows, NULL};
