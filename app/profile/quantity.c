#include "app/profile/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "pfc_engine/formula/chip.h"

__extension__ typedef __int128 int128;

enum {
    MOST_DIGITS = 18,
    UNIT_BYTES = 16
};

struct unit {
    const char *name;
    int64_t factor;
};

/* Each list runs from its largest unit down; the first name of each factor is the one printed. */
static const struct unit no_units[] = {{"", 1}, {0}};
static const struct unit time_units[] = {{"h", 3600 * SECOND},
                                         {"min", 60 * SECOND},
                                         {"s", SECOND},
                                         {"ms", MILLISECOND},
                                         {"us", MICROSECOND},
                                         {"\u00b5s", MICROSECOND},
                                         {"\u03bcs", MICROSECOND},
                                         {"ns", NANOSECOND},
                                         {"ps", 1},
                                         {0}};
static const struct unit speed_units[] = {
    {"T", 1000 * GIGABIT}, {"G", GIGABIT}, {"M", MEGABIT}, {"k", 1000}, {0}};
static const struct unit size_units[] = {{"GiB", 1024 * MIB},
                                         {"GB", 1000000000},
                                         {"MiB", MIB},
                                         {"MB", 1000000},
                                         {"KiB", KIB},
                                         {"KB", 1000},
                                         {"B", 1},
                                         {"", 1},
                                         {0}};
static const struct unit length_units[] = {
    {"km", 1000000}, {"m", 1000}, {"cm", 10}, {"mm", 1}, {0}};
static const struct unit share_units[] = {{"%", 10000}, {0}};
static const struct unit factor_units[] = {{"", 1000000}, {0}};
static const struct unit frame_rate_units[] = {
    {"Gpps", 1000000000}, {"Mpps", 1000000}, {"kpps", 1000}, {"pps", 1},
    {"Mfps", 1000000},    {"kfps", 1000},    {"fps", 1},     {0}};

static const struct {
    const struct unit *units;
    const char *cure;
} quantities[QUANTITIES] = {
    [QUANTITY_COUNT] = {no_units, "a whole number, such as 3"},
    [QUANTITY_TIME] = {time_units, "a time in ns, us, ms or s, such as \"1.5us\""},
    [QUANTITY_SPEED] = {speed_units, "bits a second in M, G or T, such as \"100G\""},
    [QUANTITY_SIZE] = {size_units, "a size in B, KB, KiB, MB or MiB, such as \"96KiB\""},
    [QUANTITY_LENGTH] = {length_units, "a length in m or km, such as \"50m\""},
    [QUANTITY_SHARE] = {share_units, "a percentage, such as \"20%\""},
    [QUANTITY_FRAME_RATE] = {frame_rate_units, "frames a second, such as \"1.5Mpps\""},
    [QUANTITY_FACTOR] = {factor_units, "a plain number, such as 1.5"},
};

/* digits / 10^decimals, and what follows it. */
struct number {
    int64_t digits;
    int decimals;
    int digit_count;
    char unit[UNIT_BYTES];
};

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text) || strncmp(text, "\u00a0", 2) == 0)
        text += isspace((unsigned char)*text) ? 1 : 2;
    return text;
}

static struct number split(const char *text)
{
    struct number number = {0};
    bool after_point = false;
    text = skip_spaces(text);
    const bool negative = *text == '-';
    text += negative || *text == '+';
    for (; isdigit((unsigned char)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
        } else if (++number.digit_count <= MOST_DIGITS) {
            number.digits = 10 * number.digits + (*text - '0');
            number.decimals += after_point;
        }
    }
    number.digits = negative ? -number.digits : number.digits;
    snprintf(number.unit, sizeof(number.unit), "%s", skip_spaces(text));
    for (size_t end = strlen(number.unit); end > 0 && isspace((unsigned char)number.unit[end - 1]);)
        number.unit[--end] = '\0';
    return number;
}

/* What may follow a speed's G. "GB/s" and "GBps" would be bytes. */
static bool means_bits(const char *rest)
{
    static const char *const exact[] = {"", "b", "bps", "b/s"};
    static const char *const any_case[] = {"be", "e", "bit", "bit/s"};
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (strcmp(rest, exact[i]) == 0 || strcasecmp(rest, any_case[i]) == 0)
            return true;
    return false;
}

static bool unit_matches(enum quantity quantity, const char *name, const char *typed)
{
    if (quantity == QUANTITY_SPEED)
        return strncasecmp(typed, name, 1) == 0 && means_bits(typed + 1);
    /* "Kb" and "Mb" are as often bits as bytes. */
    if (quantity == QUANTITY_SIZE && strlen(typed) == 2 && typed[1] == 'b')
        return false;
    return strcasecmp(typed, name) == 0;
}

static const struct unit *find_unit(enum quantity quantity, const char *typed)
{
    for (const struct unit *unit = quantities[quantity].units; unit->name; unit++)
        if (unit_matches(quantity, unit->name, typed))
            return unit;
    return NULL;
}

bool quantity_has_unit(enum quantity quantity, const char *text)
{
    const struct number number = split(text);
    return number.unit[0] != '\0' && find_unit(quantity, number.unit);
}

/* NULL if nothing is. */
static const char *what_is_wrong(enum quantity quantity, const struct number *number,
                                 int64_t *value)
{
    const struct unit *unit = find_unit(quantity, number->unit);
    if (number->digit_count == 0)
        return "is not a number";
    if (number->digit_count > MOST_DIGITS)
        return "has too many digits";
    if (number->unit[0] == ',')
        return "has a comma, which could be a decimal point or a separator";
    if (!unit && (number->unit[0] != '\0' || number->digits != 0))
        return number->unit[0] == '\0' ? "has no unit" : "has an unknown or ambiguous unit";

    int128 divisor = 1;
    for (int i = 0; i < number->decimals; i++)
        divisor *= 10;
    const int128 scaled = (int128)number->digits * (unit ? unit->factor : 1);
    if (unit && unit->factor == 1 && scaled % divisor != 0)
        return "is not a whole number";
    const int128 rounded = (scaled + (scaled < 0 ? -divisor : divisor) / 2) / divisor;
    if (rounded >= NEVER || rounded <= -NEVER)
        return "is too large";
    *value = (int64_t)rounded;
    return NULL;
}

int quantity_parse(enum quantity quantity, const char *text, int64_t *value, struct error *error)
{
    const struct number number = split(text);
    const char *fault = what_is_wrong(quantity, &number, value);
    if (!fault)
        return 0;
    return error_set(error, -EINVAL, "\"%.80s\" %s. Give %s", text, fault,
                     quantities[quantity].cure);
}

int quantity_parse_cell(const char *text, int64_t *cell_bytes, struct error *error)
{
    const struct chip *named = chip_find(text);
    if (named)
        *cell_bytes = named->cell_bytes;
    if (named || (quantity_parse(QUANTITY_SIZE, text, cell_bytes, error) == 0 && *cell_bytes >= 1 &&
                  *cell_bytes <= MAX_FRAME_BYTES))
        return 0;
    error_set(error, 0,
              "\"%.80s\" is no cell size from 1 to %d B, and no known chip. Give a size such as "
              "208, or one of",
              text, MAX_FRAME_BYTES);
    for (const struct chip *chip = chips; chip->name; chip++)
        text_append(error->text, sizeof(error->text), "%s %s", chip == chips ? "" : ",",
                    chip->name);
    return -EINVAL;
}

struct quantity_text quantity_text(enum quantity quantity, int64_t value)
{
    const struct unit *unit = quantities[quantity].units;
    while (unit[1].name && (value == 0 || value % unit->factor != 0) && unit->factor > 1)
        unit++;
    struct quantity_text out;
    snprintf(out.text, sizeof(out.text), "%.15g%s", (double)value / (double)unit->factor,
             value == 0 ? "" : unit->name);
    return out;
}
