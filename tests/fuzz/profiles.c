/* The input is a profile. It is read, resolved and planned, and nothing is run. */
#include <stdlib.h>
#include <string.h>

#include "app/profile/plan.h"
#include "app/profile/profile.h"
#include "app/profile/streams.h"
#include "app/profile/writer.h"
#include "app/render/secrets.h"
#include "tests/fuzz/fuzz.h"

/* An @include or a peer's response names a file to read, and a fuzzer has no business outside its
 * folder. UTF-16 has zeros between the characters, and a backslash can spell a slash. */
static bool may_name_another_folder(const uint8_t *bytes, size_t length)
{
    char *text = calloc(length + 1, 1);
    REQUIRE(text);
    for (size_t i = 0, kept = 0; i < length; i++)
        if (bytes[i] != 0)
            text[kept++] = (char)bytes[i];
    const bool may = strpbrk(text, "/\\") && (strchr(text, '@') || strcasestr(text, "peer"));
    free(text);
    return may;
}

static int load(struct profile *profile, const char *path, struct error *error)
{
    const int status = profile_read(profile, path, error);
    return status != 0 ? status : profile_resolve(profile, NULL, error);
}

/* A run can be repeated from the profile that it wrote, unless a value was in no encoding. */
static void read_back(const char *resolved, const char *commands)
{
    if (strstr(resolved, "\ufffd") || strstr(commands, "\ufffd"))
        return;
    FILE *included = fopen(COMMANDS_FILE, "we");
    REQUIRE(included && fputs(commands, included) >= 0 && fclose(included) == 0);
    struct profile *profile = profile_create();
    struct error error;
    if (load(profile, fuzz_file(resolved, strlen(resolved)), &error) != 0)
        fuzz_fail(error.text, __FILE__, __LINE__);
    remove(COMMANDS_FILE);
    profile_destroy(profile);
}

void fuzz_profiles(const uint8_t *bytes, size_t length)
{
    if (may_name_another_folder(bytes, length))
        return;
    struct profile *profile = profile_create();
    struct error error = {0};
    if (load(profile, fuzz_file(bytes, length), &error) == 0) {
        profile_record(profile, true);
        plan_write(profile, true, length % 2 == 0 ? PLAN_AS_JSON : PLAN_AS_TEXT, fuzz_drain());
        streams_resolve(profile, UNSET, &error);
        read_back(profile->resolved, profile->resolved_commands ? profile->resolved_commands : "");
    } else {
        REQUIRE(error.text[0] != '\0');
    }
    profile_destroy(profile);
}
