/* Applying a limit to bounds. */
#include <math.h>

#include "pfc_engine/result/check.h"
#include "tests/support/check.h"

static struct result result;

static enum verdict check_more(enum check_unit unit, double low, double high, struct limit limit)
{
    return result_check(&result, &(struct check){.subject = "It",
                                                 .bounds = {low, low, high},
                                                 .unit = unit,
                                                 .limit = limit,
                                                 .key = "key",
                                                 .code = "wrong",
                                                 .remedy = "Mend it.",
                                                 .to_settle = "Repeat it."});
}

static enum verdict check_one(enum check_unit unit, double low, double high, struct limit limit)
{
    result = (struct result){.verdict = VERDICT_INCONCLUSIVE};
    return check_more(unit, low, high, limit);
}

TEST(the_verdict_rests_on_all_of_the_bounds)
{
    const struct {
        double low;
        double high;
        struct limit limit;
        enum verdict verdict;
        const char *code;
    } rows[] = {
        {1, 5, AT_MOST(5), VERDICT_PASS, "within-limit"},
        {5, 6, AT_MOST(5), VERDICT_INCONCLUSIVE, "too-close"},
        {6, 7, AT_MOST(5), VERDICT_FAIL, "wrong"},
        {5, INFINITY, AT_LEAST(5), VERDICT_PASS, "within-limit"},
        {4, 5, AT_LEAST(5), VERDICT_INCONCLUSIVE, "too-close"},
        {3, 4, AT_LEAST(5), VERDICT_FAIL, "wrong"},
        {-2, 2, WITHIN(-2, 2), VERDICT_PASS, "within-limit"},
        {-3, 3, WITHIN(-2, 2), VERDICT_INCONCLUSIVE, "too-close"},
        {-4, -3, WITHIN(-2, 2), VERDICT_FAIL, "wrong"},
        {NAN, NAN, AT_MOST(5), VERDICT_INCONCLUSIVE, "too-close"},
        {6, 7, AT_MOST(UNSET), VERDICT_PASS, "no-limit"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_int_equal(check_one(CHECK_NUMBER, rows[i].low, rows[i].high, rows[i].limit),
                         rows[i].verdict);
        assert_int_equal(result.verdict, rows[i].verdict);
        assert_string_equal(result.code, rows[i].code);
    }
}

TEST(the_reason_has_subject_number_limit_and_remedy)
{
    check_one(CHECK_BYTES, 2000, 2000, AT_LEAST(4096));
    assert_string_equal(result.reason, "It is 2000 B, and must be at least 4096 B (key). Mend it.");
    check_one(CHECK_PERCENT, 0.29, 10.0001, WITHIN(0, 10));
    assert_string_equal(
        result.reason,
        "It is 0.29% to 10.001%, and must be 0% to 10% (key). Too close to call. Repeat it.");
    check_one(CHECK_TIME, 2 * MICROSECOND, (double)NEVER, AT_MOST(MICROSECOND));
    assert_string_equal(result.reason,
                        "It is at least 2 us, and must be at most 1 us (key). Mend it.");
}

TEST(the_heaviest_finding_stands)
{
    check_one(CHECK_NUMBER, 1, 2, AT_MOST(UNSET));
    result_explain_pass(&result, "Seen.");
    assert_true(result_is_measured(&result));
    assert_string_equal(result.reason, "Seen.");
    check_more(CHECK_NUMBER, 1, 2, AT_MOST(2));
    check_more(CHECK_NUMBER, 1, 2, AT_MOST(UNSET));
    assert_string_equal(result.code, "within-limit");
    assert_false(result_is_measured(&result));
    check_more(CHECK_NUMBER, 3, 3, AT_MOST(2));
    assert_int_equal(check_more(CHECK_NUMBER, 1, 2, AT_MOST(2)), VERDICT_PASS);
    result_conclude_if_heavier(&result, VERDICT_FAIL, "later", "Later.");
    result_explain_pass(&result, "Good.");
    assert_int_equal(result.verdict, VERDICT_FAIL);
    assert_string_equal(result.code, "wrong");
    assert_string_equal(result.reason, "It is 3, and must be at most 2 (key). Mend it.");
}

TEST(a_result_keeps_every_note)
{
    struct results results = {0};
    struct result *noted = results_add(&results, "noted");
    for (int i = 0; i < 20; i++)
        result_note(noted, "Note %d.", i);
    assert_int_equal(noted->note_count, 20);
    assert_string_equal(noted->notes[0], "Note 0.");
    assert_string_equal(noted->notes[19], "Note 19.");
    results_release(&results);
}

RUN_TESTS(CASE(a_result_keeps_every_note), CASE(the_verdict_rests_on_all_of_the_bounds),
          CASE(the_reason_has_subject_number_limit_and_remedy), CASE(the_heaviest_finding_stands))
