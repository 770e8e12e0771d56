#include "traffic/port/dpdk/timestamps.h"

#include <math.h>

#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>

/* Long enough that two clock reads a few microseconds wide give the rate within 100 ppm. */
#define RATE_FIT_TIME (100 * MILLISECOND)
/* A counter this near to one tick a nanosecond is that, and its crystal is better than our fit. */
#define NANOSECOND_TOLERANCE 3e-4
enum {
    READS_PER_FIX = 16
};

static uint64_t nanoseconds_of(const struct timespec *time)
{
    return (uint64_t)time->tv_sec * 1000000000U + (uint64_t)time->tv_nsec;
}

static bool read_ticks(const struct timestamps *timestamps, uint64_t *ticks)
{
    if (timestamps->source == TIMESTAMPS_DEVICE_TICKS)
        return rte_eth_read_clock(timestamps->port_id, ticks) == 0;
    /* The rte_eth_read_clock() of ice and igc is missing, or returns the host's clock. */
    struct timespec time;
    if (timestamps->source == TIMESTAMPS_NONE ||
        rte_eth_timesync_read_time(timestamps->port_id, &time) != 0)
        return false;
    *ticks = nanoseconds_of(&time);
    return true;
}

/* Right across a wrap of the counter. */
static int64_t ticks_between(uint64_t earlier, uint64_t later)
{
    return (int64_t)(later - earlier);
}

/* False for a value too far from this run to be one of its timestamps. */
static bool to_picos(const struct timestamps *timestamps, uint64_t ticks, picos *time)
{
    const double since =
        (double)ticks_between(timestamps->origin_ticks, ticks) * timestamps->picos_per_tick;
    if (fabs(since) >= (double)NEVER)
        return false;
    *time = (picos)since;
    return true;
}

/* Reads both clocks together, keeping the attempt that the host disturbed least. */
static bool take_fix(const struct timestamps *timestamps, struct clock *host, uint64_t *ticks,
                     picos *time)
{
    picos narrowest = NEVER;
    for (int i = 0; i < READS_PER_FIX; i++) {
        uint64_t reading = 0;
        struct span during = {.low = clock_now(host)};
        if (!read_ticks(timestamps, &reading))
            return false;
        during.high = clock_now(host);
        if (span_width(during) < narrowest) {
            narrowest = span_width(during);
            *ticks = reading;
            *time = span_middle(during);
        }
    }
    return true;
}

/* ethdev gives no frequency, so it is fitted against the host's clock. */
static bool fit_rate(struct timestamps *timestamps, struct clock *host)
{
    picos first = 0;
    picos last = 0;
    uint64_t last_ticks = 0;
    if (!take_fix(timestamps, host, &timestamps->origin_ticks, &first))
        return false;
    while (clock_now(host) < first + RATE_FIT_TIME)
        clock_wait_until(host, first + RATE_FIT_TIME);
    if (!take_fix(timestamps, host, &last_ticks, &last) ||
        ticks_between(timestamps->origin_ticks, last_ticks) <= 0)
        return false;
    timestamps->picos_per_tick =
        (double)(last - first) / (double)(last_ticks - timestamps->origin_ticks);
    if (fabs(timestamps->picos_per_tick / NANOSECOND - 1) < NANOSECOND_TOLERANCE)
        timestamps->picos_per_tick = NANOSECOND;
    return true;
}

/* Nothing ever disables timesync. ice_timesync_disable() stops the card's main timer and leaves the
 * PHY's running, and before DPDK 24.11 no later call puts the two back in step. */
void timestamps_enable(struct timestamps *timestamps)
{
    if (timestamps->source == TIMESTAMPS_NONE)
        return;
    if ((timestamps->source != TIMESTAMPS_DEVICE_TICKS &&
         rte_eth_timesync_enable(timestamps->port_id) != 0) ||
        rte_mbuf_dyn_rx_timestamp_register(&timestamps->field_offset, &timestamps->flag) != 0)
        timestamps->source = TIMESTAMPS_NONE;
}

bool timestamps_share_clock(struct timestamps *timestamps, const struct timestamps *fitted)
{
    if (timestamps->source != fitted->source)
        return false;
    for (int i = 0; i < READS_PER_FIX; i++) {
        uint64_t before = 0;
        uint64_t own = 0;
        uint64_t after = 0;
        if (!read_ticks(fitted, &before) || !read_ticks(timestamps, &own) ||
            !read_ticks(fitted, &after) || ticks_between(before, own) < 0 ||
            ticks_between(own, after) < 0)
            return false;
    }
    timestamps->origin_ticks = fitted->origin_ticks;
    timestamps->picos_per_tick = fitted->picos_per_tick;
    return true;
}

void timestamps_fit_clock(struct timestamps *timestamps, struct clock *host)
{
    if (timestamps->source != TIMESTAMPS_NONE && !fit_rate(timestamps, host))
        timestamps->source = TIMESTAMPS_NONE;
}

bool timestamps_read_clock(const struct timestamps *timestamps, picos *time)
{
    uint64_t ticks = 0;
    return read_ticks(timestamps, &ticks) && to_picos(timestamps, ticks, time);
}

/* Of the four words there, the last two are the nanoseconds and the seconds of the first timer. */
static uint64_t ticks_in_headroom(const struct rte_mbuf *buffer)
{
    uint32_t words[2];
    memcpy(words, rte_pktmbuf_mtod(buffer, const uint8_t *) - sizeof(words), sizeof(words));
    return nanoseconds_of(
        &(struct timespec){rte_le_to_cpu_32(words[1]), rte_le_to_cpu_32(words[0])});
}

bool timestamps_of_received(const struct timestamps *timestamps, const struct rte_mbuf *buffer,
                            picos *timestamp)
{
    if ((buffer->ol_flags & timestamps->flag) == 0)
        return timestamps->source == TIMESTAMPS_IN_HEADROOM &&
               to_picos(timestamps, ticks_in_headroom(buffer), timestamp);
    uint64_t ticks;
    memcpy(&ticks, (const uint8_t *)buffer + timestamps->field_offset, sizeof(ticks));
    return to_picos(timestamps, ticks, timestamp);
}

void timestamps_ask(struct timestamps *timestamps, struct rte_mbuf *buffer)
{
    timestamps->awaiting_tx = timestamps->source == TIMESTAMPS_TIMESYNC &&
                              timestamps_read_clock(timestamps, &timestamps->asked_at);
    if (timestamps->awaiting_tx)
        buffer->ol_flags |= RTE_MBUF_F_TX_IEEE1588_TMST;
}

/* An E810 returns its latch whether or not it is fresh, in any DPDK, so a timestamp counts only if
 * it lies between the request and now. */
bool timestamps_of_sent(struct timestamps *timestamps, picos *timestamp)
{
    struct timespec latch;
    picos now = 0;
    if (!timestamps->awaiting_tx ||
        rte_eth_timesync_read_tx_timestamp(timestamps->port_id, &latch) != 0 ||
        !to_picos(timestamps, nanoseconds_of(&latch), timestamp) ||
        !timestamps_read_clock(timestamps, &now) || *timestamp < timestamps->asked_at ||
        *timestamp > now)
        return false;
    timestamps->awaiting_tx = false;
    return true;
}

bool timestamps_enable_launch(struct timestamps *timestamps)
{
    return rte_mbuf_dyn_tx_timestamp_register(&timestamps->field_offset,
                                              &timestamps->launch_flag) == 0;
}

void timestamps_launch(const struct timestamps *timestamps, struct rte_mbuf *buffer, picos time)
{
    const uint64_t ticks =
        timestamps->origin_ticks + (uint64_t)llround((double)time / timestamps->picos_per_tick);
    memcpy((uint8_t *)buffer + timestamps->field_offset, &ticks, sizeof(ticks));
    buffer->ol_flags |= timestamps->launch_flag;
}
