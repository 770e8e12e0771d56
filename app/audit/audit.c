#include "app/audit/audit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/calc/calculation.h"
#include "app/text/text.h"
#include "app/text/text_file.h"
#include "pfc_engine/formula/warning.h"
#include "traffic/frame/pause.h"

enum {
    LARGEST_FILE_MIB = 16,
    WARNING_KIND_BYTES = 20 /* warnings that begin alike are of one kind */
};

struct result *audit_add(struct audit *audit, const char *subject, struct error *error)
{
    if (audit->results.count == MOST_AUDIT_RESULTS) {
        error_set(error, 0, "over %d rows or ports. Split the file", MOST_AUDIT_RESULTS);
        return NULL;
    }
    struct result *result = results_add(&audit->results, "audit");
    char *clean = text_clean(subject, true);
    text_append(result->subject, sizeof(result->subject), "%s", clean);
    free(clean);
    text_append(result->method, sizeof(result->method),
                "SONiC's xoff, which is the headroom, against the headroom test's formula.");
    return result;
}

const struct chip *audit_chip(const struct audit *audit)
{
    if (!options_cell(audit->options))
        return audit->chip;
    const struct chip *named = chip_find(options_cell(audit->options));
    if (named)
        return named;
    return audit->chip && audit->chip->cell_bytes == audit->choices.cell_bytes ? audit->chip : NULL;
}

int audit_judge(struct audit *audit, struct sizing *sizing, int64_t configured_bytes,
                struct result *result, struct error *error)
{
    const int64_t speed = sizing->link.speed_bps;
    if (audit->chip) {
        sizing->storage.cell_bytes = audit->chip->cell_bytes;
        sizing->cell_source = audit->chip->name;
    }
    sizing->covers_every_chip = true;
    sizing->is_switch = true;
    const int status = sizing_apply(&audit->choices, sizing, error);
    if (status != 0)
        return status;
    audit->at_measured_speed += audit->choices.peer_speed_bps == speed;
    sizing_describe(sizing, result);
    sizing_judge(sizing, configured_bytes, result);
    warning_check_pause(result, PAUSE_MAX_QUANTA, speed, configured_bytes, speed);
    return 0;
}

static double cover_of(const struct result *result)
{
    const struct estimate *has = result_find_metric(result, "configured_bytes");
    const struct estimate *needs = result_find_metric(result, "required_buffer_bytes");
    return has && needs ? has->value / needs->value : 0;
}

static bool has_code(const struct result *result, const char *code)
{
    return strcmp(result->code, code) == 0;
}

/* Among failures, no traffic is safe on the first kind, and most traffic is on the last. */
static int gravity(const struct result *result)
{
    return has_code(result, CODE_BELOW_CABLE) - has_code(result, CODE_SMALL_FRAMES);
}

static bool is_worse(const struct result *result, const struct result *than)
{
    if (result->verdict != than->verdict)
        return result->verdict > than->verdict;
    if (gravity(result) != gravity(than))
        return gravity(result) > gravity(than);
    return cover_of(result) < cover_of(than);
}

/* The worst result speaks for the file. */
static struct result *choose_worst(const struct results *results)
{
    size_t counts[VERDICT_FAIL + 1] = {0};
    size_t below_cable = 0;
    size_t small_frames = 0;
    struct result *worst = results->items[0];
    for (size_t i = 0; i < results->count; i++) {
        struct result *result = results->items[i];
        counts[result->verdict]++;
        below_cable += has_code(result, CODE_BELOW_CABLE);
        small_frames += has_code(result, CODE_SMALL_FRAMES);
        worst = is_worse(result, worst) ? result : worst;
    }
    worst->decisive = true;
    if (results->count == 1)
        return worst;
    char reason[RESULT_TEXT_BYTES] = "";
    text_append(reason, sizeof(reason), "Of %zu rows: %zu pass, %zu fail, %zu inconclusive. ",
                results->count, counts[VERDICT_PASS], counts[VERDICT_FAIL],
                counts[VERDICT_INCONCLUSIVE]);
    if (below_cable > 0)
        text_append(reason, sizeof(reason), "%zu can't hold %s own cable. ", below_cable,
                    below_cable == 1 ? "its" : "their");
    if (small_frames > 0)
        text_append(reason, sizeof(reason), "%zu fail%s only on small frames. ", small_frames,
                    small_frames == 1 ? "s" : "");
    text_append(reason, sizeof(reason), "The worst is %s. %s", worst->subject, worst->reason);
    memcpy(worst->reason, reason, sizeof(reason));
    return worst;
}

static void gather_warning(const char *note, const char *subject, struct result *whole)
{
    if (strncmp(note, WARNING_PREFIX, strlen(WARNING_PREFIX)) != 0)
        return;
    for (size_t i = 0; i < whole->note_count; i++)
        if (strncmp(whole->notes[i], note, strlen(WARNING_PREFIX) + WARNING_KIND_BYTES) == 0)
            return;
    warning_add(whole, "%s First seen for %s.", note + strlen(WARNING_PREFIX), subject);
}

/* Each chip's totals, and one warning of each kind, which a table of results would hide. */
static void add_whole(struct audit *audit, struct result *worst)
{
    const size_t count = audit->results.count;
    int64_t warnings = 0;
    for (size_t i = 0; i < count; i++)
        warnings += warning_count(audit->results.items[i]);
    calculation_mention_warnings(worst, warnings);
    for (size_t i = 0; i < audit->switches.count; i++)
        results_append(&audit->results, audit->switches.items[i]);
    audit->switches.count = 0;
    if (audit->results.count == count && (warnings == 0 || count == 1))
        return;
    if (audit->results.count == count)
        result_measured(results_add(&audit->results, "switch"),
                        "Each row is judged alone, in an otherwise empty switch.");
    struct result *whole = audit->results.items[count];
    for (size_t i = 0; i < count; i++) {
        const struct result *result = audit->results.items[i];
        for (size_t note = 0; note < result->note_count; note++)
            gather_warning(result->notes[note], result->subject, whole);
    }
}

/* Comments above JSON, such as those of config, are blanked so that the lines keep their numbers.
 */
static bool is_json(char *text)
{
    char *start = text + strspn(text, " \t\n");
    while (*start == '#' || strncmp(start, "//", 2) == 0) {
        start += strcspn(start, "\n");
        start += strspn(start, " \t\n");
    }
    if (*start != '{' && *start != '[')
        return false;
    for (; text < start; text++)
        *text = *text == '\n' ? '\n' : ' ';
    return true;
}

static int judge_text(struct audit *audit, char *text, bool takes_lookup_table, struct error *error)
{
    spaces_make_plain(text);
    if (is_json(text)) {
        json_t *root = database_load(audit->path, text, error);
        return root ? audit_tables(audit, root, error) : -EINVAL;
    }
    if (strstr(text, "\n{"))
        return error_set(error, -EINVAL,
                         "%s: has other text above its JSON, such as a shell's prompt. Remove all "
                         "that is before the first { and after the last }",
                         audit->path);
    if (takes_lookup_table)
        return audit_lookup_table(audit, text, error);
    return error_set(error, -EINVAL,
                     "%s: is not JSON. Give the config_db.json that SONiC's `config save` writes",
                     audit->path);
}

static int judge_file(struct audit *audit, bool takes_lookup_table, struct error *error)
{
    char *text = NULL;
    int status = text_file_read(audit->path, LARGEST_FILE_MIB, "a SONiC file", &text, error);
    if (status == 0)
        status = judge_text(audit, text, takes_lookup_table, error);
    else if (status != -EILSEQ)
        error_set(error, 0, "%s. Give a config_db.json%s", error->text,
                  takes_lookup_table ? " or a pg_profile_lookup.ini" : "");
    free(text);
    return status;
}

int audit_database_file(struct audit *audit, struct error *error)
{
    return judge_file(audit, false, error);
}

int audit_file(struct audit *audit, struct error *error)
{
    const int status = judge_file(audit, true, error);
    if (status != 0)
        return status;
    add_whole(audit, choose_worst(&audit->results));
    if (audit->choices.peer_speed_bps != UNSET && audit->at_measured_speed == 0)
        return error_set(error, -EINVAL,
                         "--from: %s was measured at %s, and nothing in %s runs at that speed. "
                         "Measure the peer at one that does",
                         audit->choices.peer.file, speed_text(audit->choices.peer_speed_bps).text,
                         audit->path);
    return 0;
}

void audit_release(struct audit *audit)
{
    struct readings *readings = &audit->readings;
    results_release(&audit->results);
    results_release(&audit->switches);
    for (size_t i = 0; i < readings->database_count; i++) {
        database_close(readings->databases[i]);
        free(readings->databases[i]);
    }
    free(readings->databases);
    free(readings->groups);
    free(readings->pools);
    json_decref(readings->root);
}
