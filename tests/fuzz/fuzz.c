#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/store/stored_result.h"
#include "app/text/text.h"

#define FILE_NAME "input"

const struct fuzz_target fuzz_targets[] = {
    {"audit", fuzz_audit},       {"captures", fuzz_captures},
    {"endpoint", fuzz_endpoint}, {"frames", fuzz_frames},
    {"lldp", fuzz_lldp},         {"otg", fuzz_otg},
    {"profiles", fuzz_profiles}, {"quantities", fuzz_quantities},
    {"results", fuzz_results},
};
const size_t fuzz_target_count = COUNT_OF(fuzz_targets);

static char folder[] = "/tmp/pfcbench-fuzz-XXXXXX";

void fuzz_fail(const char *promise, const char *file, int line)
{
    fprintf(stderr, "%s:%d: it is not true that %s\n", file, line, promise);
    abort();
}

uint8_t *fuzz_copy(const uint8_t *bytes, size_t length)
{
    uint8_t *copy = malloc(length); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    REQUIRE(copy);
    return memcpy(copy, bytes, length);
}

static void remove_folder(void)
{
    unlink(FILE_NAME);
    rmdir(folder);
}

const char *fuzz_file(const void *bytes, size_t length)
{
    static int file = -1;
    if (file < 0) {
        REQUIRE(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
        file = open(FILE_NAME, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    }
    REQUIRE(pwrite(file, bytes, length, 0) == (ssize_t)length);
    REQUIRE(ftruncate(file, (off_t)length) == 0);
    return FILE_NAME;
}

FILE *fuzz_drain(void)
{
    static FILE *drain;
    if (!drain)
        drain = fopen("/dev/null", "we");
    REQUIRE(drain);
    return drain;
}

static void read_back(const struct document *document)
{
    struct text_buffer buffer;
    struct stored_document stored;
    struct error error;
    REQUIRE(json_write_document(document, text_buffer_open(&buffer)));
    char *text = text_buffer_close(&buffer);
    if (stored_read(fuzz_file(text, strlen(text)), &stored, &error) != 0)
        fuzz_fail(error.text, __FILE__, __LINE__);
    REQUIRE(results_headline(&stored.document.results)->verdict ==
            results_headline(&document->results)->verdict);
    stored_release(&stored);
    free(text);
}

void fuzz_render(const struct document *document)
{
    terminal_write_document(document, fuzz_drain());
    junit_write_document(document, fuzz_drain());
    csv_write_document(document, fuzz_drain());
    html_write_document(document, "digest", fuzz_drain());
    read_back(document);
}
