/* How the senders of a sustained incast shared the receiving links. */
#pragma once

#include "pfc_engine/procedure/congestion/incast_load.h"

/* Adds each sender's share, the throughput, Jain's index and the slowest sender's part. */
void incast_describe_shares(const struct incast *incast, struct result *result);
/* For an incast that lost nothing and brought pauses. Each sender that was paused must have got
 * so much of an equal share. */
void incast_judge_shares(const struct incast *incast, int64_t min_share_ppm, struct result *result);
