/* Hardware stamps, against a fake of ethdev's clock calls. The linker sends the calls here. */
#include "tests/support/check.h"
#include "traffic/dpdk/stamps.h"

#define WALL_CLOCK_NS UINT64_C(1800000000000000000)
#define STAMP_FLAG (UINT64_C(1) << 30)
#define TICK_PICOS 6400

static picos now;
static uint64_t latch_ns;
static bool clock_runs;

static picos read_host(struct clock *clock __attribute__((unused)))
{
    return now += 10 * NANOSECOND;
}

static picos skip_ahead(struct clock *clock __attribute__((unused)), picos deadline)
{
    now = deadline;
    return 0;
}

static uint64_t nic_ns(void)
{
    return WALL_CLOCK_NS + (clock_runs ? (uint64_t)(now / NANOSECOND) : 0);
}

static int give_time(uint64_t nanoseconds, struct timespec *time)
{
    *time = (struct timespec){(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
    return 0;
}

int fake_enable(uint16_t port) __asm__("__wrap_rte_eth_timesync_enable");
int fake_read_time(uint16_t port,
                   struct timespec *time) __asm__("__wrap_rte_eth_timesync_read_time");
int fake_read_latch(uint16_t port,
                    struct timespec *time) __asm__("__wrap_rte_eth_timesync_read_tx_timestamp");
int fake_read_clock(uint16_t port, uint64_t *ticks) __asm__("__wrap_rte_eth_read_clock");
int fake_register(int *offset, uint64_t *flag) __asm__("__wrap_rte_mbuf_dyn_rx_timestamp_register");

int fake_enable(uint16_t port)
{
    return port;
}

int fake_read_time(uint16_t port, struct timespec *time)
{
    return port + give_time(nic_ns(), time);
}

/* Succeeds whether or not the latch is fresh. */
int fake_read_latch(uint16_t port, struct timespec *time)
{
    return port + give_time(latch_ns, time);
}

int fake_read_clock(uint16_t port, uint64_t *ticks)
{
    *ticks = (uint64_t)(now / TICK_PICOS);
    return port;
}

int fake_register(int *offset, uint64_t *flag)
{
    *offset = offsetof(struct rte_mbuf, dynfield1);
    *flag = STAMP_FLAG;
    return 0;
}

static struct stamps start(enum stamp_source source, bool runs)
{
    struct clock host = {read_host, skip_ahead};
    struct stamps stamps;
    clock_runs = runs;
    stamps_start(&stamps, 0, source, &host);
    return stamps;
}

TEST(a_stale_transmit_stamp_is_refused)
{
    struct stamps stamps = start(STAMPS_TIMESYNC, true);
    struct rte_mbuf buffer = {.ol_flags = 0};
    picos asked = 0;
    picos stamp = 0;
    latch_ns = nic_ns() - 5000;
    assert_true(stamps_read_clock(&stamps, &asked));
    stamps_ask(&stamps, &buffer);
    assert_true(buffer.ol_flags & RTE_MBUF_F_TX_IEEE1588_TMST);
    assert_false(stamps_of_sent(&stamps, &stamp));

    now += 700 * NANOSECOND;
    latch_ns = nic_ns();
    assert_true(stamps_of_sent(&stamps, &stamp));
    assert_between(stamp - asked, 699 * NANOSECOND, 701 * NANOSECOND);
    assert_false(stamps_of_sent(&stamps, &stamp));
}

TEST(raw_ticks_get_their_rate_from_the_host)
{
    const struct stamps stamps = start(STAMPS_DEVICE_TICKS, true);
    const uint64_t ticks = (uint64_t)(now / TICK_PICOS) + 1000;
    struct rte_mbuf buffer = {.ol_flags = 0};
    picos before = 0;
    picos stamp = 0;
    memcpy(buffer.dynfield1, &ticks, sizeof(ticks));
    assert_false(stamps_of_received(&stamps, &buffer, &stamp));
    buffer.ol_flags = STAMP_FLAG;
    assert_true(stamps_of_received(&stamps, &buffer, &stamp) &&
                stamps_read_clock(&stamps, &before));
    assert_between(stamp - before, 6399 * NANOSECOND, 6401 * NANOSECOND);
}

TEST(a_clock_that_does_not_run_gives_no_stamps)
{
    assert_int_equal(start(STAMPS_TIMESYNC, false).source, STAMPS_NONE);
}

RUN_TESTS(CASE(a_stale_transmit_stamp_is_refused), CASE(raw_ticks_get_their_rate_from_the_host),
          CASE(a_clock_that_does_not_run_gives_no_stamps))
