/* make_capture BYTES FRAME_BYTES QUEUE_PAIRS: a full 100G link that is often paused, to standard
 * output. */
#include <stdlib.h>

#include "scripts/bench/analyze/plant.h"

int main(int count, char **arguments)
{
    if (count != 4)
        return EXIT_FAILURE;
    const struct plant plant = {.speed_bps = 100 * GIGABIT,
                                .most_bytes = strtoll(arguments[1], NULL, 10),
                                .sizes = {strtoll(arguments[2], NULL, 10)},
                                .queue_pairs = (int)strtol(arguments[3], NULL, 10),
                                .pauses = INT32_MAX,
                                .frames_between = 500,
                                .quanta = 2000,
                                .response = 1200 * NANOSECOND};
    plant_write(&plant, stdout);
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
