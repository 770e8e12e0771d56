#include "app/render/invocation.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "app/render/secrets.h"
#include "app/text/text.h"
#include "traffic/port/dpdk/dpdk.h"

static json_t *command;
static json_t *tester;

static void write_escaped(FILE *stream, const char *word)
{
    fputs("$'", stream);
    for (const unsigned char *at = (const unsigned char *)word; *at != '\0'; at++)
        if (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\')
            fprintf(stream, "\\%03o", *at);
        else
            fputc(*at, stream);
    fputc('\'', stream);
}

json_t *invocation_quoted(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/%@";
    struct text_buffer buffer;
    char *clean = text_clean(word, true);
    FILE *stream = text_buffer_open(&buffer);
    if (word[0] != '\0' && word[strspn(word, plain)] == '\0')
        fputs(word, stream);
    else if (strcmp(clean, word) == 0 && !strchr(word, '\''))
        fprintf(stream, "'%s'", word);
    else
        write_escaped(stream, word);
    char *text = text_buffer_close(&buffer);
    json_t *value = json_string(text);
    free(text);
    free(clean);
    return value;
}

/* How many words the option takes up if `word` is it, however far it is shortened; or 0. */
static int words_of(const char *word, const char *option, bool takes_value)
{
    const size_t length = strcspn(word + (word[0] == '\''), "=");
    word += word[0] == '\'';
    if (length <= strlen("--") || strncmp(word, option, length) != 0)
        return 0;
    return takes_value && word[length] != '=' ? 2 : 1;
}

void invocation_hide_secrets(json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        char *hidden = word ? secret_hidden_in(word) : NULL;
        if (hidden)
            json_array_set_new(words, i, invocation_quoted(hidden));
        free(hidden);
    }
}

void invocation_remember(int count, char **arguments)
{
    bool for_eal = false;
    command = json_pack("[s]", "pfcbench");
    for (int i = 1; i < count;) {
        const char *word = arguments[i];
        const int skipped = words_of(word, "--out", true) + words_of(word, "--json", false) +
                            words_of(word, "--resume", false);
        for_eal |= strcmp(word, "--") == 0;
        if (for_eal || skipped == 0)
            json_array_append_new(command, invocation_quoted(arguments[i++]));
        else
            i += skipped;
    }
    invocation_hide_secrets(command);
}

static const char *word_at(const json_t *words, size_t index)
{
    const char *word = json_string_value(json_array_get(words, index));
    return word ? word : "";
}

/* Takes the option out, and returns the place after the last of pfcbench's own words. */
static size_t remove_option(json_t *words, const char *option)
{
    size_t i = 0;
    while (i < json_array_size(words) && strcmp(word_at(words, i), "--") != 0) {
        int length = words_of(word_at(words, i), option, true);
        i += length == 0;
        for (; length > 0; length--)
            json_array_remove(words, i);
    }
    return i;
}

static void replace_option(json_t *words, const char *option, const char *value)
{
    const size_t end = remove_option(words, option);
    json_array_insert_new(words, end, invocation_quoted(value));
    json_array_insert_new(words, end, json_string(option));
}

void invocation_add_seed(uint64_t seed)
{
    char number[24] = "";
    text_append(number, sizeof(number), "%llu", (unsigned long long)seed);
    remove_option(command, "--soak");
    replace_option(command, "--seed", number);
}

json_t *invocation_command(void)
{
    return command;
}

char *invocation_line(const json_t *stored, const char *only)
{
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    json_t *words = json_deep_copy(stored);
    if (only) {
        remove_option(words, "--soak");
        replace_option(words, "--only", only);
    }
    for (size_t i = 0; i < json_array_size(words); i++)
        fprintf(stream, "%s%s", i > 0 ? " " : "", word_at(words, i));
    json_decref(words);
    return text_buffer_close(&buffer);
}

struct utc_text invocation_now(void)
{
    struct utc_text timestamp = {""};
    struct tm parts;
    const time_t now = time(NULL);
    strftime(timestamp.text, sizeof(timestamp.text), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    return timestamp;
}

json_t *invocation_tester(void)
{
    struct utsname host = {0};
    if (tester)
        return tester;
    uname(&host);
    char *name = text_clean(host.nodename, true);
    tester = json_pack("{ss ss so* so}", "started", invocation_now().text, "host", name, "system",
                       json_sprintf("%s %s %s", host.sysname, host.release, host.machine), "dpdk",
                       json_sprintf("%d.%02d", dpdk_release() / 100, dpdk_release() % 100));
    free(name);
    return tester;
}
