#include "app/render/comparison.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "app/render/figures.h"
#include "app/render/omissions.h"

#define DIFFERENT "different-tests"
#define NO_REGRESSION "no-regression"
/* A rate, or a metric that varies from run to run, must also move by this share. */
#define RUN_TO_RUN 0.1

enum {
    GRAVITY_OF_LOST_PASS = 2,
    GRAVITY_OF_FAILURE = 4
};

struct totals {
    int64_t compared;
    int64_t changed;
    int64_t regressions;
    const struct result *worst; /* of the regressions */
    double worst_gravity;
};

/* 1 if higher is worse, -1 if lower is, and else 0. */
static int direction_of(const struct metric_description *metric)
{
    return (metric->sense == HIGHER_IS_WORSE) - (metric->sense == LOWER_IS_WORSE);
}

/* Positive if the first of these metrics in which the two differ is worse in `new`. */
static double first_difference(const struct result *old, const struct result *new, bool leading)
{
    const struct metric_list metrics = metrics_of(old);
    for (size_t i = 0; i < metrics.count; i++) {
        const struct metric_description *metric = metrics.items[i];
        const double before = result_find_metric(old, metric->name)->value;
        const struct estimate *after = result_find_metric(new, metric->name);
        if (metric->leads == leading && direction_of(metric) != 0 && after &&
            after->value != before)
            return (after->value - before) * direction_of(metric);
    }
    return 0;
}

bool comparison_is_worse(const struct result *old, const struct result *new)
{
    if (new->verdict != old->verdict)
        return new->verdict > old->verdict;
    if (result_is_waived(new) != result_is_waived(old))
        return result_is_waived(old);
    const double leading = first_difference(old, new, true);
    return (leading != 0 ? leading : first_difference(old, new, false)) > 0;
}

static struct result *add_change(struct results *out, const struct result *about, bool by_source)
{
    struct result *change = results_add(out, CHANGE_RESULT);
    text_append(change->subject, sizeof(change->subject), "%s%s%s", by_source ? about->source : "",
                by_source ? ": " : "", result_full_label(about).text);
    return change;
}

static bool is_listed(const char *name, const char *const *list)
{
    while (*list && strcmp(*list, name) != 0)
        list++;
    return *list != NULL;
}

/* A parameter is a condition of the test, unless it is a limit or is incidental. */
static bool is_limit(const char *parameter)
{
    static const char *const others[] = {"watchdog_factor", "margin_ppm", NULL};
    static const char *const frame_sizes[] = {"min_frame", "max_frame", NULL};
    if (is_listed(parameter, frame_sizes))
        return false;
    return strncmp(parameter, "max_", strlen("max_")) == 0 ||
           strncmp(parameter, "min_", strlen("min_")) == 0 ||
           strncmp(parameter, "tolerance", strlen("tolerance")) == 0 ||
           is_listed(parameter, others);
}

/* It says how long or with what the test ran, or where it stood in a file. */
static bool is_incidental(const char *parameter)
{
    static const char *const names[] = {
        "duration_ms",        "repeats",     "cores", "line", "file", "interface", "queue_pair",
        "stall_threshold_ns", "burst_bytes", NULL};
    return is_listed(parameter, names) || strstr(parameter, "asked");
}

/* The first parameter of each role that differs, or NULL. */
struct differences {
    const char *condition;
    const char *limit;
};

static struct differences note_conditions(const struct result *old, const struct result *new,
                                          struct result *change)
{
    struct differences found = {0};
    for (size_t i = 0; i < old->parameter_count; i++) {
        const struct parameter *before = &old->parameters[i];
        const double *after = result_find_parameter(new, before->name);
        const bool limits = is_limit(before->name);
        /* Another version may record other parameters. */
        if (after ? *after == before->value : !limits)
            continue;
        result_fact(change, figure_format("set_%s", before->name).text, "%s -> %s",
                    figure_of_parameter(before->name, before->value).text,
                    after ? figure_of_parameter(before->name, *after).text : "none");
        if (!limits && !is_incidental(before->name) && !found.condition)
            found.condition = before->name;
        if (limits && !found.limit)
            found.limit = before->name;
    }
    const struct estimate *rates[] = {result_find_metric(old, "requested_pps"),
                                      result_find_metric(new, "requested_pps")};
    if (!found.condition && rates[0] && rates[1] && rates[0]->value != rates[1]->value) {
        found.condition = "requested_pps";
        result_fact(change, "set_requested_pps", "%.0f -> %.0f", rates[0]->value, rates[1]->value);
    }
    return found;
}

static void note_facts(const struct result *old, const struct result *new, struct result *change)
{
    for (size_t i = 0; i < old->fact_count; i++) {
        const struct fact *before = &old->facts[i];
        const char *after = result_find_fact(new, before->name);
        /* A text with bounds in it repeats metrics, which are compared as numbers. */
        if (after && strcmp(before->name, "capture") != 0 && strcmp(after, before->text) != 0 &&
            !strstr(after, " to "))
            result_fact(change, before->name, "%s -> %s", before->text, after);
    }
}

enum movement comparison_movement(const struct result *old, const struct result *new,
                                  const char *name)
{
    /* A line of a calculation, or a metric of another version. */
    static const struct metric_description undeclared = {.sense = NEITHER_IS_WORSE};
    const struct estimate *before = result_find_metric(old, name);
    const struct estimate *after = figure_find(new, name);
    const struct metric_description *found = metric_find(old->name, name);
    const struct metric_description *metric = found ? found : &undeclared;
    if (!before || !after || metric->sense == NOT_COMPARED)
        return STAYED;
    const double slack =
        metric->varies || figure_unit(name)->is_rate ? RUN_TO_RUN * fabs(before->value) : 0;
    const int moved = (after->low > before->high + slack) - (after->high < before->low - slack);
    const int harm = moved * direction_of(metric);
    return moved == 0 ? STAYED : harm == 0 ? MOVED : harm > 0 ? GOT_WORSE : GOT_BETTER;
}

/* Notes each metric that moved beyond its bounds. Returns the one that got worse by most, or NULL;
 * `size` is that move as a share of the larger of its two values. */
static const char *note_metrics(const struct result *old, const struct result *new,
                                struct result *change, double *size)
{
    static const char *const remarks[] = {
        [MOVED] = "", [GOT_BETTER] = ", better", [GOT_WORSE] = ", WORSE"};
    const char *worst = NULL;
    for (size_t i = 0; i < old->metric_count; i++) {
        const char *name = old->metrics[i].name;
        const enum movement movement = comparison_movement(old, new, name);
        if (movement == STAYED)
            continue;
        const struct estimate before = old->metrics[i].estimate;
        const struct estimate after = *figure_find(new, name);
        const double larger = fmax(fabs(before.value), fabs(after.value));
        const double share = larger > 0 ? fmin(1, fabs(after.value - before.value) / larger) : 0;
        result_fact(change, name, "%s -> %s%s", figure_with_bounds(name, before).text,
                    figure_with_bounds(name, after).text, remarks[movement]);
        if (movement == GOT_WORSE && (!worst || share > *size)) {
            worst = name;
            *size = share;
        }
    }
    return worst;
}

/* Orders regressions: a new failure, then a lost pass, then a figure; and each by how far its worst
 * figure moved. */
static double gravity_of(const struct result *old, const struct result *new, double size)
{
    if (new->verdict == VERDICT_FAIL && old->verdict != VERDICT_FAIL)
        return GRAVITY_OF_FAILURE + size;
    return (new->verdict > old->verdict ? GRAVITY_OF_LOST_PASS : 0) + size;
}

/* Returns its gravity, should it be a regression. */
static double compare_pair(const struct result *old, const struct result *new,
                           struct result *change)
{
    double size = 0;
    const bool same_outcome = result_weight(old) == result_weight(new);
    if (!same_outcome)
        result_fact(change, "verdict", "%s%s -> %s%s", result_outcome(old), result_waiver_mark(old),
                    result_outcome(new), result_waiver_mark(new));
    const char *worse = note_metrics(old, new, change, &size);
    const struct differences differences = note_conditions(old, new, change);
    note_facts(old, new, change);
    if (result_is_waived(new) && old->verdict != VERDICT_UNSUPPORTED)
        result_conclude(change, VERDICT_INCONCLUSIVE, "newly-waived",
                        "It was waived, and so not run again. %s", new->reason);
    else if (differences.condition)
        result_conclude(
            change, VERDICT_INCONCLUSIVE, DIFFERENT,
            "The two tested different things: %s differs. Run both with the same profile.",
            differences.condition);
    else if (new->verdict > old->verdict &&
             (old->verdict == VERDICT_PASS || new->verdict == VERDICT_FAIL))
        result_conclude(change, VERDICT_FAIL, "worse-verdict", "Its verdict went from %s to %s. %s",
                        result_outcome(old), result_outcome(new), new->reason);
    else if (worse)
        result_conclude(change, VERDICT_FAIL, "worse-figure",
                        "\"%s\" (%s) got worse, from %s to %s.",
                        metric_find(old->name, worse)->label, worse,
                        figure_with_bounds(worse, *result_find_metric(old, worse)).text,
                        figure_with_bounds(worse, *figure_find(new, worse)).text);
    else if (differences.limit && !same_outcome)
        result_conclude(
            change, VERDICT_INCONCLUSIVE, DIFFERENT,
            "The two were judged by different limits: %s differs. Run both with the same profile.",
            differences.limit);
    else if (new->verdict == VERDICT_INCONCLUSIVE ||
             (new->verdict == VERDICT_UNSUPPORTED && old->verdict != VERDICT_UNSUPPORTED))
        result_conclude(change, VERDICT_INCONCLUSIVE, "undecided",
                        "The new run could not decide it. %s", new->reason);
    else
        result_conclude(change, VERDICT_PASS, NO_REGRESSION,
                        "It changed, but that is no regression.");
    return gravity_of(old, new, size);
}

/* On its priority, and on its port or any that was paired with that one. */
static bool was_run_again(const struct comparison *comparison, const struct result *old)
{
    const double *priority = result_find_parameter(old, "priority");
    for (size_t i = 0; i < comparison->count; i++) {
        const struct result_pair *pair = &comparison->pairs[i];
        if (!pair->new || result_is_waived(pair->new) ||
            !pairing_is_same_test(pair->old ? pair->old : pair->new, old, comparison->by_source))
            continue;
        const double *again = result_find_parameter(pair->new, "priority");
        if (!priority || !again || *again == *priority)
            return true;
    }
    return false;
}

/* A sweep chooses its own sizes, so a point that passed may go while its test stays. */
static void note_gone(const struct comparison *comparison, const struct result *old,
                      struct result *change)
{
    const bool only_a_size = old->verdict == VERDICT_PASS &&
                             result_own_subject(old).text[0] == '\0' &&
                             was_run_again(comparison, old);
    result_fact(change, "verdict", "%s%s -> not run", verdict_name(old->verdict),
                result_waiver_mark(old));
    if (result_is_waived(old) || strcmp(old->name, NOTHING_JUDGED) == 0)
        result_conclude(change, VERDICT_PASS, NO_REGRESSION,
                        "It judged nothing before, so nothing is lost.");
    else if (only_a_size)
        result_conclude(change, VERDICT_PASS, NO_REGRESSION, "This size was not tried again.");
    else
        result_conclude(change, VERDICT_INCONCLUSIVE, "not-run-again",
                        "It was not run again. Run both with the same profile.");
}

static void note_added(const struct result *new, struct result *change)
{
    result_fact(change, "verdict", "not run -> %s%s", verdict_name(new->verdict),
                result_waiver_mark(new));
    const bool is_undecided = new->verdict != VERDICT_FAIL &&result_weight(new) > VERDICT_PASS;
    if (is_undecided)
        result_conclude(change, VERDICT_INCONCLUSIVE, "undecided",
                        "It is new, and the run could not decide it. %s", new->reason);
    else
        result_conclude(change, new->verdict == VERDICT_FAIL ? VERDICT_FAIL : VERDICT_PASS,
                        "new-result", "It is new. %s", new->reason);
}

/* Returns the last result, or drops it if it has nothing to say. */
static const struct result *count_last(struct results *out, double gravity, struct totals *totals)
{
    struct result *change = out->items[out->count - 1];
    totals->changed += change->fact_count > 0;
    totals->regressions += change->verdict == VERDICT_FAIL;
    if (change->verdict == VERDICT_FAIL && (!totals->worst || gravity > totals->worst_gravity)) {
        totals->worst = change;
        totals->worst_gravity = gravity;
    }
    if (change->fact_count > 0 || change->verdict != VERDICT_PASS)
        return change;
    free(out->items[--out->count]);
    return NULL;
}

static void compare_all(const struct comparison *comparison, struct results *out,
                        struct totals *totals)
{
    for (size_t i = 0; i < comparison->count; i++) {
        struct result_pair *pair = &comparison->pairs[i];
        struct result *change =
            add_change(out, pair->old ? pair->old : pair->new, comparison->by_source);
        double gravity = GRAVITY_OF_FAILURE;
        if (pair->old && pair->new) {
            gravity = compare_pair(pair->old, pair->new, change);
            totals->compared += pair->new->verdict != VERDICT_UNSUPPORTED;
        } else if (pair->old) {
            note_gone(comparison, pair->old, change);
        } else {
            note_added(pair->new, change);
        }
        pair->change = count_last(out, gravity, totals);
    }
}

static void note_difference(struct result *summary, const char *name, const char *old,
                            const char *new)
{
    if (strcmp(old, new) != 0)
        result_fact(summary, name, "%s -> %s", old[0] != '\0' ? old : "not given",
                    new[0] != '\0' ? new : "not given");
}

/* The summary stays first. */
static void lead_with(const struct result *worst, struct results *out)
{
    for (size_t i = out->count - 1; i > 1; i--) {
        struct result *each = out->items[i];
        if (each != worst)
            continue;
        out->items[i] = out->items[i - 1];
        out->items[i - 1] = each;
    }
}

static void judge(const struct totals *totals, const struct results *out, struct result *summary)
{
    const struct results changes = {out->items + 1, out->count - 1};
    const struct result *worst = results_headline(&changes);
    if (totals->regressions > 0)
        result_conclude(summary, VERDICT_FAIL, "regression",
                        "%ld regression%s. The worst is in %s: %s", (long)totals->regressions,
                        totals->regressions == 1 ? "" : "s", worst->subject, worst->reason);
    else if (totals->compared == 0)
        result_conclude(summary, VERDICT_INCONCLUSIVE, "nothing-in-common",
                        "The two have no result in common. Compare runs of one profile.");
    else if (worst && worst->verdict == VERDICT_INCONCLUSIVE)
        result_conclude(summary, VERDICT_INCONCLUSIVE, worst->code,
                        "No regression was found, but %s can't be compared. %s", worst->subject,
                        worst->reason);
    else
        result_conclude(summary, VERDICT_PASS, NO_REGRESSION, "No regression: %s.",
                        totals->changed > 0 ? "the changes are listed"
                                            : "nothing moved beyond its bounds");
}

static bool both_differ(const char *old, const char *new)
{
    return old[0] != '\0' && new[0] != '\0' && strcmp(old, new) != 0;
}

/* What makes two runs ones of different things, or NULL. */
static const char *difference_of(const struct document *old, const struct document *new)
{
    if (old->kind != new->kind || document_is_modelled(old) != document_is_modelled(new))
        return "the kind of testbed";
    if (both_differ(document_text_at(old->device, "product"),
                    document_text_at(new->device, "product")))
        return "device.product";
    if (strcmp(document_record(old, NULL).model_chip, document_record(new, NULL).model_chip) != 0)
        return "model.chip";
    if ((strcasecmp(document_text_at(old->device, "kind"), "nic") == 0) !=
        (strcasecmp(document_text_at(new->device, "kind"), "nic") == 0))
        return "device.kind";
    for (size_t i = 0; i < old->port_count && i < new->port_count; i++)
        if (old->ports[i].speed_bps != new->ports[i].speed_bps)
            return "the speed of a port";
    return NULL;
}

/* The changes are still listed, but none is a regression. */
static void judge_comparability(const struct document *old, const struct document *new,
                                const struct results *out)
{
    const char *difference = difference_of(old, new);
    for (size_t i = 0; difference && i < out->count; i++)
        result_conclude(
            out->items[i], VERDICT_INCONCLUSIVE, DIFFERENT,
            "The two runs tested different things: %s differs. Compare runs of one profile "
            "on one device.",
            difference);

    if (new->interrupted)
        result_conclude_if_heavier(
            out->items[0], VERDICT_INCONCLUSIVE, "interrupted",
            "No regression so far, but the new run was interrupted. Run it to its end.");
}

static void note_waivers(const struct results *new, struct result *summary)
{
    json_t *waived = omissions_waived(new);
    for (size_t i = 0; i < json_array_size(waived); i++) {
        const json_t *waiver = json_array_get(waived, i);
        text_append(summary->reason, sizeof(summary->reason), "%s %s (%s)%s",
                    i == 0 ? " The new run waived" : ",", document_text_at(waiver, "test"),
                    document_text_at(waiver, "reason"),
                    i + 1 == json_array_size(waived) ? "." : "");
    }
    json_decref(waived);
}

struct comparison comparison_run(const struct document *old, const struct document *new,
                                 struct results *out)
{
    struct totals totals = {0};
    struct result *summary = results_add(out, "compare");
    const enum verdict verdict = results_headline(&new->results)->verdict;
    struct comparison comparison = {old, new, .by_source = old->sources &&new->sources};
    comparison.pairs =
        pairing_of(&old->results, &new->results, comparison.by_source, &comparison.count);
    compare_all(&comparison, out, &totals);
    lead_with(totals.worst, out);
    judge(&totals, out, summary);
    judge_comparability(old, new, out);
    summary->decisive = true;
    if (summary->verdict == VERDICT_PASS && verdict != VERDICT_PASS)
        text_append(summary->reason, sizeof(summary->reason), " The new run's own verdict is %s.",
                    verdict_name(verdict));
    note_waivers(&new->results, summary);
    result_count(summary, "compared", totals.compared);
    result_count(summary, "changed", totals.changed);
    result_count(summary, "regressions", summary->verdict == VERDICT_FAIL ? totals.regressions : 0);
    note_difference(summary, "bench", testbed_kind_name(old->kind), testbed_kind_name(new->kind));
    note_difference(summary, "model", run_record_presets(document_record(old, NULL)).text,
                    run_record_presets(document_record(new, NULL)).text);
    note_difference(summary, "device", document_text_at(old->device, "product"),
                    document_text_at(new->device, "product"));
    note_difference(summary, "firmware", document_text_at(old->device, "firmware"),
                    document_text_at(new->device, "firmware"));
    note_difference(summary, "pfcbench", document_version(old), document_version(new));
    text_append(summary->method, sizeof(summary->method),
                "A figure has moved if its old and new bounds do not overlap.");
    return comparison;
}

void comparison_release(struct comparison *comparison)
{
    free(comparison->pairs);
}
