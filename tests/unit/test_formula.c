#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/formula/headroom.h"
#include "tests/support/check.h"
#include "traffic/random.h"

static const struct headroom_link example = {.speed_bps = 100 * GIGABIT,
                                             .max_frame_bytes = 1522,
                                             .local_delay = MICROSECOND,
                                             .cable_mm = 50000,
                                             .peer_response = 1500 * NANOSECOND,
                                             .lossless_frame_bytes = 1522};

TEST(wire_arithmetic)
{
    assert_int_equal(quanta_time(1, 400 * GIGABIT), 1280);
    assert_int_equal(quanta_time(65535, 100 * GIGABIT), 335539200);
    assert_int_equal(quanta_time(65535, MEGABIT), 33553920 * MICROSECOND);
    assert_int_equal(slot_time(64, 100 * GIGABIT), 6720);
    assert_int_equal(wire_bytes(MICROSECOND + 1, 100 * GIGABIT), 12501);
}

TEST(the_terms_add_up_as_by_hand)
{
    struct headroom_link link = example;
    assert_int_equal(headroom_need(&link).total_bytes, 1542 + 84 + 12500 + 6250 + 18750 + 1542);
    assert_int_equal(headroom_required_frames(&link, 1024), 39);
    assert_int_equal(headroom_required_frames(&link, 64), 485);
    assert_int_equal(headroom_basic_bytes(&link, 1500), 28000);
    link.margin.ppm = 250000;
    assert_int_equal(headroom_need(&link).term_bytes[TERM_MARGIN], 10167);
}

TEST(the_longest_cable_inverts_the_formula)
{
    struct random random = random_seeded(1, 0);
    for (int i = 0; i < 500; i++) {
        struct headroom_link link = example;
        link.speed_bps = (1 + random_below(&random, 160000)) * 10 * MEGABIT;
        link.cable_mm = random_below(&random, 1000000000);
        link.margin.ppm = random_below(&random, 1000000);
        const int64_t size = 64 + random_below(&random, 9000);
        const int64_t frames = headroom_required_frames(&link, size);
        const int64_t longest = headroom_longest_cable_mm(&link, frames, size);
        assert_true(longest >= link.cable_mm);
        link.cable_mm = longest + 1;
        assert_true(headroom_required_frames(&link, size) > frames);
    }
    assert_int_equal(headroom_longest_cable_mm(&example, 10, 1024), -1);
}

TEST(allowances)
{
    assert_int_equal(allowance_for_device(10 * MEGABIT), 51200 * NANOSECOND);
    assert_int_equal(allowance_for_device(5 * GIGABIT), 67 * 102400);
    assert_int_equal(allowance_for_device(100 * GIGABIT), 2017280);
    assert_int_equal(allowance_for_device(800 * GIGABIT), 579200);
    assert_int_equal(allowance_for_peer(800 * GIGABIT), 1158400);
    assert_int_equal(allowance_for_peer(1600 * GIGABIT), 1158400);
}

RUN_TESTS(CASE(wire_arithmetic), CASE(the_terms_add_up_as_by_hand),
          CASE(the_longest_cable_inverts_the_formula), CASE(allowances))
