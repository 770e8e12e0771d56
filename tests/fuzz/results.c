/* The input is a stored result, put to each of its uses. */
#include "app/profile/peer_file.h"
#include "app/render/comparison.h"
#include "app/store/overview.h"
#include "pfc_engine/config/calibration.h"
#include "tests/fuzz/fuzz.h"

static void compare(const struct document *old, const struct document *new)
{
    struct document document = {.name = "comparison", .kind = TESTBED_FORMULA};
    struct comparison comparison = comparison_run(old, new, &document.results);
    document.comparison = &comparison;
    fuzz_render(&document);
    comparison_release(&comparison);
    results_release(&document.results);
}

/* The first half of the results against the second, so that one input has both sides. */
static void compare_halves(const struct document *document)
{
    static struct document halves[2];
    const struct results *all = &document->results;
    halves[0] = halves[1] = *document;
    halves[0].results.count = (all->count + 1) / 2;
    halves[1].results = (struct results){all->items + all->count / 2, halves[0].results.count};
    compare(&halves[0], &halves[1]);
}

static void merge(const char *path)
{
    struct overview overview = {0};
    struct error error;
    if (overview_add(&overview, path, false, &error) == 0) {
        overview_finish(&overview);
        fuzz_render(&overview.document);
    }
    overview_release(&overview);
}

static void use_as_calibration(const struct document *document)
{
    struct calibration calibration = {0};
    struct error difference;
    if (!calibration_read(&document->results, &calibration))
        return;
    REQUIRE(calibration.port_count > 0 && calibration.port_count <= CALIBRATED_PORTS);
    calibration_find(&calibration, &calibration.ports[calibration.port_count - 1], &difference);
}

static void use_as_peer(const char *path, bool response_only)
{
    struct measured measured;
    struct error error;
    if (peer_file_load(path, UNSET, response_only, &measured, &error) == 0)
        REQUIRE(measured.slowest_response.low <= measured.slowest_response.high);
}

/* Each use takes milliseconds, so the input's length chooses one. */
void fuzz_results(const uint8_t *bytes, size_t length)
{
    const char *path = fuzz_file(bytes, length);
    struct stored_document stored;
    struct error error = {0};
    if (stored_read(path, &stored, &error) != 0) {
        REQUIRE(error.text[0] != '\0');
    } else if (length % 4 == 0) {
        use_as_calibration(&stored.document);
        use_as_peer(path, false);
        use_as_peer(path, true);
    } else if (length % 4 == 1) {
        fuzz_render(&stored.document);
    } else if (length % 4 == 2) {
        compare_halves(&stored.document);
    } else {
        merge(path);
    }
    stored_release(&stored);
}
