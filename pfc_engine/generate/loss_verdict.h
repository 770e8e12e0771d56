/* Judges a stream that lost more than it may: is that the DUT's doing, or could it be ours? */
#pragma once

#include "pfc_engine/generate/port_load.h"
#include "pfc_engine/generate/stream_counters.h"

enum pause_handling {
    PAUSES_OBEYED, /* by the NIC; also if none came */
    PAUSES_OBEYED_IN_SOFTWARE,
    PAUSES_IGNORED,
    PAUSES_UNSEEN,   /* some may have come that nothing obeyed */
    PAUSES_UNCOUNTED /* the same, because a read of the NIC's counter failed */
};

/* What a finished job shows of the tester, for each port. */
struct loss_context {
    enum pause_handling pauses[MAX_PORTS];
    struct port_loads loads;
    struct trusted_rate trusted[MAX_PORTS];
};

/* `calibration` may be NULL. */
void loss_context_read(const struct generator *generator, const struct calibration *calibration,
                       struct loss_context *context);
void judge_loss(const struct generator *generator, const struct loss_context *context,
                const struct stream_setup *stream, const struct stream_counters *counters,
                struct result *result);
