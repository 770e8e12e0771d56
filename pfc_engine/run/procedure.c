#include "pfc_engine/run/procedure.h"

#include <string.h>

struct test_setup test_settled(const struct test_setup *test, const struct setup *setup)
{
    struct test_setup settled = *test;
    for (const struct key *key = test->procedure->keys; key && key->path; key++) {
        int64_t *number = (void *)((char *)&settled + key->offset);
        if (key->usual && *number == UNSET)
            *number = key->usual(setup);
    }
    return settled;
}

picos test_usual_time(const struct test_setup *test, const struct setup *setup)
{
    const struct procedure *procedure = test->procedure;
    picos time = SECOND + wire_time(2 * MIB, setup_speed_of_b(setup));
    if (procedure->usual_time)
        return procedure->usual_time(setup, test_params(test));
    for (const struct key *key = procedure->keys; key && key->path; key++)
        if (strcmp(key->path, "duration") == 0)
            time += max_i64(0, *(const picos *)(const void *)((const char *)test + key->offset));
    return time;
}
