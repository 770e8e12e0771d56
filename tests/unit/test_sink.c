#include "tests/support/check.h"
#include "traffic/frame/template.h"
#include "traffic/sink.h"

TEST(loss_is_counted_across_the_wrap_of_the_sequence_number)
{
    const uint32_t first = SEQUENCE_MASK - 100;
    struct sink sink = sink_starting_at(first);
    for (uint32_t i = 0; i < 1000; i++)
        if (i < 200 || i >= 300)
            assert_int_equal(sink_accept(&sink, (first + i) & SEQUENCE_MASK, 1000), i);
    assert_int_equal(sink.received, 900);
    assert_int_equal(sink.unbroken, 200);
}

TEST(a_duplicate_cannot_hide_a_loss)
{
    const uint32_t order[] = {0, 2, 1, 2, 4, 1};
    struct sink sink = sink_starting_at(0);
    for (size_t i = 0; i < sizeof(order) / sizeof(order[0]); i++)
        sink_accept(&sink, order[i], 5);
    assert_int_equal(sink.received, 4);
    assert_int_equal(sink.unbroken, 3);
    assert_int_equal(sink.reordered, 1);
    assert_int_equal(sink.duplicates, 2);
}

TEST(frames_that_were_never_sent_are_strays)
{
    struct sink sink = sink_starting_at(50);
    assert_int_equal(sink_accept(&sink, 49, 10), -1);
    assert_int_equal(sink_accept(&sink, 60, 10), -1);
    assert_int_equal(sink.strays, 2);
    assert_int_equal(sink.received, 0);
}

RUN_TESTS(CASE(loss_is_counted_across_the_wrap_of_the_sequence_number),
          CASE(a_duplicate_cannot_hide_a_loss), CASE(frames_that_were_never_sent_are_strays))
