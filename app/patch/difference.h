/* RFC 6902, as far as tables that only gain, lose or change members need it. */
#pragma once

#include <jansson.h>

/* A new array of the operations that turn one object into the other. */
json_t *difference_of(json_t *before, json_t *after);
