#include "pfc_engine/formula/credits.h"

#include <stddef.h>

#include "pfc_engine/formula/ratio.h"

#define MM_PER_KM INT64_C(1000000)

/* Data rates in ten-thousandths. At the rate of 2G, one full frame fills a kilometre. */
enum {
    RATE_OF_2G = 21250
};

static const struct {
    int64_t gbps;
    int64_t rate;
} data_rates[] = {{1, 10625},   {2, RATE_OF_2G}, {4, 42500},  {8, 85000},
                  {10, 106250}, {16, 170000},    {32, 280500}};

int64_t credits_overhead(bool qos)
{
    return qos ? 6 + 14 : 6;
}

int64_t credits_for_full_frames(int64_t speed_bps, int64_t distance_mm, bool qos)
{
    return ratio_up(distance_mm, speed_bps, 2 * MM_PER_KM * GIGABIT) + credits_overhead(qos);
}

double credits_longest_km(int64_t speed_bps, int64_t credits, bool qos)
{
    return (double)(2 * (credits - credits_overhead(qos)) * GIGABIT) / (double)speed_bps;
}

struct short_frame_credits credits_for_short_frames(int64_t speed_bps, int64_t distance_mm,
                                                    int64_t payload_bytes)
{
    int64_t rate = 0;
    for (size_t i = 0; i < COUNT_OF(data_rates); i++)
        if (data_rates[i].gbps * GIGABIT == speed_bps)
            rate = data_rates[i].rate;
    const int64_t km = ratio_up(distance_mm, CREDITS_FULL_PAYLOAD_BYTES, payload_bytes * MM_PER_KM);
    return (struct short_frame_credits){km, (double)rate / 1e4, ratio_up(km, rate, RATE_OF_2G)};
}

struct credit_pool credits_share_pool(int64_t pool, int64_t ports, int64_t credits)
{
    const int64_t unreserved = pool - ports * CREDITS_KEPT_BY_EACH_PORT;
    const int64_t extra = credits - CREDITS_KEPT_BY_EACH_PORT;
    return (struct credit_pool){unreserved, extra > 0 ? min_i64(ports, unreserved / extra) : ports};
}
