/* The rules are those of gcu_field_operation_validators.conf.json in sonic-utilities. They apply to
 * the difference that a patch makes, so writing the same change in another form does not help. */
#include "app/patch/releases.h"

#include <fnmatch.h>

#include "app/audit/database.h"

static bool changes(const json_t *patch, const char *pattern)
{
    for (size_t i = 0; i < json_array_size(patch); i++)
        if (fnmatch(pattern, database_text(json_array_get(patch, i), "path"), FNM_EXTMATCH) == 0)
            return true;
    return false;
}

void releases_explain(const json_t *patch, struct script *script)
{
    if (json_array_size(patch) == 0)
        return;
    if (changes(patch, "*/BUFFER_POOL/*"))
        script_warn(script, "`config apply-patch` refuses to change a pool from SONiC 202511 on.");
    if (changes(patch, "*/BUFFER_PROFILE/*/@(size|xon)"))
        script_warn(script, "`config apply-patch` refuses to change a profile's size or xon.");
    if (changes(patch, "*/BUFFER_PROFILE?(/+([!/]))"))
        script_warn(script, "`config apply-patch` refuses a new profile before SONiC 202511.");
    if (changes(patch, "*/BUFFER_PROFILE/*/xoff"))
        script_comment(script, "`config apply-patch` takes a new xoff only on the platforms that "
                               "its release lists.");
    script_comment(script, "If `config apply-patch --dry-run` refuses the patch, apply it to the "
                           "file with `jsonpatch`, and load that with `config reload`, which "
                           "interrupts traffic.");
}
