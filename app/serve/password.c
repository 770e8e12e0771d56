#include "app/serve/password.h"

#include <ctype.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANDOM_BYTES = 16
};

static int make(struct password *password, struct error *error)
{
    uint8_t bytes[RANDOM_BYTES];
    const int status = gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof(bytes));
    if (status < 0)
        return error_set(error, -EIO, "cannot make a password: %s", gnutls_strerror(status));
    for (size_t i = 0; i < sizeof(bytes); i++)
        text_append(password->text, sizeof(password->text), "%02x", bytes[i]);
    return 0;
}

int password_choose(struct password *password, struct error *error)
{
    const char *given = getenv("PFCBENCH_PASSWORD");
    *password = (struct password){0};
    if (!given)
        return make(password, error);
    if (given[0] == '\0' || strlen(given) > MOST_PASSWORD_BYTES)
        return error_set(error, -EINVAL,
                         "PFCBENCH_PASSWORD must have from 1 to %d bytes. Change it, or unset it "
                         "to have a password made",
                         MOST_PASSWORD_BYTES);
    text_append(password->text, sizeof(password->text), "%s", given);
    return 0;
}

/* Both are padded with zeros to one length, so that not even the length shows. */
bool password_matches(const struct password *password, const char *offered)
{
    char padded[sizeof(password->text)] = "";
    memcpy(padded, offered, strnlen(offered, sizeof(padded)));
    return gnutls_memcmp(padded, password->text, sizeof(padded)) == 0;
}

void password_write_for_url(const struct password *password, FILE *stream)
{
    for (const unsigned char *at = (const unsigned char *)password->text; *at != '\0'; at++)
        fprintf(stream, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}
