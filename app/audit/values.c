#include "app/audit/values.h"

#include <stdio.h>
#include <string.h>

#include "app/cli/options.h"
#include "app/profile/value.h"

int audit_parse_speed(const char *text, int64_t *speed_bps, struct error *error)
{
    char with_unit[64];
    const bool is_bare = text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
    snprintf(with_unit, sizeof(with_unit), "%.60s%s", text, is_bare ? "M" : "");
    return option_parse_value(OPTION_SPEED, with_unit, speed_bps, error);
}

int audit_parse_cable(const char *text, int64_t *cable_mm, struct error *error)
{
    return option_parse_value(OPTION_CABLE, text, cable_mm, error);
}

int audit_parse_bytes(const char *text, int64_t *bytes, struct error *error)
{
    return option_parse_value(OPTION_HEADROOM, text, bytes, error);
}

int audit_parse_mtu(const char *text, int64_t *mtu, struct error *error)
{
    return option_parse_value(OPTION_MTU, text, mtu, error);
}

int audit_parse_index(const char *text, int64_t *index, struct error *error)
{
    return value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, 255}, text, index, error);
}

int audit_parse_percent(const char *text, int64_t *percent, struct error *error)
{
    return value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, 100}, text, percent, error);
}

int audit_parse_milliseconds(const char *text, picos *time, struct error *error)
{
    const int status =
        value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, 3600000}, text, time, error);
    *time = status == 0 ? *time * MILLISECOND : 0;
    return status;
}

int audit_parse_exponent(const char *text, int64_t *exponent, struct error *error)
{
    return value_parse_in_range(QUANTITY_COUNT, (struct count_range){-16, 16}, text, exponent,
                                error);
}
