/* The example profiles that are compiled in. Each opens with a comment that says what it is for. */
#pragma once

#define DEFAULT_PROFILE "model"

struct built_in_profile {
    const char *name;
    const char *text;
};

/* Ends with a NULL name. */
extern const struct built_in_profile built_in_profiles[];

/* NULL if there is none of that name. */
const struct built_in_profile *built_in_find(const char *name);
