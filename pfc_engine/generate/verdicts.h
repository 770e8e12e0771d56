/* What the two halves of judging a job share. */
#pragma once

#include "pfc_engine/generate/generator_private.h"

/* A stream this far short of its rate is not the one asked for. A smaller shortfall is only said.
 */
#define SHORTFALL_THAT_SPOILS 0.01
#define SHORTFALL_WORTH_SAYING 0.0001
/* On a real host, a short run can end this far behind for one stall. */
#define USUAL_STALL (100 * MICROSECOND)

void judge_pause_stream(const struct generator *generator, const struct live_stream *live,
                        int64_t data_frames, struct result *result);
