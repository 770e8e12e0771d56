#include "app/serve/certificate.h"

#include <errno.h>
#include <gnutls/x509.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "app/text/text_file.h"
#include "traffic/base/memory.h"

enum {
    MOST_FILE_MIB = 1,
    SHA256_BYTES = 32,
    DAY_SECONDS = 24 * 60 * 60,
    VALID_DAYS = 365
};

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

/* Moves a text from GnuTLS's memory to ours. */
static char *take_text(gnutls_datum_t text)
{
    char *ours = memory_copy_of((const char *)text.data);
    gnutls_free(text.data);
    return ours;
}

static bool sign_own(gnutls_x509_crt_t own, gnutls_x509_privkey_t key)
{
    const time_t now = time(NULL);
    const uint8_t serial = 1;
    char name[64] = "";
    /* Clients refuse two certificates that have the same issuer and serial number. */
    text_append(name, sizeof(name), "CN=pfcbench %ld", (long)now);
    return gnutls_x509_crt_set_version(own, 3) == 0 &&
           gnutls_x509_crt_set_serial(own, &serial, sizeof(serial)) == 0 &&
           gnutls_x509_crt_set_dn(own, name, NULL) == 0 &&
           gnutls_x509_crt_set_activation_time(own, now - DAY_SECONDS) == 0 &&
           gnutls_x509_crt_set_expiration_time(own, now + (time_t)VALID_DAYS * DAY_SECONDS) == 0 &&
           gnutls_x509_crt_set_key(own, key) == 0 &&
           gnutls_x509_crt_sign2(own, own, key, GNUTLS_DIG_SHA256, 0) == 0;
}

static bool note_pin(gnutls_x509_crt_t own, struct certificate *certificate)
{
    unsigned char hash[SHA256_BYTES];
    size_t length = sizeof(hash);
    gnutls_datum_t pin;
    if (gnutls_x509_crt_get_key_id(own, GNUTLS_KEYID_USE_SHA256, hash, &length) != 0 ||
        gnutls_base64_encode2(&(gnutls_datum_t){hash, sizeof(hash)}, &pin) != 0)
        return false;
    text_append(certificate->pin, sizeof(certificate->pin), "sha256//%.*s", (int)pin.size,
                pin.data);
    gnutls_free(pin.data);
    return true;
}

int certificate_make(struct certificate *certificate, struct error *error)
{
    gnutls_x509_privkey_t key = NULL;
    gnutls_x509_crt_t own = NULL;
    gnutls_datum_t pem;
    *certificate = (struct certificate){0};
    if (gnutls_x509_privkey_init(&key) == 0 && gnutls_x509_crt_init(&own) == 0 &&
        gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA,
                                     GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) == 0 &&
        sign_own(own, key) && note_pin(own, certificate)) {
        if (gnutls_x509_crt_export2(own, GNUTLS_X509_FMT_PEM, &pem) == 0)
            certificate->chain = take_text(pem);
        if (gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &pem) == 0)
            certificate->key = take_text(pem);
    }
    gnutls_x509_crt_deinit(own);
    gnutls_x509_privkey_deinit(key);
    return certificate->chain && certificate->key
               ? 0
               : error_set(error, -EIO,
                           "GnuTLS could not make a certificate. Give one with --certificate");
}

/* Returns a code of GnuTLS. */
static int check_pair(const struct certificate *certificate)
{
    const gnutls_datum_t chain = datum_of(certificate->chain);
    const gnutls_datum_t key = datum_of(certificate->key);
    gnutls_certificate_credentials_t credentials;
    if (gnutls_certificate_allocate_credentials(&credentials) != 0)
        memory_exhausted();
    const int status =
        gnutls_certificate_set_x509_key_mem(credentials, &chain, &key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(credentials);
    return status;
}

int certificate_read(const char *chain_path, const char *key_path, struct certificate *certificate,
                     struct error *error)
{
    *certificate = (struct certificate){0};
    if (text_file_read(chain_path, MOST_FILE_MIB, "a certificate", &certificate->chain, error) != 0)
        return error_set(error, -EINVAL, "--certificate: %s", error->text);
    if (text_file_read(key_path, MOST_FILE_MIB, "a key", &certificate->key, error) != 0)
        return error_set(error, -EINVAL, "--key: %s", error->text);
    const int status = check_pair(certificate);
    return status >= 0 ? 0
                       : error_set(error, -EINVAL,
                                   "cannot use the certificate in %s with the key in %s: %s Give "
                                   "--certificate and --key in PEM, the key with no passphrase",
                                   chain_path, key_path, gnutls_strerror(status));
}

void certificate_release(struct certificate *certificate)
{
    free(certificate->chain);
    free(certificate->key);
    *certificate = (struct certificate){0};
}
