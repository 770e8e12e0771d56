/* The certificate that the server shows, and its private key. */
#pragma once

#include "traffic/base/error.h"

struct certificate {
    char *chain; /* both in PEM */
    char *key;
    char pin[64]; /* of the public key, as curl's --pinnedpubkey takes it; only if made */
};

/* Self-signed, with a new key that is never written to a file. */
int certificate_make(struct certificate *certificate, struct error *error);
/* The two paths may be the same. Checks that the key is the certificate's. */
int certificate_read(const char *chain_path, const char *key_path, struct certificate *certificate,
                     struct error *error);
/* After either, whether it succeeded or not. */
void certificate_release(struct certificate *certificate);
