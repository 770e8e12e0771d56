#include "pfc_engine/run/procedure.h"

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
    return procedure->usual_time ? procedure->usual_time(setup, test_params(test)) : SECOND;
}
