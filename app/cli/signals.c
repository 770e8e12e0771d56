#include "app/cli/signals.h"

#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/stat.h>
#include <unistd.h>

static volatile sig_atomic_t stop_requested;

static void request_stop(int signal_number)
{
    stop_requested = signal_number;
}

const volatile sig_atomic_t *signals_catch(void)
{
    const struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART};

    struct sigaction hang_up;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    /* nohup has asked for it to be ignored. */
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &stop, NULL);

    return &stop_requested;
}

static void *await_closed_output(void *unused)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    while (poll(&output, 1, -1) < 0)
        continue;
    if (!stop_requested)
        stop_requested = SIGPIPE;
    return unused;
}

/* Nothing is written until the run ends, so no write would fail in time. */
void signals_watch_output(void)
{
    struct stat output;
    pthread_t watcher;
    if (fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode) &&
        pthread_create(&watcher, NULL, await_closed_output, NULL) == 0)
        pthread_detach(watcher);
}
