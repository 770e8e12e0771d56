/* The parameters of the congestion tests. */
#include "app/profile/keys/rows.h"

/* clang-format off */
static const struct key rows[] = {
    {0},
};
/* clang-format on */

const struct key_table congestion_keys = {rows, NULL};
