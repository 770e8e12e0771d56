#include "app/command/command.h"
#include "app/render/comparison.h"
#include "app/store/out_folder.h"
#include "app/store/overview.h"

static enum exit_status conclude(const struct options *options, const struct document *old,
                                 const struct document *new)
{
    struct error error;
    char title[2 * TEXT_BYTES] = "";
    text_append(title, sizeof(title), "%s against %s", options->operands.items[1],
                options->operands.items[0]);
    struct document document = {.name = title,
                                .kind = TESTBED_FORMULA,
                                .left_out = new->left_out,
                                .of_model = document_is_modelled(old) || document_is_modelled(new)};
    if (options->out && out_folder_prepare(options->out, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    struct comparison comparison = comparison_run(old, new, &document.results);
    document.comparison = &comparison;
    const enum exit_status exit_status = command_finish(options, &document, 0, &error);
    comparison_release(&comparison);
    return exit_status;
}

static int read_side(const char *path, struct stored_document *side, struct error *error)
{
    if (overview_has_failure(path))
        return error_set(error, -EINVAL, "%s gave no result: see its " FAILURE_FILE, path);
    return stored_read_checked(overview_result_path(path).text, side, error);
}

static enum exit_status compare(const struct options *options, struct profile *profile)
{
    (void)profile;
    struct error error;
    struct stored_document sides[2] = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(sides); i++)
        status = read_side(options->operands.items[i], &sides[i], &error);
    const enum exit_status exit_status =
        status == 0 ? conclude(options, &sides[0].document, &sides[1].document)
                    : command_fail(EXIT_BAD_INPUT, &error);
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        stored_release(&sides[i]);
    return exit_status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "OLD NEW",
    .summary = "Show what moved beyond its bounds between two results; fail on a regression.",
    .example = "pfcbench compare before after --out changes",
    .options = OPTIONS(USE(JSON), USE(OUT)),
    .least_operands = 2,
    .most_operands = 2,
    .run = compare,
};
