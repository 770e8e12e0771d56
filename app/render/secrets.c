#include "app/render/secrets.h"

#include <stdio.h>
#include <string.h>

#include "traffic/base/memory.h"
#include "traffic/base/units.h"

static const char *const keys[] = {"device.counters",  "device.stall",      "device.unstall",
                                   "device.start",     "device.break_link", "device.mend_link",
                                   "device.link_state"};

bool secret_is_key(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(keys[i], path) == 0)
            return true;
    return false;
}

/* What takes the value's place is no command that a shell would run. */
char *secret_hidden_in(const char *word)
{
    const bool has_option = strncmp(word + strspn(word, "$'"), "--", 2) == 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *after = strcasestr(word, keys[i]);
        if (!after)
            continue;
        after += strlen(keys[i]);
        after += strspn(after, " \"");
        if (after[0] != '=' || after[1] == '\0')
            continue;
        char hidden[128];
        snprintf(hidden, sizeof(hidden), "%s%s=<see " COMMANDS_FILE ">", has_option ? "--set=" : "",
                 keys[i]);
        return memory_copy_of(hidden);
    }
    return NULL;
}
