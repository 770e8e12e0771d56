/* Cyclic traffic, and the parameters of the tests that use it. */
#include "app/profile/keys/rows.h"

/* clang-format off */
static const struct key rows[] = {
    {0},
};
/* clang-format on */

const struct key_table industrial_keys = {rows, NULL};
