/* Fuzz targets. Each feeds any bytes to a parser and to all that uses what it parsed, and aborts if
 * a promise is broken. libFuzzer drives them, and test_inputs.c replays what it once found. */
#pragma once

#include "app/render/document.h"

struct fuzz_target {
    const char *name;
    void (*run)(const uint8_t *bytes, size_t length);
};

extern const struct fuzz_target fuzz_targets[];
extern const size_t fuzz_target_count;

void fuzz_audit(const uint8_t *bytes, size_t length);
void fuzz_captures(const uint8_t *bytes, size_t length);
void fuzz_endpoint(const uint8_t *bytes, size_t length);
void fuzz_frames(const uint8_t *bytes, size_t length);
void fuzz_lldp(const uint8_t *bytes, size_t length);
void fuzz_otg(const uint8_t *bytes, size_t length);
void fuzz_profiles(const uint8_t *bytes, size_t length);
void fuzz_quantities(const uint8_t *bytes, size_t length);
void fuzz_results(const uint8_t *bytes, size_t length);

#define REQUIRE(promise) ((promise) ? (void)0 : fuzz_fail(#promise, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *promise, const char *file, int line);

/* A copy on the heap with nothing after it, so that ASan sees any read past its end. */
uint8_t *fuzz_copy(const uint8_t *bytes, size_t length);
/* The path of a file that has these bytes until the next call. It lies alone in a temporary folder,
 * which becomes the current one. */
const char *fuzz_file(const void *bytes, size_t length);
/* Discards what is written to it. */
FILE *fuzz_drain(void);
/* Writes the document in every format. Its JSON must be a result that can be read back. */
void fuzz_render(const struct document *document);
