#include <errno.h>

#include "app/command/command.h"
#include "app/report/invocation.h"
#include "app/report/out_folder.h"
#include "app/report/text.h"

enum exit_status command_fail(enum exit_status status, const struct error *error)
{
    text_complain(error->text);
    return status;
}

enum exit_status command_show(const struct options *options, const struct document *document,
                              int status, struct error *error)
{
    if (options->json)
        json_write_document(document, stdout);
    else
        terminal_write_document(document, stdout);
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        status = error_set(error, -EIO, "cannot write the result: %s", strerror(errno));
    if (status != 0)
        return command_fail(EXIT_COULD_NOT_RUN, error);

    const enum verdict verdict = results_headline(&document->results)->verdict;
    if (verdict == VERDICT_PASS)
        return EXIT_PASS;
    return verdict == VERDICT_FAIL ? EXIT_FAIL : EXIT_INCONCLUSIVE;
}

/* The files come first, so that a closed pipe can't cost the result, and a failed file still
 * leaves it on the screen. */
enum exit_status command_conclude(const struct options *options, const struct document *document)
{
    struct error error;
    struct document recorded = *document;
    recorded.command = invocation_command();
    const int status = options->out ? out_folder_write(options->out, &recorded, &error) : 0;
    return command_show(options, &recorded, status, &error);
}

enum exit_status command_finish(const struct options *options, struct document *document,
                                int status, const struct error *error)
{
    const enum exit_status exit_status =
        status != 0 ? command_fail(EXIT_COULD_NOT_RUN, error) : command_conclude(options, document);
    results_release(&document->results);
    return exit_status;
}
