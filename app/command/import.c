#include <errno.h>
#include <stdlib.h>

#include "app/command/command.h"
#include "app/import/capture.h"
#include "app/import/sonic.h"
#include "app/text/text.h"

static int write_profile(const struct options *options, FILE *profile, struct error *error)
{
    const char *path = options->operands.items[0];
    struct error no_capture;
    if (import_is_capture(path, &no_capture))
        return import_capture(options, profile, error);
    const int status = import_sonic(options, profile, error);
    if (status == -EILSEQ)
        error_set(error, status, "%s is not a text file, as a config_db.json is, and %s", path,
                  no_capture.text);
    return status;
}

/* Nothing is printed unless the whole profile could be written. */
static enum exit_status run(const struct options *options, struct profile *unused)
{
    (void)unused;
    struct error error;
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    const int status = write_profile(options, stream, &error);
    char *text = text_buffer_close(&buffer);
    if (status == 0)
        fputs(text, stdout);
    free(text);
    return status == 0 ? EXIT_PASS : command_fail(EXIT_BAD_INPUT, &error);
}

const struct command import_command = {
    .name = "import",
    .operands = "FILE",
    .summary = "Write a profile from a SONiC config_db.json, or a capture of a cyclic network.",
    .example = "pfcbench import config_db.json > leaf.cfg",
    .options = OPTIONS(
        {OPTION_CHIP, NULL, "the switch's chip, if the file names no known platform"},
        {OPTION_SPEED, NULL, "of a port that has none or may negotiate; or of a captured link"},
        {OPTION_CABLE, NULL, "of a port for which the file gives none"}, IGNORED_SEED),
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
