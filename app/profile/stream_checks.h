/* Whether a completed stream can be sent, by its kind. */
#pragma once

#include "app/profile/stream_entry.h"

/* Of a data stream. Also builds its pattern. */
int stream_check_frames(const struct stream_entry *entry, struct pattern *pattern);
/* Also reads the capture, and takes the stream's count from it. */
int stream_check_replay(const struct stream_entry *entry);
int stream_check_pauses(const struct stream_entry *entry);
