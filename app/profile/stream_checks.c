#include "app/profile/stream_checks.h"

#include <math.h>

#include "pfc_engine/generate/capture.h"

/* A receiver knows a stream by its queue pair, or else by a signature in its payload. */
static int check_signature(const struct stream_entry *entry, const struct stream_spec *spec,
                           const struct pattern *pattern)
{
    const struct stream_setup *setup = entry->setup;
    bool fits = true;
    for (size_t i = 0; i < pattern->shape_count; i++)
        fits &= pattern->shapes[i].payload_bytes >= SIGNED_PAYLOAD_BYTES;
    if (fits || setup->to == NO_PORT || !field_is_given(&setup->fields, FIELD_QUEUE_PAIR))
        return 0;
    if (setup->kind == KIND_ACK || setup->kind == KIND_CNP)
        error_set(entry->error, 0, "Remove this key");
    else if (setup->message_bytes != UNSET)
        error_set(entry->error, 0, "Make the message's last frame longer");
    else
        error_set(entry->error, 0, "Use a frame_size of %ld or more",
                  (long)stream_least_checked_bytes(spec));
    error_set(entry->error, 0,
              "a frame to a given queue pair needs %d B of payload to be counted. %s, or set "
              "to = \"none\" to send it unchecked",
              SIGNED_PAYLOAD_BYTES, entry->error->text);
    return stream_blame(entry, &setup->fields.of[FIELD_QUEUE_PAIR], "queue_pair");
}

int stream_check_frames(const struct stream_entry *entry, struct pattern *pattern)
{
    const struct stream_setup *setup = entry->setup;
    const struct setup *testbed = &entry->profile->setup;
    const struct stream_spec spec = stream_setup_spec(setup);
    const bool uses_mix =
        setup->message_bytes == UNSET && setup->kind != KIND_ACK && setup->kind != KIND_CNP;
    for (size_t i = 0; uses_mix && i < setup->mix.count; i++) {
        if (setup->mix.sizes[i] >= stream_least_frame_bytes(&spec))
            continue;
        error_set(entry->error, 0, "%ld B has no room for these headers. Use %ld or more",
                  (long)setup->mix.sizes[i],
                  (long)(setup->to == NO_PORT ? stream_least_frame_bytes(&spec)
                                              : stream_least_checked_bytes(&spec)));
        return stream_blame(entry, &setup->mix, "frame_size");
    }
    pattern_build(pattern, &spec);
    if (pattern->largest_frame_bytes > testbed->mtu + TAGGED_OVERHEAD_BYTES) {
        error_set(entry->error, 0,
                  "frames of %ld B are over the link's largest, %ld. Raise link.mtu",
                  (long)pattern->largest_frame_bytes, (long)testbed->mtu + TAGGED_OVERHEAD_BYTES);
        return uses_mix ? stream_blame(entry, &setup->mix, "frame_size")
                        : stream_blame(entry, &setup->path_mtu, "path_mtu");
    }
    return check_signature(entry, &spec, pattern);
}

int stream_check_replay(const struct stream_entry *entry)
{
    struct stream_setup *setup = entry->setup;
    const struct profile *profile = entry->profile;
    const char *file = entry->stream->file;
    int64_t replays = 0;
    bool between_testers = false;
    for (size_t i = 0; i < profile->stream_count; i++) {
        const struct stream_setup *other = &profile->streams[i].setup;
        replays += other->kind == KIND_REPLAY;
        between_testers |=
            stream_is_data(other) && (other->from == NO_PORT || other->to == NO_PORT);
    }
    if (replays > MOST_REPLAYS) {
        error_set(entry->error, 0,
                  "%ld replays are too many. Keep to %d, or join captures with `mergecap`",
                  (long)replays, MOST_REPLAYS);
        return stream_blame(entry, &setup->kind, "type");
    }
    if (file[0] == '\0') {
        error_set(entry->error, 0, "a replay needs a capture. Add its `file`");
        return stream_blame(entry, &setup->kind, "type");
    }
    if (profile->job.wire_paced) {
        error_set(entry->error, 0, "\"wire\" can't pace a replay. Use \"cpu\"");
        return stream_blame(entry, &profile->job.wire_paced, "generate.pacing");
    }
    if (setup->sends_pauses && profile->setup.watchdog != UNSET) {
        error_set(entry->error, 0,
                  "a capture's pauses would risk the device's watchdog. Skip them, or remove "
                  "device.watchdog");
        return stream_blame(entry, &setup->sends_pauses, "pauses");
    }
    if (capture_survey(file, setup, &profile->setup, &setup->capture, entry->error) != 0) {
        error_set(entry->error, 0, "%s %s", file, entry->error->text);
        return stream_blame(entry, file, "file");
    }
    /* The other tester would not know which numbers the capture has taken. */
    if (between_testers && setup->capture->queue_pairs > FIRST_SCHEDULED_QUEUE_PAIR) {
        error_set(entry->error, 0,
                  "%s has frames that pfcbench numbered, which another tester would count as a "
                  "stream's. Replay it in a run without streams from or to \"none\"",
                  file);
        return stream_blame(entry, file, "file");
    }
    const int64_t frames = setup->capture->frames;
    if (setup->loops > 0)
        setup->count = min_i64(min_i64(setup->loops, MOST_STREAM_FRAMES / frames) * frames,
                               setup->count == UNSET ? INT64_MAX : setup->count);
    return 0;
}

/* For how long it keeps its peer paused without a break. */
static double longest_pause_seconds(const struct stream_entry *entry)
{
    const struct stream_setup *setup = entry->setup;
    const int64_t speed = entry->profile->setup.ports[setup->from].speed_bps;
    const double one = (double)quanta_time(setup->quanta, speed) / (double)SECOND;
    const double rate = stream_frames_per_second(setup, NULL, speed);
    if (setup->storm != UNSET)
        return (double)setup->storm / (double)SECOND;
    if (one == 0 || (rate > 0 && (double)setup->burst / rate > one))
        return one;
    return setup->count == UNSET ? INFINITY : one + (rate > 0 ? (double)setup->count / rate : 0);
}

/* NULL if no other stream would disturb this storm. */
static const struct stream_setup *find_clashing_pauses(const struct stream_entry *entry)
{
    const struct stream_setup *storm = entry->setup;
    for (size_t i = 0; i < entry->profile->stream_count; i++) {
        const struct stream_setup *other = &entry->profile->streams[i].setup;
        const bool overlaps =
            (stream_paused_priorities(other) & stream_paused_priorities(storm)) != 0 &&
            other->start < storm->start + storm->storm;
        if (other != storm && other->from == storm->from && (other->storm != UNSET || overlaps))
            return other;
    }
    return NULL;
}

int stream_check_pauses(const struct stream_entry *entry)
{
    const struct stream_setup *setup = entry->setup;
    const picos watchdog = entry->profile->setup.watchdog;
    const bool is_storm = setup->storm != UNSET;
    const struct stream_setup *clashing = is_storm ? find_clashing_pauses(entry) : NULL;
    if (clashing)
        error_set(entry->error, 0,
                  "stream %s would disturb it. A port can have one storm, and no other pauses for "
                  "its priorities until it ends",
                  clashing->name);
    else if (is_storm && setup->quanta == 0)
        error_set(entry->error, 0,
                  "a pause of 0 quanta can't be held. For a flood of XONs, give a rate");
    else if (watchdog != UNSET &&
             longest_pause_seconds(entry) >= (double)watchdog / 2 / (double)SECOND)
        error_set(entry->error, 0,
                  "it would risk the device's watchdog. Keep the unbroken pause under %s, or "
                  "remove device.watchdog",
                  time_text(watchdog / 2).text);
    else
        return 0;
    return is_storm ? stream_blame(entry, &setup->storm, "storm")
                    : stream_blame(entry, &setup->count, "count");
}
