/* The input is a SONiC file for `audit`, whose flags its length chooses. The report goes to
 * standard output. */
#include "app/command/command.h"
#include "tests/fuzz/fuzz.h"

void fuzz_audit(const uint8_t *bytes, size_t length)
{
    char flags[][16] = {"--json", "--cell=208", "--speed=100G", "--cable=5m"};
    char name[] = "audit";
    char path[32] = "";
    char *arguments[2 + COUNT_OF(flags) + 1] = {name, path};
    int count = 2;
    text_append(path, sizeof(path), "%s", fuzz_file(bytes, length));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (length >> i & 1)
            arguments[count++] = flags[i];
    REQUIRE(audit_command.run_unparsed(count, arguments) != EXIT_COULD_NOT_RUN);
}
