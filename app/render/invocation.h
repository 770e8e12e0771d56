/* How, where and when this process was started, for the record. */
#pragma once

#include <stdint.h>

struct json_t;

/* Keeps the command line, without the options that only say where the result goes. */
void invocation_remember(int count, char **arguments);
/* For a round of a soak, which is repeated by its own seed. */
void invocation_add_seed(uint64_t seed);
/* These two last as long as the process. The command's words, each quoted for a shell; or NULL. */
struct json_t *invocation_command(void);
/* The host and its software, and the time of the first call. */
struct json_t *invocation_tester(void);

/* One word, quoted for a shell, as a new string. */
struct json_t *invocation_quoted(const char *word);
/* A stored command as one line, which the caller frees. With `only`, it runs just that test. */
char *invocation_line(const struct json_t *stored, const char *only);

struct utc_text {
    char text[32];
};

/* As in 2026-01-31T09:30:00Z. */
struct utc_text invocation_now(void);
/* Takes the text of shell commands out of such words. An earlier version stored it. */
void invocation_hide_secrets(struct json_t *words);
