/* Which chip a switch has, by the names that SONiC gives it. */
#pragma once

#include "pfc_engine/formula/chip.h"

/* From a text that holds a platform's or a hardware SKU's name. NULL if it names none that is
 * known.
 */
const struct chip *platform_chip(const char *text);
