#include "app/audit/audit.h"

#include "app/calc/calculator.h"
#include "app/command/command.h"
#include "app/store/out_folder.h"

#define SUMMARY "Judge the headroom in a SONiC config_db.json or pg_profile_lookup.ini."
#define EXAMPLE "pg_profile_lookup.ini --chip spectrum-3"

static const struct usage usage = {
    "audit", "FILE", SUMMARY, EXAMPLE,
    FORMULA_OPTIONS(
        SIZING_OPTIONS, {OPTION_MTU, NULL, "where the file gives none (default 9100)"},
        {OPTION_SPEED, NULL, "of a port that has none, or may negotiate any"},
        {OPTION_CABLE, NULL, "of a port for which the file gives none"},
        {OPTION_PORTS, NULL, "how many ports pause at once, for a shared headroom pool"},
        {OPTION_BUFFER, NULL, "the switch's buffer (default: each pool's size)"})};

static enum exit_status judge(struct audit *audit)
{
    struct error error;
    if (audit_file(audit, &error) != 0)
        return command_fail(EXIT_BAD_INPUT, &error);
    const struct options *options = audit->options;
    if (options->out && out_folder_prepare(options->out, &error) != 0)
        return command_fail(EXIT_COULD_NOT_RUN, &error);
    char title[TEXT_BYTES];
    snprintf(title, sizeof(title), "audit of %.400s%s", audit->path,
             calculation_provenance(&audit->results));
    const struct document document = {
        .name = title, .kind = TESTBED_FORMULA, .results = audit->results};
    return command_conclude(options, &document);
}

static enum exit_status run(int count, char **arguments)
{
    struct options options;
    struct error error;
    struct audit audit = {.options = &options};
    enum exit_status status = EXIT_PASS;
    if (usage_parse(&usage, count, arguments, &options, &error) != 0 ||
        sizing_read_options(&options, UNSET, &audit.choices, &error) != 0) {
        usage_add_example(&usage, &error);
        status = command_fail(EXIT_BAD_INPUT, &error);
    } else if (options.help) {
        usage_write_help(&usage, stdout);
    } else {
        audit.path = options.operands.items[0];
        status = judge(&audit);
    }
    audit_release(&audit);
    options_release(&options);
    return status;
}

const struct command audit_command = {
    .name = "audit",
    .operands = "FILE",
    .summary = SUMMARY,
    .example = "pfcbench audit " EXAMPLE,
    .run_unparsed = run,
};
