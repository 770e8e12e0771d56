/* The key that every test has, and the settling of the keys that each declares for itself. */
#include "app/profile/key_table.h"
#include "app/profile/stream_entry.h"
#include "app/profile/value.h"
#include "app/text/text.h"

/* clang-format off */
static const struct key rows[] = {
    {"waive", .scope = SCOPE_TEST, .offset = offsetof(struct test_setup, waiver), .type = KEY_TEXT,
     .unless_set = "not waived",
     .help = "A reason to accept that the tester lacks what this test needs. The unsupported "
             "result then doesn't count in the verdict. A fail or an inconclusive result still "
             "does."},
    {0},
};
/* clang-format on */

static bool has_priorities_key(const struct procedure *procedure)
{
    for (const struct key *key = procedure->keys; key && key->path; key++)
        if (key->offset == offsetof(struct test_setup, priorities))
            return true;
    return false;
}

/* To test a priority is to declare it lossless. */
static void resolve_priorities(struct profile *profile)
{
    struct setup *setup = &profile->setup;
    for (size_t i = 0; i < profile->test_count; i++) {
        const struct number_list *tested = &profile->tests[i].priorities;
        for (size_t each = 0; each < tested->count; each++) {
            number_list_insert(&setup->declared.lossless, tested->items[each]);
            profile->given_lossless |= 1U << tested->items[each];
        }
    }
    if (setup->device_kind == DEVICE_NIC || setup->flow_control == PAUSE_WHOLE_LINK)
        return;
    for (size_t i = 0; i < profile->test_count; i++) {
        struct test_setup *test = &profile->tests[i];
        if (test->priorities.count == 0 && !test->procedure->one_priority_unless_set &&
            has_priorities_key(test->procedure))
            test->priorities = setup->declared.lossless;
    }
}

static int blame(struct profile *profile, struct test_setup *test,
                 const struct objection *objection, struct error *error)
{
    const struct key *key = NULL;
    const int status = key_find(objection->stream ? SCOPE_STREAM : SCOPE_TEST, test->procedure,
                                objection->key, &key, error);
    if (status != 0)
        return status;
    *error = objection->error;
    if (!objection->stream)
        return profile_blame(profile, value_field(key, test), test, key->path, error);
    const struct stream_entry entry =
        stream_entry_at(profile, profile_find_stream(profile, objection->stream), error);
    return stream_blame(&entry, value_field(key, entry.stream), key->path);
}

static int resolve_test(struct profile *profile, struct test_setup *test, struct error *error)
{
    const struct procedure *procedure = test->procedure;
    /* A waiver must give a reason, and white space is none. */
    if (*spaces_skip(test->waiver) == '\0')
        test->waiver[0] = '\0';
    for (const struct key *key = procedure->keys; key && key->path; key++) {
        const void *field = value_field(key, test);
        const struct number_list *list = field;
        if (!key->is_frame_size || (key->type == KEY_LIST && list->count == 0))
            continue;
        const int64_t *smallest = key->type == KEY_LIST ? list->items : field;
        const int64_t *largest = key->type == KEY_LIST ? &list->items[list->count - 1] : field;
        int status = keys_check_frame(profile, *largest, field, key->path, error);
        if (status == 0)
            status = keys_check_frame(profile, *smallest, field, key->path, error);
        if (status != 0)
            return status;
    }
    struct objection objection = {0};
    if (!procedure->resolve || procedure->resolve((void *)test->params, &profile->job, &objection))
        return 0;
    return blame(profile, test, &objection, error);
}

static int resolve(struct profile *profile, struct error *error)
{
    int status = 0;
    resolve_priorities(profile);
    for (size_t i = 0; status == 0 && i < profile->test_count; i++)
        status = resolve_test(profile, &profile->tests[i], error);
    return status;
}

const struct key_table test_keys = {rows, resolve};
