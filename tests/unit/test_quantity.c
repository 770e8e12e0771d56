#include "app/profile/quantity.h"
#include "tests/support/check.h"
#include "traffic/units.h"

TEST(quantities_as_people_type_them)
{
    static const struct {
        enum quantity quantity;
        const char *text;
        int64_t value;
    } cases[] = {
        {QUANTITY_SPEED, "100G", 100 * GIGABIT},
        {QUANTITY_SPEED, "100 Gbps", 100 * GIGABIT},
        {QUANTITY_SPEED, "2.5GbE", 2500 * MEGABIT},
        {QUANTITY_SPEED, "10 mb/s", 10 * MEGABIT},
        {QUANTITY_TIME, "1.5us", 1500000},
        {QUANTITY_TIME, " 1.5 \u00b5s ", 1500000},
        {QUANTITY_TIME, ".5MS", 500 * MICROSECOND},
        {QUANTITY_TIME, "0", 0},
        {QUANTITY_SIZE, "96KiB", 98304},
        {QUANTITY_SIZE, "22.4kB", 22400},
        {QUANTITY_SIZE, "208", 208},
        {QUANTITY_LENGTH, "0.05 km", 50000},
        {QUANTITY_SHARE, "12.5%", 125000},
        {QUANTITY_COUNT, "-7", -7},
        {QUANTITY_FACTOR, "1.5", 1500000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        int64_t value = 0;
        int64_t again = 0;
        const enum quantity quantity = cases[i].quantity;
        if (quantity_parse(quantity, cases[i].text, &value, &error) != 0 ||
            quantity_parse(quantity, quantity_text(quantity, value).text, &again, &error) != 0)
            fail_msg("%s", error.text);
        assert_int_equal(value, cases[i].value);
        assert_int_equal(again, value);
    }
}

TEST(what_is_ambiguous_or_impossible_is_refused_with_an_example)
{
    static const struct {
        enum quantity quantity;
        const char *text;
        const char *fault;
    } cases[] = {
        {QUANTITY_SPEED, "100", "no unit"},    {QUANTITY_SPEED, "100GB/s", "ambiguous"},
        {QUANTITY_SIZE, "1,500", "comma"},     {QUANTITY_SIZE, "96K", "ambiguous"},
        {QUANTITY_SIZE, "2Mb", "ambiguous"},   {QUANTITY_SIZE, "1.5", "whole number"},
        {QUANTITY_TIME, "", "not a number"},   {QUANTITY_TIME, "99999999h", "too large"},
        {QUANTITY_TIME, "1.2.3us", "unknown"}, {QUANTITY_COUNT, "99999999999999999999", "digits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        int64_t value = 0;
        assert_int_not_equal(quantity_parse(cases[i].quantity, cases[i].text, &value, &error), 0);
        assert_contains(error.text, cases[i].fault);
        assert_contains(error.text, "such as");
    }
}

RUN_TESTS(CASE(quantities_as_people_type_them),
          CASE(what_is_ambiguous_or_impossible_is_refused_with_an_example))
