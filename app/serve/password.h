/* The password that every request must carry. */
#pragma once

#include <stdio.h>

#include "traffic/base/error.h"

#define PASSWORD_USER "pfcbench"

enum {
    MOST_PASSWORD_BYTES = 256
};

struct password {
    char text[MOST_PASSWORD_BYTES + 1];
};

/* From PFCBENCH_PASSWORD if that is set, and otherwise at random. */
int password_choose(struct password *password, struct error *error);
/* Its time tells nothing of the password. */
bool password_matches(const struct password *password, const char *offered);
void password_write_for_url(const struct password *password, FILE *stream);
