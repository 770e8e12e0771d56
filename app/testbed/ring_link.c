#include "app/testbed/ring_link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "app/testbed/shell.h"
#include "app/text/text.h"

enum {
    WATCH_MILLISECONDS = 100
};

enum moment {
    BEFORE_BREAK,
    WHILE_BROKEN,
    AFTER_MEND,
    MOMENTS
};

/* A thread does the work, on the CPUs that don't poll. */
static struct link_worker {
    const struct device_commands *commands;
    const struct testbed *testbed;
    int changes; /* that were asked for */
    bool model_broke;

    pthread_t thread;
    bool has_thread;
    sem_t asked;
    atomic_bool closing;
    _Atomic enum link_work work;
    struct error error;    /* the first; empty if there was none */
    char *states[MOMENTS]; /* what device.link_state printed, or NULL */
} the_worker;

/* Returns false. */
static bool keep_first_error(struct link_worker *worker, const struct error *error)
{
    if (worker->error.text[0] == '\0')
        worker->error = *error;
    return false;
}

/* `output` may be NULL. Else it gets what the command printed, which the caller frees. */
static bool run_command(struct link_worker *worker, const char *key, const char *command,
                        char **output)
{
    struct error error = {0};
    char *printed = NULL;
    const int status = shell_run(command, worker->commands->timeout, &printed, &error);
    if (output)
        *output = printed;
    else
        free(printed);
    error_set(&error, 0, "The command device.%s %s. Try it in a shell", key, error.text);
    return status == 0 || keep_first_error(worker, &error);
}

static void read_state(struct link_worker *worker, enum moment moment)
{
    if (worker->commands->link_state[0] != '\0')
        run_command(worker, "link_state", worker->commands->link_state, &worker->states[moment]);
}

/* Returns whether the user answered. */
static bool ask_user(struct link_worker *worker, const char *request)
{
    static const struct error unanswered = {
        .text = "Nobody answered the prompt, since standard input has ended. Run the test at a "
                "terminal, or give device.break_link and device.mend_link"};
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char typed = '\0';
    /* An Enter that was typed earlier must not answer this prompt. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    if (isatty(STDERR_FILENO))
        fputc('\n', stderr);
    text_complain(request);
    while (typed != '\n' && !worker->closing)
        if (poll(&input, 1, WATCH_MILLISECONDS) > 0 && read(STDIN_FILENO, &typed, 1) != 1)
            return keep_first_error(worker, &unanswered);
    return typed == '\n';
}

static void break_link(struct link_worker *worker)
{
    if (worker->commands->break_link[0] != '\0')
        run_command(worker, "break_link", worker->commands->break_link, NULL);
    else
        ask_user(worker, "break a link of the ring that the streams cross, then press Enter");
}

static void mend_link(struct link_worker *worker)
{
    const bool by_command = worker->commands->mend_link[0] != '\0';
    bool mended = false;
    if (by_command)
        mended = run_command(worker, "mend_link", worker->commands->mend_link, NULL);
    else if (!worker->closing)
        mended = ask_user(worker, "mend the link, and press Enter once it is up");
    if (!mended)
        text_complain("the link of the ring may still be broken. If it is, mend it");
}

static void await_request(struct link_worker *worker)
{
    while (sem_wait(&worker->asked) != 0 && errno == EINTR)
        continue;
}

static void report_work(struct link_worker *worker)
{
    worker->work = worker->error.text[0] == '\0' ? LINK_WORK_DONE : LINK_WORK_FAILED;
}

/* A command that failed may have broken the link all the same, so it is always mended. */
static void *break_and_mend(void *context)
{
    struct link_worker *worker = context;
    await_request(worker);
    if (worker->closing)
        return NULL;
    break_link(worker);
    report_work(worker);
    await_request(worker);
    if (!worker->closing)
        read_state(worker, WHILE_BROKEN);
    mend_link(worker);
    report_work(worker);
    return NULL;
}

static void open_worker(void *context)
{
    struct link_worker *worker = context;
    const cpu_set_t *cpus = &worker->testbed->spare_cpus;
    pthread_attr_t attributes;
    *worker = (struct link_worker){worker->commands, .testbed = worker->testbed};
    read_state(worker, BEFORE_BREAK);
    sem_init(&worker->asked, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
    worker->has_thread = worker->error.text[0] == '\0' &&
                         pthread_create(&worker->thread, &attributes, break_and_mend, worker) == 0;
    pthread_attr_destroy(&attributes);
    if (!worker->has_thread)
        keep_first_error(worker,
                         &(struct error){.text = "No thread could be started to break the link"});
    report_work(worker);
}

static void ask_worker(void *context)
{
    struct link_worker *worker = context;
    worker->work = LINK_WORK_UNDER_WAY;
    sem_post(&worker->asked);
}

static enum link_work work_of(void *context)
{
    return ((const struct link_worker *)context)->work;
}

static enum link_testimony testimony_of(const struct link_worker *worker)
{
    char *const *states = worker->states;
    if (!states[BEFORE_BREAK] || !states[WHILE_BROKEN] || !states[AFTER_MEND])
        return worker->commands->mend_link[0] == '\0' ? LINK_MENDED_BY_USER : LINK_NOT_ASKED;
    if (strcmp(states[BEFORE_BREAK], states[WHILE_BROKEN]) == 0)
        return LINK_NEVER_CHANGED;
    return strcmp(states[BEFORE_BREAK], states[AFTER_MEND]) == 0 ? LINK_CHANGED_AND_CAME_BACK
                                                                 : LINK_DID_NOT_COME_BACK;
}

static bool close_worker(void *context, enum link_testimony *testimony, struct error *error)
{
    struct link_worker *worker = context;
    worker->closing = true;
    sem_post(&worker->asked);
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    sem_destroy(&worker->asked);
    if (worker->states[WHILE_BROKEN])
        read_state(worker, AFTER_MEND);
    *testimony = testimony_of(worker);
    for (size_t i = 0; i < MOMENTS; i++)
        free(worker->states[i]);
    *error = worker->error;
    return error->text[0] == '\0';
}

static void open_model(void *context)
{
    struct link_worker *worker = context;
    worker->changes = 0;
    worker->work = LINK_WORK_DONE;
}

static void change_model(void *context)
{
    struct link_worker *worker = context;
    if (worker->changes++ == 0)
        worker->model_broke = model_break_link(worker->testbed->model);
    else
        model_mend_link(worker->testbed->model);
}

static bool close_model(void *context, enum link_testimony *testimony, struct error *error)
{
    struct link_worker *worker = context;
    (void)error;
    if (worker->changes == 1)
        change_model(worker);
    *testimony = LINK_NOT_ASKED;
    if (worker->commands->link_state[0] != '\0' && worker->changes > 0)
        *testimony = worker->model_broke ? LINK_CHANGED_AND_CAME_BACK : LINK_NEVER_CHANGED;
    return true;
}

struct ring_link ring_link_for(const struct profile *profile, const struct testbed *testbed)
{
    the_worker = (struct link_worker){&profile->commands, .testbed = testbed};
    return testbed->model
               ? (struct ring_link){open_model, change_model, work_of, close_model, &the_worker}
               : (struct ring_link){open_worker, ask_worker, work_of, close_worker, &the_worker};
}
