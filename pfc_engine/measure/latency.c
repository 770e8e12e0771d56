#include "pfc_engine/measure/latency.h"

void latency_merge(struct latency *total, const struct latency *part)
{
    if (part->least_inverted == 0)
        return;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        total->buckets[i] += part->buckets[i];
    total->most_ns = (uint32_t)max_i64(total->most_ns, part->most_ns);
    total->least_inverted = (uint32_t)max_i64(total->least_inverted, part->least_inverted);
}

static struct count_range bucket_range(const struct latency *latency, int64_t bucket)
{
    const int64_t shift = max_i64(0, bucket / LATENCY_STEPS - 1);
    const int64_t first = (bucket - shift * LATENCY_STEPS) << shift;
    return (struct count_range){max_i64(first, (uint32_t)~latency->least_inverted),
                                min_i64(first + (INT64_C(1) << shift) - 1, latency->most_ns)};
}

static struct estimate percentile(const struct latency *latency, int64_t total, int percent)
{
    const int64_t extreme = percent == 0 ? (uint32_t)~latency->least_inverted : latency->most_ns;
    if (percent == 0 || percent == 100)
        return estimate_of_count((struct count_range){extreme, extreme}, 1);
    int64_t bucket = 0;
    for (int64_t rank = divide_up(total * percent, 100); rank > latency->buckets[bucket]; bucket++)
        rank -= latency->buckets[bucket];
    return estimate_of_count(bucket_range(latency, bucket), 1);
}

void latency_describe(const struct latency *latency, struct result *result)
{
    if (latency->least_inverted == 0)
        return;
    struct result_distribution *out = result_distribution(result, "latency_ns");
    const int64_t least = (uint32_t)~latency->least_inverted;
    const int64_t width = (latency->most_ns - least) / DISTRIBUTION_BINS + 1;
    int64_t total = 0;
    out->first_edge = (double)least;
    out->bin_width = (double)width;
    for (int64_t i = 0; i < LATENCY_BUCKETS; i++) {
        const struct count_range range = bucket_range(latency, i);
        if (latency->buckets[i] > 0)
            out->counts[((range.low + range.high) / 2 - least) / width] += latency->buckets[i];
        total += latency->buckets[i];
    }
    for (size_t i = 0; i < DISTRIBUTION_PERCENTILES; i++)
        out->percentiles[i].estimate = percentile(latency, total, out->percentiles[i].percent);
    result_metric(result, "latency_ns", percentile(latency, total, 50));
    result_metric(result, "latency_max_ns", percentile(latency, total, 100));
}
