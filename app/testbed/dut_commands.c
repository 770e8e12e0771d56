#include "app/testbed/dut_commands.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "app/testbed/counter_output.h"
#include "app/testbed/ring_link.h"
#include "app/text/text.h"
#include "traffic/base/error.h"
#include "traffic/base/memory.h"
#include "traffic/base/units.h"

enum {
    MOST_OUTPUT_MIB = 16,
    CHUNK_BYTES = 65536,
    POLL_MILLISECONDS = 2,
    END_MILLISECONDS = 1000
};

static int64_t milliseconds_now(void)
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
    const int64_t deadline = milliseconds_now() + timeout / MILLISECOND;
    int outcome = 0;
    bool ended = false;
    for (bool more = true; more || !ended;) {
        const bool changed = !ended && waitpid(child, &outcome, WNOHANG | WUNTRACED) == child;
        const bool asks = changed && WIFSTOPPED(outcome) && is_prompt(WSTOPSIG(outcome));
        ended = ended || (changed && !WIFSTOPPED(outcome));
        more = copy_some(from, to);
        const bool too_much = ftell(to) > MOST_OUTPUT_MIB * MIB;
        if (!asks && !too_much && (milliseconds_now() <= deadline || (ended && !more)))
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

static bool command_counters(void *context, struct counters *counters, struct error *error)
{
    const struct device_commands *commands = context;
    char *output = NULL;
    int status = shell_run(commands->counters, commands->timeout, &output, error);
    if (status == 0 && output)
        status = counter_output_parse(output, counters, error);
    counters->device_port = getenv("PFCBENCH_DEVICE_PORT");
    free(output);
    if (status != 0) {
        counters->count = 0;
        error_set(error, 0, "The command device.counters %s. Try it in a shell", error->text);
    }
    return status == 0;
}

static int64_t wait_on_wall_clock(void *context, picos time)
{
    (void)context;
    nanosleep(&(struct timespec){time / SECOND, time % SECOND / NANOSECOND}, NULL);
    return milliseconds_now();
}

static bool command_stall(void *context, bool stalled, struct error *error)
{
    const struct device_commands *commands = context;
    char *output = NULL;
    const int status =
        shell_run(stalled ? commands->stall : commands->unstall, commands->timeout, &output, error);
    free(output);
    if (status != 0)
        error_set(error, 0, "The command device.%s %s. Try it in a shell",
                  stalled ? "stall" : "unstall", error->text);
    return status == 0;
}

static bool modelled_counters(void *context, struct counters *counters, struct error *error)
{
    (void)error;
    const struct model_counters read = model_read_counters(context);
    counters_add(counters, "xoff_frames", (double)read.xoff_frames);
    counters_add(counters, "dropped_frames", (double)read.dropped_frames);
    return true;
}

static bool modelled_stall(void *context, bool stalled, struct error *error)
{
    (void)error;
    model_stall(context, stalled);
    return true;
}

static const char *unless_empty(const char *text)
{
    return text[0] != '\0' ? text : NULL;
}

static struct device_host counters_and_stall(struct profile *profile, const struct testbed *testbed)
{
    struct device_commands *commands = &profile->commands;
    const bool is_rehearsal = testbed->model && profile->port_count > 0;
    const bool on_request = profile->model.has_counters ||
                            (profile->port_count == 0 && profile->model.device == MODEL_NIC);
    if (testbed->model && on_request)
        return (struct device_host){modelled_counters, modelled_stall, testbed->model,
                                    "xoff_frames", .drop_counter = "dropped_frames"};
    struct device_host host = {
        .read_counters = unless_empty(commands->counters) ? command_counters : NULL,
        .stall = unless_empty(commands->stall) ? command_stall : NULL,
        .context = commands,
        .xoff_counter = unless_empty(commands->xoff_counter),
        .drop_counter = unless_empty(commands->drop_counter),
        .counter_lag = commands->lag,
        .wait = wait_on_wall_clock,
    };
    if (!is_rehearsal)
        return host;
    return (struct device_host){host.read_counters ? modelled_counters : NULL,
                                host.stall ? modelled_stall : NULL, testbed->model,
                                host.xoff_counter ? "xoff_frames" : NULL,
                                .drop_counter = host.drop_counter ? "dropped_frames" : NULL};
}

/* Its input ends when we do, however that happens. It then ends its group as end_started() does. */
#define KEEPER                                                                                     \
    "trap '' HUP TERM TTIN TTOU; exec >/dev/null 2>&1; read -r line; kill -TERM 0; kill -CONT 0; " \
    "sleep 1; kill -KILL 0"

/* It is asked first, so that ssh can pass the end on. The keeper is unreaped until then, so the
 * group's number is still ours. */
static void end_started(struct device_commands *commands)
{
    if (commands->keeper == 0)
        return;
    const int64_t deadline = milliseconds_now() + END_MILLISECONDS;
    siginfo_t ended = {0};
    kill(-commands->keeper, SIGTERM);
    kill(-commands->keeper, SIGCONT);
    while (commands->started != 0 &&
           waitid(P_PID, (id_t)commands->started, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0 && milliseconds_now() < deadline)
        poll(NULL, 0, POLL_MILLISECONDS);
    kill(-commands->keeper, SIGKILL);
    if (commands->started != 0) {
        /* It may have left the group. */
        kill(commands->started, SIGKILL);
        waitpid(commands->started, NULL, 0);
    }
    waitpid(commands->keeper, NULL, 0);
    close(commands->lifeline);
    commands->started = commands->keeper = 0;
}

/* Its output goes with our messages, since `ssh -tt` puts the far end's errors there. It runs
 * during the trials, so it must not inherit the core that polls. */
static void command_start(void *context, const char *command)
{
    struct device_commands *commands = context;
    cpu_set_t own;
    int ends[2];
    end_started(commands);
    if (!command || sched_getaffinity(0, sizeof(own), &own) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return;
    setenv("PFCBENCH_COMMAND", command, 1);
    sched_setaffinity(0, sizeof(own), commands->spare_cpus);
    commands->lifeline = ends[1];
    if (spawn(KEEPER, ends[0], STDERR_FILENO, 0, &commands->keeper) != 0) {
        commands->keeper = 0;
        close(ends[1]);
    } else if (spawn(commands->start, -1, STDERR_FILENO, commands->keeper, &commands->started) !=
               0) {
        commands->started = 0;
    }
    sched_setaffinity(0, sizeof(own), &own);
    close(ends[0]);
}

static bool start_has_failed(void *context, struct error *error)
{
    const struct device_commands *commands = context;
    siginfo_t ended = {0};
    if (commands->started == 0)
        return !error_set_cause(error, "start-failed",
                                "The command device.start could not be started");
    waitid(P_PID, (id_t)commands->started, &ended, WEXITED | WSTOPPED | WNOHANG | WNOWAIT);
    if (ended.si_pid != 0 && ended.si_code == CLD_STOPPED)
        return is_prompt(ended.si_status) &&
               !error_set_cause(error, "start-failed", "The command device.start " AT_PROMPT);
    return ended.si_pid != 0 && ended.si_status != 0 &&
           !error_set_cause(error, "start-failed",
                            "The command device.start %s %d. Try it in a shell, with "
                            "PFCBENCH_COMMAND set to `%s`",
                            ended.si_code == CLD_EXITED ? "failed with exit status"
                                                        : "was ended by signal",
                            ended.si_status, getenv("PFCBENCH_COMMAND"));
}

static void print_start(void *context, const char *command)
{
    (void)context;
    if (command)
        fprintf(stderr, "%spfcbench: on the NIC's host, run: %s\n",
                isatty(STDERR_FILENO) ? "\n" : "", command);
}

static void modelled_start(void *context, const char *command)
{
    model_start(context, command ? command : "");
}

struct device_host device_host_for(struct profile *profile, const struct testbed *testbed)
{
    struct device_host host = counters_and_stall(profile, testbed);
    profile->commands.spare_cpus = &testbed->spare_cpus;
    host.ring = ring_link_for(profile, testbed);
    if (testbed->model)
        host.client = (struct nic_client){modelled_start, NULL, testbed->model};
    else if (unless_empty(profile->commands.start))
        host.client = (struct nic_client){command_start, start_has_failed, &profile->commands};
    else
        host.client.start = print_start;
    return host;
}
