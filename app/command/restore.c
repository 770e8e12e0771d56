#include <jansson.h>
#include <stdlib.h>

#include "app/command/command.h"
#include "app/host/restore.h"
#include "app/text/text.h"

struct account {
    json_t *ports;
    bool as_json;
    bool failed;
};

static void write_outcome(const struct journal *journal, const char *words, const char *why)
{
    char text[2 * sizeof(struct error)] = "";
    const char *separator = " (";
    text_append(text, sizeof(text), "%s", journal->port);
    for (enum setting each = 0; each < SETTINGS; each++) {
        if (journal_has(journal, each)) {
            text_append(text, sizeof(text), "%s%s", separator, setting_name(each));
            separator = ", ";
        }
    }
    text_append(text, sizeof(text), "%s: %s%s.", journal->noted != 0 ? ")" : "", words, why);
    text_write_paragraph(stdout, 0, text);
}

static void note_outcome(void *context, const struct journal *journal,
                         enum leftover_outcome outcome, const char *why)
{
    static const struct {
        const char *name, *words;
    } outcomes[] = {
        [LEFTOVER_FOUND] = {"found", "would be put back"},
        [LEFTOVER_RESTORED] = {"restored", "put back"},
        [LEFTOVER_GONE] = {"gone", "forgotten, since the port is gone or has another driver"},
        [LEFTOVER_IN_USE] = {"in-use", "left to the pfcbench that is still running on it"},
        [LEFTOVER_FAILED] = {"failed", "NOT put back: "},
    };
    struct account *account = context;
    char *port = text_clean(journal->port, false);
    char *reason = text_clean(outcome == LEFTOVER_FAILED ? why : "", false);
    json_t *originals = json_object();
    for (enum setting each = 0; each < SETTINGS; each++)
        if (journal_has(journal, each))
            json_object_set_new(originals, setting_name(each),
                                json_integer(journal->originals[each]));
    json_array_append_new(account->ports, json_pack("{ss ss ss so}", "port", port, "outcome",
                                                    outcomes[outcome].name, "reason", reason,
                                                    "originals", originals));
    if (!account->as_json)
        write_outcome(journal, outcomes[outcome].words, reason);
    account->failed |= outcome == LEFTOVER_FAILED;
    free(port);
    free(reason);
}

static enum exit_status restore(const struct options *options, struct profile *profile)
{
    (void)profile;
    struct account account = {.ports = json_array(), .as_json = options->json};
    json_t *whole = json_pack("{si so}", "schema", 1, "ports", account.ports);
    leftovers_restore(&(struct leftovers_request){.dry_run = options->dry_run,
                                                  .eal_arguments = options->eal_arguments,
                                                  .eal_argument_count = options->eal_argument_count,
                                                  .report = note_outcome,
                                                  .context = &account});
    if (options->json) {
        json_dumpf(whole, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (json_array_size(account.ports) == 0) {
        puts("There is nothing to put back.");
    }
    json_decref(whole);
    return account.failed ? EXIT_COULD_NOT_RUN : EXIT_PASS;
}

const struct command restore_command = {
    .name = "restore",
    .operands = "",
    .summary = "Put back the NIC settings that a killed run left changed.",
    .example = "sudo pfcbench restore",
    .options = OPTIONS(USE(DRY_RUN), USE(JSON), USE(EAL)),
    .run = restore,
};
