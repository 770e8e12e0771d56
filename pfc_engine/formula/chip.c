#include "pfc_engine/formula/chip.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* clang-format off */
const struct chip chips[] = {
    {"spectrum-1", 96, 1},  {"spectrum-2", 144, 2}, {"spectrum-3", 144, 3},
    {"spectrum-4", 192, 4}, {"spectrum-5", 192, 5}, {"spectrum-6", 256, 6},
    {"trident-2", 208, 0},  {"trident-3", 256, 0},
    {"trident-4", 318, 0},  /* some of the family have 254 */
    {"tomahawk-1", 208, 0}, {"tomahawk-2", 208, 0}, {"tomahawk-3", 254, 0},
    {"tomahawk-4", 254, 0}, {"tomahawk-5", 254, 0}, {"tomahawk-6", 420, 0},
    {"tofino-2", 176, 0},   {"silicon-one", 384, 0}, {"jericho-2", 4096, 0},
    {0},
};
/* clang-format on */

/* A first generation also goes without its number. */
static bool is_called(const char *name, const char *typed)
{
    for (;; name++, typed++) {
        name += strspn(name, "-");
        typed += strspn(typed, "-_ ");
        if (*typed == '\0' || *name != tolower((unsigned char)*typed))
            return *typed == '\0' && (*name == '\0' || strcmp(name, "1") == 0);
    }
}

const struct chip *chip_find(const char *name)
{
    for (const struct chip *chip = chips; chip->name; chip++)
        if (is_called(chip->name, name))
            return chip;
    return NULL;
}
