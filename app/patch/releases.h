/* Which releases of SONiC take a patch with `config apply-patch`. */
#pragma once

#include <jansson.h>

#include "app/vendor/vendor.h"

/* Says which of the changes it may refuse, and what to do then. */
void releases_explain(const json_t *patch, struct script *script);
