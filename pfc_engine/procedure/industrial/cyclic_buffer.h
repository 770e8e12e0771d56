/* The result that `cyclic` and `buffer-depth` give together: the queue depth that the cyclic
 * traffic needs under load, against the depth that was found. */
#pragma once

#include "pfc_engine/result/result.h"

#define CYCLIC_DEVICE_RESULT "cyclic"
#define BUFFER_DEPTH_RESULT "buffer-depth"
/* `cyclic` adds this after its IO devices' results, if it ran under load. */
#define CYCLIC_LOAD_RESULT "cyclic-load"
#define CYCLIC_BUFFER_RESULT "cyclic-buffer"

/* After either test. Adds the result if both of its halves are now there. */
void cyclic_buffer_add(struct results *results);
