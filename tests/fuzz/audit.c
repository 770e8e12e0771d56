/* The input is a SONiC file for `audit`, whose flags its length chooses. The report goes to
 * standard output. The file is then imported. */
#include <stdlib.h>
#include <string.h>

#include "app/command/command.h"
#include "app/import/sonic.h"
#include "app/text/text.h"
#include "tests/fuzz/fuzz.h"

/* Whatever the file holds, its profile is free of syntax errors and of shell commands. */
static void check_profile(const char *text)
{
    struct profile *profile = profile_create();
    const struct device_commands *commands = &profile->commands;
    struct error error = {0};
    profile_read(profile, fuzz_file(text, strlen(text)), &error);
    REQUIRE(!strstr(error.text, "syntax error"));
    REQUIRE(commands->counters[0] == '\0' && commands->start[0] == '\0' &&
            commands->stall[0] == '\0' && commands->unstall[0] == '\0');
    profile_destroy(profile);
}

static void import_file(char **arguments)
{
    struct options options;
    struct error error;
    struct text_buffer buffer;
    REQUIRE(options_parse(2, arguments, import_command.options, &options, &error) == 0);
    const int status = import_sonic(&options, text_buffer_open(&buffer), &error);
    char *text = text_buffer_close(&buffer);
    if (status == 0)
        check_profile(text);
    free(text);
    options_release(&options);
}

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
    import_file((char *[]){name, path, NULL});
}
