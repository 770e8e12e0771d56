/* What `ports` shows: built once as JSON, from which the text is written. */
#pragma once

#include <jansson.h>
#include <stdio.h>

json_t *listing_create(void);
void listing_write(const json_t *listing, FILE *stream);
