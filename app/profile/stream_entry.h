/* One entry of a profile's `streams`, while it is completed and checked. */
#pragma once

#include "app/profile/profile.h"

struct stream_entry {
    struct profile *profile;
    struct profile_stream *stream;
    struct stream_setup *setup; /* the stream's */
    struct error *error;
};

static inline struct stream_entry stream_entry_at(struct profile *profile, size_t index,
                                                  struct error *error)
{
    return (struct stream_entry){profile, &profile->streams[index], &profile->streams[index].setup,
                                 error};
}

/* As profile_blame(), and names the stream. */
int stream_blame(const struct stream_entry *entry, const void *field, const char *key);

/* Checks the keys that were given against each other, and settles the ports and header fields. */
int stream_check_keys(const struct stream_entry *entry);
/* `count` is as for streams_resolve(). */
void stream_take_defaults(const struct stream_entry *entry, int64_t count);
