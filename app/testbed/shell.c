#include "app/testbed/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "app/text/text.h"
#include "traffic/base/memory.h"

enum {
    MOST_OUTPUT_MIB = 16,
    CHUNK_BYTES = 65536,
    POLL_MILLISECONDS = 2,
    END_MILLISECONDS = 1000
};

int64_t shell_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define AT_PROMPT                                                                                  \
    "stopped to ask at the terminal, as for a password. Give ssh a key, which under sudo is "      \
    "root's, and -o BatchMode=yes"

/* That is what becomes of a background group that uses the terminal. */
static bool is_prompt(int stop_signal)
{
    return stop_signal == SIGTTIN || stop_signal == SIGTTOU;
}

/* Outside our group, so that all of it can be ended, and Ctrl-C can't cut it short. A `group` of 0
 * is a new one, and an `input` below 0 is none. */
static int spawn(const char *command, int input, int output, pid_t group, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t usual;
    char shell[] = "sh";
    char option[] = "-c";
    char *copy = memory_copy_of(command);
    sigemptyset(&usual);
    sigaddset(&usual, SIGPIPE);
    sigaddset(&usual, SIGXFSZ);
    sigaddset(&usual, SIGTTIN);
    sigaddset(&usual, SIGTTOU);
    posix_spawn_file_actions_init(&actions);
    if (input < 0)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    else
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &usual);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    const int status = posix_spawn(child, "/bin/sh", &actions, &attributes,
                                   (char *[]){shell, option, copy, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(copy);
    return status;
}

/* Returns whether there may be more to read at once. */
static bool copy_some(int from, FILE *to)
{
    char chunk[CHUNK_BYTES];
    struct pollfd waiting = {.fd = from, .events = POLLIN};
    if (poll(&waiting, 1, POLL_MILLISECONDS) <= 0)
        return false;
    const ssize_t length = read(from, chunk, sizeof(chunk));
    if (length <= 0)
        poll(NULL, 0, POLL_MILLISECONDS);
    return length > 0 && fwrite(chunk, 1, (size_t)length, to) > 0;
}

/* The end of the shell counts, not that of its output, which a job it leaves running may keep. */
static int collect(pid_t child, int from, FILE *to, picos timeout, struct error *error)
{
    const int64_t deadline = shell_milliseconds() + timeout / MILLISECOND;
    int outcome = 0;
    bool ended = false;
    for (bool more = true; more || !ended;) {
        const bool changed = !ended && waitpid(child, &outcome, WNOHANG | WUNTRACED) == child;
        const bool asks = changed && WIFSTOPPED(outcome) && is_prompt(WSTOPSIG(outcome));
        ended = ended || (changed && !WIFSTOPPED(outcome));
        more = copy_some(from, to);
        const bool too_much = ftell(to) > MOST_OUTPUT_MIB * MIB;
        if (!asks && !too_much && (shell_milliseconds() <= deadline || (ended && !more)))
            continue;
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
        if (asks)
            return error_set(error, -EIO, AT_PROMPT);
        if (too_much)
            return error_set(error, -EFBIG, "printed over %d MiB", MOST_OUTPUT_MIB);
        return error_set(error, -ETIMEDOUT, "did not end within device.command_timeout, %s",
                         time_text(timeout).text);
    }
    if (WIFSIGNALED(outcome))
        return error_set(error, -EIO, "was ended by signal %d", WTERMSIG(outcome));
    return WEXITSTATUS(outcome) == 0
               ? 0
               : error_set(error, -EIO, "failed with exit status %d", WEXITSTATUS(outcome));
}

int shell_run(const char *command, picos timeout, char **output, struct error *error)
{
    struct text_buffer buffer;
    int ends[2];
    pid_t child = 0;
    *output = NULL;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, -errno, "could not be started: %s", strerror(errno));
    FILE *text = text_buffer_open(&buffer);
    int status = spawn(command, -1, ends[1], 0, &child);
    close(ends[1]);
    status = status != 0 ? error_set(error, -status, "could not be started: %s", strerror(status))
                         : collect(child, ends[0], text, timeout, error);
    close(ends[0]);
    *output = text_buffer_close(&buffer);
    return status;
}

/* Its input ends when we do, however that happens. It then ends its group as shell_job_end() does.
 */
#define KEEPER                                                                                     \
    "trap '' HUP TERM TTIN TTOU; exec >/dev/null 2>&1; read -r line; kill -TERM 0; kill -CONT 0; " \
    "sleep 1; kill -KILL 0"

/* Its output goes with our messages, since `ssh -tt` puts the far end's errors there. */
void shell_job_start(struct shell_job *job, const char *command, const cpu_set_t *cpus)
{
    cpu_set_t own;
    int ends[2];
    if (sched_getaffinity(0, sizeof(own), &own) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return;
    sched_setaffinity(0, sizeof(own), cpus);
    job->lifeline = ends[1];
    if (spawn(KEEPER, ends[0], STDERR_FILENO, 0, &job->keeper) != 0) {
        job->keeper = 0;
        close(ends[1]);
    } else if (spawn(command, -1, STDERR_FILENO, job->keeper, &job->shell) != 0) {
        job->shell = 0;
    }
    sched_setaffinity(0, sizeof(own), &own);
    close(ends[0]);
}

int shell_job_check(const struct shell_job *job, struct error *error)
{
    siginfo_t ended = {0};
    if (job->shell == 0)
        return error_set(error, -EIO, "could not be started");
    waitid(P_PID, (id_t)job->shell, &ended, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    if (ended.si_pid == 0 || ended.si_status == 0)
        return 0;
    if (ended.si_code == CLD_STOPPED)
        return is_prompt(ended.si_status) ? error_set(error, -EIO, AT_PROMPT) : 0;
    return error_set(error, -EIO, "%s %d",
                     ended.si_code == CLD_EXITED ? "failed with exit status"
                                                 : "was ended by signal",
                     ended.si_status);
}

/* It is asked first, so that ssh can pass the end on. The keeper is unreaped until then, so the
 * group's number is still ours. */
void shell_job_end(struct shell_job *job)
{
    if (job->keeper == 0)
        return;
    const int64_t deadline = shell_milliseconds() + END_MILLISECONDS;
    siginfo_t ended = {0};
    kill(-job->keeper, SIGTERM);
    kill(-job->keeper, SIGCONT);
    while (job->shell != 0 &&
           waitid(P_PID, (id_t)job->shell, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0 && shell_milliseconds() < deadline)
        poll(NULL, 0, POLL_MILLISECONDS);
    kill(-job->keeper, SIGKILL);
    if (job->shell != 0) {
        /* It may have left the group. */
        kill(job->shell, SIGKILL);
        waitpid(job->shell, NULL, 0);
    }
    waitpid(job->keeper, NULL, 0);
    close(job->lifeline);
    *job = (struct shell_job){0};
}
