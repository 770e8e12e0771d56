/* Whether the host's slots and hugepages are enough for what its cards are to do. */
#pragma once

#include <jansson.h>

#include "app/profile/profile.h"

/* Adds to the host's problems, for the listed ports at the speeds of their links. */
void capacity_check_links(const json_t *ports, json_t *problems);
/* The same for a profile's ports, speeds, MTU and cores. */
void capacity_check_job(const struct profile *profile, json_t *problems);
