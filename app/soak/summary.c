#include "app/soak/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/render/comparison.h"
#include "app/render/figures.h"

void summary_count_round(struct soak_summary *summary, const char *name, enum verdict verdict,
                         const char *why)
{
    summary->rounds[verdict]++;
    if (verdict <= summary->heaviest)
        return;
    summary->heaviest = verdict;
    summary->first_trouble[0] = '\0';
    text_append(summary->first_trouble, sizeof(summary->first_trouble), "In %s: %s", name, why);
}

static bool is_quoted(const struct soak_summary *summary, const struct stored_document *round)
{
    for (size_t i = 0; i < summary->test_count; i++)
        if (summary->worst[i].round == round)
            return true;
    return false;
}

static void release_if_unused(const struct soak_summary *summary, struct stored_document *round)
{
    if (is_quoted(summary, round))
        return;
    if (round)
        stored_release(round);
    free(round);
}

/* A profile may list one test twice, so a place that this round has taken is passed over. */
static void keep_if_worst(struct soak_summary *summary, struct stored_document *round,
                          struct results test, bool *taken)
{
    size_t i = 0;
    while (i < summary->test_count &&
           (taken[i] || strcmp(summary->worst[i].test.items[0]->name, test.items[0]->name) != 0))
        i++;
    if (i == MOST_SOAKED_TESTS)
        return;
    const struct worst_round before = summary->worst[i];
    taken[i] = true;
    summary->test_count += i == summary->test_count;
    if (before.round &&
        !comparison_is_worse(results_headline(&before.test), results_headline(&test)))
        return;
    summary->worst[i] = (struct worst_round){round, test};
    release_if_unused(summary, before.round);
}

/* The round's files lie in a folder of its name. */
static void name_round(struct result *result, const char *name)
{
    snprintf(result->source, sizeof(result->source), "%s", name);
    for (size_t i = 0; i < result->fact_count; i++) {
        struct fact *fact = &result->facts[i];
        const struct fact own = *fact;
        if (strcmp(own.name, "capture") != 0)
            continue;
        fact->text[0] = '\0';
        text_append(fact->text, sizeof(fact->text), "%s/%s", name, own.text);
    }
}

bool summary_add(struct soak_summary *summary, const char *name, struct stored_document *round)
{
    const struct results *all = &round->document.results;
    const struct result *headline = results_headline(all);
    bool taken[MOST_SOAKED_TESTS] = {false};
    summary_count_round(summary, name, headline->verdict, headline->reason);
    summary->judged |= !result_is_measured(headline);
    for (size_t i = 0; i < all->count; i++)
        name_round(all->items[i], name);
    for (size_t first = 0; first < all->count;) {
        const struct results test = results_group(all, first, BY_TEST);
        keep_if_worst(summary, round, test, taken);
        first += test.count;
    }
    const bool quoted = is_quoted(summary, round);
    release_if_unused(summary, round);
    return quoted;
}

static struct figure_text seconds_text(double seconds)
{
    const long whole = lround(seconds);
    struct figure_text out = {""};
    text_append(out.text, sizeof(out.text), "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60,
                whole % 60);
    return out;
}

static void describe(const struct soak_summary *summary, double elapsed, double wanted,
                     bool complete, struct result *result)
{
    const int64_t *rounds = summary->rounds;
    const int64_t undecided = rounds[VERDICT_UNSUPPORTED] + rounds[VERDICT_INCONCLUSIVE];
    const int64_t total = rounds[VERDICT_PASS] + undecided + rounds[VERDICT_FAIL];
    const bool short_of_a_verdict = !complete && summary->heaviest < VERDICT_INCONCLUSIVE;
    static const char *const codes[] = {[VERDICT_PASS] = "all-rounds-passed",
                                        [VERDICT_UNSUPPORTED] = "round-unsupported",
                                        [VERDICT_INCONCLUSIVE] = "round-inconclusive",
                                        [VERDICT_FAIL] = "round-failed"};
    result_conclude(result, short_of_a_verdict ? VERDICT_INCONCLUSIVE : summary->heaviest,
                    short_of_a_verdict ? "interrupted" : codes[summary->heaviest],
                    "%ld of %ld rounds passed in %s", (long)rounds[VERDICT_PASS], (long)total,
                    seconds_text(elapsed).text);
    if (result->verdict == VERDICT_PASS && !summary->judged)
        result_measured(result, "%ld rounds, with no limit to meet, ran in %s", (long)total,
                        seconds_text(elapsed).text);
    if (!complete)
        text_append(result->reason, sizeof(result->reason), ", of the %s asked for",
                    seconds_text(wanted).text);
    text_append(result->reason, sizeof(result->reason), ".%s%s",
                summary->first_trouble[0] != '\0' ? " " : "", summary->first_trouble);
    result->decisive = true;
    result_parameter(result, "duration_ms", wanted * 1000);
    result_count(result, "rounds", total);
    result_count(result, "failed_rounds", rounds[VERDICT_FAIL]);
    result_count(result, "undecided_rounds", undecided);
    result_count(result, "duration_ms", llround(elapsed * 1000));
    text_append(result->method, sizeof(result->method),
                "Runs the profile repeatedly, each time with the next seed. Each test is shown "
                "from the round in which it did worst.");
}

struct document *summary_document(struct soak_summary *summary, double elapsed, double wanted,
                                  bool complete)
{
    struct document *document = &summary->document;
    free((void *)document->results.items);
    results_release(&summary->own);
    *document = summary->worst[0].round->document;
    document->results = (struct results){0};
    document->reason = NULL;
    document->interrupted = !complete;
    describe(summary, elapsed, wanted, complete, results_add(&summary->own, "soak"));
    results_append(&document->results, summary->own.items[0]);
    for (size_t test = 0; test < summary->test_count; test++)
        for (size_t i = 0; i < summary->worst[test].test.count; i++)
            results_append(&document->results, summary->worst[test].test.items[i]);
    return document;
}

void summary_release(struct soak_summary *summary)
{
    free((void *)summary->document.results.items);
    results_release(&summary->own);
    while (summary->test_count > 0)
        release_if_unused(summary, summary->worst[--summary->test_count].round);
}
