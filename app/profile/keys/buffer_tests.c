/* The parameters of pause-response, headroom and lossless. */
#include "app/profile/keys/rows.h"

/* clang-format off */
static const struct key rows[] = {
    {"frame_sizes",
     IN_TEST(frame_sizes, &pause_response_procedure, &headroom_procedure, &lossless_procedure),
     .type = KEY_LIST, FRAME_SIZE, .unless_set = "the test's own choice",
     .help = "One result for each of these sizes. headroom adds the size that it finds worst."},
    {"trials", IN_TEST(trials, &pause_response_procedure), COUNT(1, 100000000),
     .unless_set = "1000, or 200 below 1G", .help = "Pauses to time."},
    {"max_response", IN_TEST(max_response, &pause_response_procedure), TIME(0, 10 * SECOND),
     .unless_set = "the per-speed allowance", .help = "The limit on the slowest response."},
    {"repeats", IN_TEST(repeats, &headroom_procedure, &lossless_procedure), COUNT(1, 1000),
     .preset = "3", .help = "How often each burst is sent, and each point found: at least 3 times, and 30 if "
             "they differ."},
    {"max_buffer", IN_TEST(max_buffer_bytes, &headroom_procedure, &lossless_procedure),
     BUFFER_SIZE(KIB), .preset = "128MiB", .help = "The most to send in search of the drop point."},
    {0},
};
/* clang-format on */

const struct key_table buffer_test_keys = {rows, NULL};
