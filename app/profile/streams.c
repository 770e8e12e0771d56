#include "app/profile/streams.h"

#include "app/profile/industrial_streams.h"
#include "app/profile/stream_checks.h"
#include "app/profile/stream_load.h"
#include "app/text/quantity.h"

enum {
    LONGEST_HEADERS_BYTES = 102,
    LONGEST_WRAPPING_BYTES = 70,
    MOST_TEMPLATES = 4 * MOST_QUEUE_PAIRS /* one is built for each size of each queue pair */
};

static int check_job(struct profile *profile, struct error *error)
{
    const struct job *job = &profile->job;
    int64_t streams = 0;
    int64_t queue_pairs = 0;
    int64_t templates = 0;
    bool reacts = job->obey_pfc;
    for (size_t i = 0; i < job->stream_count; i++) {
        const struct stream_setup *stream = &job->streams[i];
        streams += stream->copies;
        queue_pairs += stream->copies * stream->queue_pairs;
        templates += stream->copies * stream->queue_pairs * (int64_t)stream->mix.count;
        reacts |= stream->reflect || (stream_is_data(stream) && stream_is_unpaced(stream));
    }
    if (streams > MOST_STREAMS || queue_pairs > MOST_QUEUE_PAIRS) {
        error_set(error, 0,
                  "%ld streams with %ld queue pairs or combinations of fields are too many. Keep "
                  "to %d and %d",
                  (long)streams, (long)queue_pairs, MOST_STREAMS, MOST_QUEUE_PAIRS);
        return profile_blame(profile, &profile->streams[0], NULL, "streams", error);
    }
    if (templates > MOST_TEMPLATES) {
        error_set(error, 0, "their queue pairs times their frame sizes come to %ld. Keep to %d",
                  (long)templates, MOST_TEMPLATES);
        return profile_blame(profile, &profile->streams[0], NULL, "streams", error);
    }
    if (!job->wire_paced || !reacts)
        return 0;
    error_set(error, 0,
              "\"wire\" fills the ring ahead of time, so it can't obey PFC or send at \"max\", or "
              "time a round trip. Use \"cpu\"");
    return profile_blame(profile, &job->wire_paced, NULL, "generate.pacing", error);
}

static int check_all(struct profile *profile, const int64_t *sharing, struct error *error)
{
    struct pattern pattern = {0};
    struct port_load load[MAX_PORTS] = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < profile->stream_count; i++) {
        const struct stream_entry entry = stream_entry_at(profile, i, error);
        if (entry.setup->shares == 0)
            entry.setup->shares = entry.setup->from == NO_PORT ? 1 : sharing[entry.setup->from];
        if (stream_is_data(entry.setup))
            status = stream_check_frames(&entry, &pattern);
        else
            status = stream_is_pauses(entry.setup) ? stream_check_pauses(&entry)
                                                   : stream_check_replay(&entry);
        if (status == 0)
            status = stream_add_to_load(&entry, &pattern, load);
        profile->resolved_streams[i] = *entry.setup;
    }
    return status;
}

int streams_resolve_cyclic(struct profile *profile, struct error *error)
{
    struct pattern pattern = {0};
    struct industrial_layout layout = {0};
    struct port_load load[MAX_PORTS] = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < profile->stream_count; i++) {
        const struct stream_entry entry = stream_entry_at(profile, i, error);
        if (!stream_is_cyclic(entry.setup))
            continue;
        status = stream_check_keys(&entry);
        if (status == 0)
            status = industrial_stream_add(&layout, &entry);
        entry.setup->shares = 1;
        if (status == 0)
            status = stream_check_frames(&entry, &pattern);
        if (status == 0)
            status = stream_add_to_load(&entry, &pattern, load);
        profile->resolved_streams[profile->job.stream_count++] = *entry.setup;
    }
    profile->job.streams = profile->resolved_streams;
    return status;
}

int streams_resolve(struct profile *profile, int64_t count, struct error *error)
{
    int64_t sharing[MAX_PORTS] = {0};
    int status = profile->stream_count == 0 ? profile_add_stream(profile, "traffic", error) : 0;
    for (size_t i = 0; status == 0 && i < profile->stream_count; i++) {
        const struct stream_entry entry = stream_entry_at(profile, i, error);
        if (!stream_is_cyclic(entry.setup))
            status = stream_check_keys(&entry);
        stream_take_defaults(&entry, count);
        if (status == 0 && entry.setup->shares == 0 && entry.setup->from != NO_PORT)
            sharing[entry.setup->from] += entry.setup->copies;
    }
    profile->job.streams = profile->resolved_streams;
    profile->job.stream_count = profile->stream_count;
    if (status == 0)
        status = check_all(profile, sharing, error);
    return status == 0 ? check_job(profile, error) : status;
}

bool streams_are_endless(const struct job *job)
{
    for (size_t i = 0; i < job->stream_count; i++)
        if (job->streams[i].count == UNSET || job->streams[i].from == NO_PORT)
            return true;
    return false;
}

int streams_check_length(struct profile *profile, struct error *error)
{
    struct pattern pattern = {0};
    for (size_t i = 0; i < profile->stream_count; i++) {
        const struct stream_entry entry = stream_entry_at(profile, i, error);
        const struct stream_setup *setup = entry.setup;
        const struct stream_spec spec = stream_setup_spec(setup);
        const int64_t speed = profile->setup.ports[setup->from].speed_bps;
        if (stream_is_ramp(setup) && setup->ramp_time == UNSET) {
            error_set(error, 0, "the run has no set length. Add ramp_time, or --duration");
            return stream_blame(&entry, &setup->ramp_to, "ramp_to");
        }
        if (stream_is_data(setup))
            pattern_build(&pattern, &spec);
        const double rate = stream_last_frames_per_second(setup, &pattern, speed);
        const double seconds = rate > 0 ? (double)setup->count / rate : 0;
        if (seconds <= (double)LONGEST_DURATION / (double)SECOND)
            continue;
        error_set(error, 0, "%ld frames would take over %s. Send fewer, or add --duration",
                  (long)setup->count, quantity_text(QUANTITY_TIME, LONGEST_DURATION).text);
        return setup->capture ? stream_blame(&entry, entry.stream->file, "file")
                              : stream_blame(&entry, &setup->count, "count");
    }
    return 0;
}

int64_t streams_largest_frame(const struct profile *profile)
{
    int64_t largest = 0;
    for (size_t i = 0; i < profile->stream_count; i++) {
        const struct stream_setup *setup = &profile->streams[i].setup;
        for (size_t size = 0; !stream_is_cyclic(setup) && size < setup->mix.count; size++)
            largest = max_i64(largest, setup->mix.sizes[size]);
        if (setup->message_bytes != UNSET)
            largest = max_i64(largest, min_i64(setup->message_bytes, setup->path_mtu) +
                                           LONGEST_HEADERS_BYTES +
                                           (stream_is_wrapped(setup) ? LONGEST_WRAPPING_BYTES : 0));
    }
    return largest;
}
