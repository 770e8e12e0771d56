/* A NIC's pause counter that can't be read is a fault of the tester, and never a count of 0. */
#include "tests/support/scenario.h"

#define COUNTERS "model.tester.pauses=counters "
#define OBEYING COUNTERS "model.tester.counts=obeying "

enum {
    MOST_READS_TRIED = 12
};

static const struct {
    const char *test;
    const char *settings;
    enum verdict verdict;
} cases[] = {
    {"pause-not-forwarded", COUNTERS "model.faults=forwards-pauses", VERDICT_FAIL},
    {"pause-not-forwarded", OBEYING "model.faults=forwards-pauses", VERDICT_FAIL},
    {"pause-not-forwarded", COUNTERS "link.flow_control=pause model.faults=forwards-pauses",
     VERDICT_FAIL},
    {"pause-not-forwarded", COUNTERS, VERDICT_PASS},
    {"lossy-priority", COUNTERS "model.faults=lossy-sends-pauses", VERDICT_FAIL},
    {"lossy-priority", COUNTERS, VERDICT_PASS},
    {"priority-map", COUNTERS, VERDICT_PASS},
    {"headroom", COUNTERS, VERDICT_PASS},
    {"headroom", COUNTERS "model.tester.counts=total tests.headroom.frame_sizes=1024,1500",
     VERDICT_PASS},
};

static const struct outcome *play_failing(size_t index, int64_t first, int64_t last)
{
    return scenario_play((struct scenario){.only = cases[index].test,
                                           .settings = cases[index].settings,
                                           .failed_counter_reads = {first, last}});
}

TEST(one_failed_read_changes_no_verdict)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int64_t reads = play_failing(i, 0, 0)->counter_reads;
        assert_true(reads > 0);
        for (int64_t read = reads; read > 0; read -= 1 + reads / MOST_READS_TRIED) {
            const struct result *result = worst_of(play_failing(i, read, read), cases[i].test);
            if (result->verdict != cases[i].verdict)
                fail_msg("%s %s, read %ld: %s", cases[i].test, cases[i].settings, (long)read,
                         result->reason);
        }
    }
}

TEST(a_counter_that_stays_unreadable_gives_no_verdict)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_code(worst_of(play_failing(i, 1, INT64_MAX), cases[i].test), VERDICT_INCONCLUSIVE,
                    "counter-unread");
}

RUN_TESTS(CASE(one_failed_read_changes_no_verdict),
          CASE(a_counter_that_stays_unreadable_gives_no_verdict))
