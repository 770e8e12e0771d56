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
#include "app/render/invocation.h"
#include "app/soak/summary.h"
#include "app/store/out_folder.h"
#include "app/testbed/testbed.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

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
    summary_count_round(&soak->summary, soak->name, VERDICT_INCONCLUSIVE, why);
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
