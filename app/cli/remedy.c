#include "app/cli/remedy.h"

#include <jansson.h>
#include <stdlib.h>

#include "app/render/invocation.h"
#include "app/render/secrets.h"
#include "app/store/out_folder.h"

static bool failed_with(const struct results *results, const char *code, const char *metric)
{
    for (size_t i = 0; i < results->count; i++) {
        const struct result *result = results->items[i];
        if (result->verdict == VERDICT_FAIL && strcmp(result->code, code) == 0 &&
            result_find_metric(result, metric))
            return true;
    }
    return false;
}

static bool headroom_would_mend(const struct results *results)
{
    return !failed_with(results, "buffer-too-small", "pool_required_bytes") &&
           (failed_with(results, "short-headroom", "required_buffer_bytes") ||
            failed_with(results, "burst-loss", "required_buffer_bytes") ||
            failed_with(results, "short-pool", "pool_required_bytes"));
}

/* A name that begins with a dash would be taken for a flag. */
static void add_path(json_t *words, const char *flag, const char *path)
{
    struct out_path safe = path[0] == '-' ? out_path_in(".", path) : out_path_of(path);
    if (flag)
        json_array_append_new(words, json_string(flag));
    json_array_append_new(words, invocation_quoted(safe.text));
}

/* The shell commands may hold passwords, and `config` needs none of them. */
static void add_settings(json_t *words, const struct options *options)
{
    for (size_t i = 0; i < options->settings.count; i++) {
        char *hidden = secret_hidden_in(options->settings.items[i]);
        if (!hidden) {
            json_array_append_new(words, json_string("--set"));
            json_array_append_new(words, invocation_quoted(options->settings.items[i]));
        }
        free(hidden);
    }
}

char *remedy_command(const struct options *options, const struct profile *profile,
                     const struct document *document)
{
    const bool is_imported = profile->config_db[0] != '\0';
    if (!headroom_would_mend(&document->results))
        return NULL;
    json_t *words = json_pack("[sss]", "pfcbench", "config", is_imported ? "sonic" : "VENDOR");
    add_path(words, NULL, profile->source);
    add_settings(words, options);
    if (options->out)
        add_path(words, "--from", out_path_in(options->out, RESULT_FILE).text);
    add_path(words, "--against", is_imported ? profile->config_db : profile->source);
    char *line = invocation_line(words, NULL);
    json_decref(words);
    return line;
}
