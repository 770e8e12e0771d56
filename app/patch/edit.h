/* Changes to a copy of a switch's tables, in forms that its buffer manager keeps. */
#pragma once

#include "app/audit/reading.h"

/* The buffer profile that gets a group's larger headroom. */
struct profile_name {
    char text[TEXT_BYTES];
} edit_target(const struct readings *readings, const struct group_reading *reading);
/* Gives the group at least so much headroom. `root` is the copy of the readings' own. */
void edit_headroom(json_t *root, const struct readings *readings,
                   const struct group_reading *reading, int64_t bytes);
/* As a string, which every value is to SONiC. */
void edit_number(json_t *fields, const char *field, int64_t number);
