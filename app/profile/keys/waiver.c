/* The key that every test has. */
#include "app/profile/keys/rows.h"
#include "app/text/spaces.h"

/* clang-format off */
static const struct key rows[] = {
    {"waive", .scope = SCOPE_TEST, .offset = offsetof(struct test_setup, waiver), .type = KEY_TEXT,
     .unless_set = "not waived",
     .help = "Why it is accepted that the tester lacks what this test needs. Such a result then "
             "doesn't count in the verdict; any other still does."},
    {0},
};
/* clang-format on */

/* A waiver must give a reason, and white space is none. */
static int resolve(struct profile *profile, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < profile->test_count; i++)
        if (*spaces_skip(profile->tests[i].waiver) == '\0')
            profile->tests[i].waiver[0] = '\0';
    return 0;
}

const struct key_table waiver_keys = {rows, resolve};
