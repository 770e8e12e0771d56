/* DPDK starts once in a process, and a round that crashes must not end the soak. So each round is
 * a child, and this process opens no port. */
#include "app/soak/soak.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "app/cli/signals.h"
#include "app/profile/writer.h"
#include "app/render/comparison.h"
#include "app/render/figures.h"
#include "app/render/invocation.h"
#include "app/store/out_folder.h"
#include "app/store/stored_result.h"
#include "app/testbed/testbed.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    MOST_SOAKED_TESTS = 256
};

/* All zeros is empty. */
struct soak_summary {
    int64_t rounds[VERDICT_FAIL + 1]; /* by verdict */
    char first_trouble[RESULT_TEXT_BYTES];
    bool judged; /* some round had a limit to meet */
    enum verdict heaviest;
    struct worst_round {
        struct stored_document *round;
        struct results test; /* among the round's */
    } worst[MOST_SOAKED_TESTS];
    size_t test_count;
    struct results own;
    struct document document;
};

static void count_round(struct soak_summary *summary, const char *name, enum verdict verdict,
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

/* Takes over `round`, and frees it. Returns whether the summary now quotes it. */
static bool summary_add(struct soak_summary *summary, const char *name,
                        struct stored_document *round)
{
    const struct results *all = &round->document.results;
    const struct result *headline = results_headline(all);
    bool taken[MOST_SOAKED_TESTS] = {false};
    count_round(summary, name, headline->verdict, headline->reason);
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

/* It needs one round with a result, and holds until the next call. Times are in seconds. */
static struct document *summary_document(struct soak_summary *summary, double elapsed,
                                         double wanted, bool complete)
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

static void summary_release(struct soak_summary *summary)
{
    free((void *)summary->document.results.items);
    results_release(&summary->own);
    while (summary->test_count > 0)
        release_if_unused(summary, summary->worst[--summary->test_count].round);
}

enum {
    WATCH_MICROSECONDS = 20000,
    /* So that quick rounds, and those that can't start, don't fill the disk. */
    SHORTEST_ROUND_SECONDS = 1,
    /* Of each verdict. A failed round's captures can take 30 MB. */
    WHOLE_ROUNDS = 10,
    /* For a round to end once it has been told to. Its journal outlasts it. */
    GRACE_SECONDS = 60,
    KILLED = 128
};

struct soak {
    const struct options *options;
    struct profile *profile;
    soak_round *round;
    const volatile sig_atomic_t *stop;
    struct timespec start;
    uint64_t rounds;
    long number; /* of the latest folder */
    char name[32];
    struct out_path folder;
    bool saved;
    struct soak_summary summary;
    struct document *document;
};

static double elapsed(const struct soak *soak)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - soak->start.tv_sec) +
           (double)(now.tv_nsec - soak->start.tv_nsec) / 1e9;
}

static double wanted(const struct soak *soak)
{
    return (double)soak->options->duration / (double)SECOND;
}

/* An earlier soak's rounds are passed over. */
static int make_round_folder(struct soak *soak, struct error *error)
{
    const int status = out_folder_check_space(soak->options->out, error);
    if (status != 0)
        return status;
    for (;;) {
        snprintf(soak->name, sizeof(soak->name), "round-%05ld", ++soak->number);
        soak->folder = out_path_in(soak->options->out, soak->name);
        if (mkdir(soak->folder.text, 0777) == 0)
            return 0;
        if (errno != EEXIST)
            return out_file_failure(soak->folder.text, error);
    }
}

static void be_the_round(struct soak *soak)
{
    struct options options = *soak->options;
    options.out = soak->folder.text;
    options.duration = NEVER;
    options.seed = (options.seed + soak->rounds) % INT64_MAX;
    soak->profile->setup.seed = options.seed;
    profile_record(soak->profile, testbed_on_model(&options, soak->profile));
    invocation_add_seed(options.seed);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (!freopen("/dev/null", "w", stdout))
        _exit(EXIT_COULD_NOT_RUN);
    _exit((int)soak->round(&options, soak->profile));
}

/* Returns the round's exit status, as a shell would give it. */
static int run_round(struct soak *soak)
{
    int status = 0;
    double told_at = INFINITY;
    const pid_t child = fork();
    if (child == 0)
        be_the_round(soak);
    if (child < 0)
        return EXIT_COULD_NOT_RUN;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (*soak->stop && isinf(told_at) && kill(child, SIGTERM) == 0)
            told_at = elapsed(soak);
        if (elapsed(soak) > told_at + GRACE_SECONDS)
            kill(child, SIGKILL);
        usleep(WATCH_MICROSECONDS);
    }
    soak->rounds++;
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status);
}

static void note_lost(struct soak *soak, int exit_status)
{
    const struct out_path path = out_path_in(soak->folder.text, FAILURE_FILE);
    char why[96] = "";
    text_append(why, sizeof(why), "It gave no result, and ended with status %d.", exit_status);
    FILE *note = fopen(path.text, "we");
    if (note) {
        fprintf(note, "%s\n", why);
        fclose(note);
    }
    count_round(&soak->summary, soak->name, VERDICT_INCONCLUSIVE, why);
}

static void keep_only_result(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (strcmp(entry->d_name, RESULT_FILE) != 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

/* A round that our own stop cut short counts only if it had failed, or is all that there is. */
static const char *take_round(struct soak *soak, int exit_status)
{
    struct error error;
    struct stored_document *round = memory_zeroed(1, sizeof(*round));
    const bool read =
        stored_read(out_path_in(soak->folder.text, RESULT_FILE).text, round, &error) == 0;
    const enum verdict verdict =
        read ? results_headline(&round->document.results)->verdict : VERDICT_INCONCLUSIVE;
    if (read && !(*soak->stop && round->document.interrupted && verdict != VERDICT_FAIL &&
                  soak->summary.test_count > 0)) {
        if (!summary_add(&soak->summary, soak->name, round) &&
            soak->summary.rounds[verdict] > WHOLE_ROUNDS)
            keep_only_result(soak->folder.text);
        return verdict_name(verdict);
    }
    stored_release(round);
    free(round);
    if (!read)
        note_lost(soak, exit_status);
    return read ? "cut short" : "no result";
}

static int save(struct soak *soak, bool complete, struct error *error)
{
    struct document *document = soak->document =
        summary_document(&soak->summary, elapsed(soak), wanted(soak), complete);
    document->seed = soak->options->seed;
    document->command = invocation_command();
    document->profile = soak->profile->resolved;
    document->commands = soak->profile->resolved_commands;
    document->tester = document->tester ? invocation_tester() : NULL;
    const int status = out_folder_save(soak->options->out, document,
                                       soak->saved ? REPLACE_EARLIER : KEEP_EARLIER, error);
    soak->saved = true;
    return status;
}

static enum exit_status repeat(struct soak *soak)
{
    struct error error;
    int status = out_folder_begin(soak->options->out, &error);
    if (status == 0)
        status = make_round_folder(soak, &error);
    for (bool complete = false; status == 0;) {
        const double began = elapsed(soak);
        const int exit_status = run_round(soak);
        char line[96] = "";
        text_append(line, sizeof(line), "%s: %s", soak->name, take_round(soak, exit_status));
        text_complain(line);
        /* What stops the first round would stop them all, and it has said why. */
        if (soak->summary.test_count == 0)
            return exit_status == EXIT_BAD_INPUT ? EXIT_BAD_INPUT : EXIT_COULD_NOT_RUN;
        status = save(soak, false, &error);
        while (!*soak->stop && elapsed(soak) < began + SHORTEST_ROUND_SECONDS &&
               elapsed(soak) < wanted(soak))
            usleep(WATCH_MICROSECONDS);
        complete = !*soak->stop && elapsed(soak) >= wanted(soak);
        if (status == 0 && complete)
            status = save(soak, true, &error);
        if (status != 0 || complete || *soak->stop)
            break;
        status = make_round_folder(soak, &error);
    }
    return soak->document ? command_show(soak->options, soak->document, status, &error)
                          : command_fail(EXIT_COULD_NOT_RUN, &error);
}

enum exit_status soak_run(const struct options *options, struct profile *profile, soak_round *round)
{
    struct error error;
    if (!options->out || profile->device_ports.count > 0) {
        error_set(&error, 0, "--soak: %s",
                  options->out ? "a run that goes port by port waits for a cable to be moved. "
                                 "Soak one port, without device.ports and deployment.links"
                               : "a soak keeps its results as it goes. Add --out DIR");
        return command_fail(EXIT_BAD_INPUT, &error);
    }
    struct soak soak = {options, profile, round, .stop = signals_catch()};
    invocation_tester();
    clock_gettime(CLOCK_MONOTONIC, &soak.start);
    const enum exit_status status = repeat(&soak);
    summary_release(&soak.summary);
    return status;
}
