#include "app/command/command.h"
#include "app/render/comparison.h"
#include "app/store/out_folder.h"
#include "app/store/overview.h"

static enum exit_status show(const struct options *options, const struct document *document)
{
    struct error error;
    if (options->out && out_folder_prepare(options->out, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    const int status =
        options->out ? out_folder_save(options->out, document, KEEP_EARLIER, &error) : 0;
    return command_show(options, document, status, &error);
}

/* A comparison keeps its stored verdict, and its two runs are paired again for the report. */
static enum exit_status show_stored(const struct options *options,
                                    const struct stored_document *stored)
{
    struct stored_document old = {0};
    struct stored_document new = {0};
    struct results changes = {0};
    struct comparison comparison = {0};
    struct document document = stored->document;
    if (stored_read_side(stored, "old", &old) && stored_read_side(stored, "new", &new)) {
        comparison = comparison_run(&old.document, &new.document, &changes);
        document.comparison = &comparison;
    }
    const enum exit_status status = show(options, &document);
    comparison_release(&comparison);
    results_release(&changes);
    stored_release(&new);
    stored_release(&old);
    return status;
}

static enum exit_status render(const struct options *options, const char *path)
{
    struct error error;
    struct stored_document stored;
    const enum exit_status status = stored_read_checked(path, &stored, &error) == 0
                                        ? show_stored(options, &stored)
                                        : command_fail(EXIT_BAD_INPUT, &error);
    stored_release(&stored);
    return status;
}

static enum exit_status merge(const struct options *options)
{
    const struct operands *paths = &options->operands;
    struct error error;
    struct overview overview = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < paths->count; i++)
        status = overview_add(&overview, paths->items[i], paths->count == 1, &error);
    if (status == 0)
        overview_finish(&overview);
    const enum exit_status exit_status =
        status == 0 ? show(options, &overview.document) : command_fail(EXIT_BAD_INPUT, &error);
    overview_release(&overview);
    return exit_status;
}

static enum exit_status report(const struct options *options, struct profile *profile)
{
    (void)profile;
    const char *first = options->operands.items[0];
    return options->operands.count == 1 && overview_is_one_result(first)
               ? render(options, overview_result_path(first).text)
               : merge(options);
}

const struct command report_command = {
    .name = "report",
    .operands = "RESULT...",
    .summary = "Show a stored result again, or merge many, files or folders, into one overview.",
    .example = "pfcbench report leaf-1 leaf-2 --out overview",
    .options = OPTIONS(USE(JSON), USE(OUT)),
    .least_operands = 1,
    .most_operands = MOST_WORDS,
    .run = report,
};
