/* The devices that a profile's ports name. */
#pragma once

#include "app/profile/profile.h"

/* Each port needs one of its own, however it is spelt. Nothing on the host is looked at. */
int devices_check(const struct profile *profile, struct error *error);
