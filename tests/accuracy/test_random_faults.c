/* The conformance, congestion and industrial tests, on seeded devices with and without faults,
 * through seeded testers with and without faults. A verdict may be inconclusive, and never wrong.
 *
 * SWEEP_FIRST and SWEEP_RUNS choose the seeds, and SWEEP_ONLY keeps one test's. SWEEP_SHOW=1 prints
 * every run. */
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "tests/accuracy/truth/draw.h"

enum {
    USUAL_RUNS = 110,
    MOST_SUBJECTS = 32,
    /* Of CPU time. A run that takes longer has hung. */
    LONGEST_RUN_S = 120
};

struct score {
    long runs;
    long verdicts[VERDICT_FAIL + 1];
    long wrong;
    long figures;
    long held;
};

static char in_hand[4096];

static void report_hang(int number)
{
    (void)number;
    _exit(write(STDERR_FILENO, in_hand, strlen(in_hand)) < 0 ? 2 : 1);
}

static size_t list_subjects(const struct subject **subjects)
{
    const struct subject *const groups[] = {conformance_subjects, congestion_subjects,
                                            industrial_subjects};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct subject *subject = groups[i]; subject->test; subject++)
            subjects[count++] = subject;
    return count;
}

static void check_truths(const struct testbed_case *testbed, const struct result *result,
                         struct score *score)
{
    for (const struct truth *truth = testbed->truths;
         truth < testbed->truths + testbed->truth_count; truth++) {
        const struct estimate *estimate = result_find_metric(result, truth->metric);
        if (!estimate)
            continue;
        score->figures++;
        if (estimate->low <= truth->high && estimate->high >= truth->low)
            score->held++;
        else
            printf("# missed: %s is %g to %g, and the truth is %g: %s", truth->metric,
                   estimate->low, estimate->high, truth->low, in_hand);
    }
}

static void play_seed(const struct subject *subject, uint64_t seed, struct score *score)
{
    struct testbed_case testbed = {
        .test = subject->test, .random = random_seeded(seed, 2), .fault = "", .may_pass = true};
    subject->draw(&testbed);
    if (testbed.faults[0] != '\0')
        case_set(&testbed, "model.faults=%s", testbed.faults);
    snprintf(in_hand, sizeof(in_hand), "%s, seed %lu:%s\n", testbed.test, (unsigned long)seed,
             testbed.settings);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = LONGEST_RUN_S}, NULL);
    const clock_t began = clock();
    const struct outcome *outcome =
        scenario_play((struct scenario){testbed.test, testbed.settings, .seed = seed});
    assert_int_equal(outcome->status, 0);
    const struct result *headline = results_headline(&outcome->results);
    const bool wrong = (headline->verdict == VERDICT_PASS && !testbed.may_pass) ||
                       (headline->verdict == VERDICT_FAIL && !testbed.may_fail);
    score->runs++;
    score->verdicts[headline->verdict]++;
    score->wrong += wrong;
    if (wrong || number_from_environment("SWEEP_SHOW", 0))
        printf("# %s%s in %.2f s: %s | %s", wrong ? "wrong " : "", verdict_name(headline->verdict),
               (double)(clock() - began) / CLOCKS_PER_SEC, headline->reason, in_hand);
    for (size_t i = 0; i < outcome->results.count; i++) {
        assert_true(outcome->results.items[i]->reason[0] != '\0');
        check_truths(&testbed, outcome->results.items[i], score);
    }
}

static void show(const char *name, const struct score *score)
{
    const long *verdicts = score->verdicts;
    printf(
        "# %-19s %5ld pass, %5ld fail, %5ld inconclusive (%2.0f%%), %4ld unsupported; %ld wrong; "
        "%ld of %ld bounds held\n",
        name, verdicts[VERDICT_PASS], verdicts[VERDICT_FAIL], verdicts[VERDICT_INCONCLUSIVE],
        100 * (double)verdicts[VERDICT_INCONCLUSIVE] / (double)max_i64(1, score->runs),
        verdicts[VERDICT_UNSUPPORTED], score->wrong, score->held, score->figures);
}

static void add(struct score *total, const struct score *part)
{
    for (size_t i = 0; i < COUNT_OF(total->verdicts); i++)
        total->verdicts[i] += part->verdicts[i];
    total->runs += part->runs;
    total->wrong += part->wrong;
    total->figures += part->figures;
    total->held += part->held;
}

TEST(no_verdict_is_wrong_and_the_bounds_hold)
{
    const uint64_t first = number_from_environment("SWEEP_FIRST", 0);
    const uint64_t runs = number_from_environment("SWEEP_RUNS", USUAL_RUNS);
    const char *only = getenv("SWEEP_ONLY");
    const struct subject *subjects[MOST_SUBJECTS];
    const size_t count = list_subjects(subjects);
    struct score scores[MOST_SUBJECTS] = {0};
    struct score total = {0};
    signal(SIGVTALRM, report_hang);
    for (uint64_t seed = first; count > 0 && seed < first + runs; seed++) {
        if (!only || strstr(only, subjects[seed % count]->test))
            play_seed(subjects[seed % count], seed, &scores[seed % count]);
        fflush(stdout);
    }
    for (size_t i = 0; i < count; i++) {
        if (scores[i].runs > 0)
            show(subjects[i]->test, &scores[i]);
        add(&total, &scores[i]);
    }
    show("all", &total);
    assert_int_equal(total.wrong, 0);
    assert_between(total.held, 0.99 * (double)total.figures, total.figures);
    /* A suite that never decided would never be wrong. */
    assert_true(total.verdicts[VERDICT_PASS] >= total.runs / 4);
    assert_true(total.verdicts[VERDICT_FAIL] >= total.runs / 8);
}

RUN_TESTS(CASE(no_verdict_is_wrong_and_the_bounds_hold))
