#include "app/testbed/dut_commands.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "app/testbed/counter_output.h"
#include "app/testbed/ring_link.h"
#include "app/testbed/shell.h"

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
    return shell_milliseconds();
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

/* A process runs one device.start at a time. */
static struct start_command {
    const char *line;
    const cpu_set_t *cpus;
    struct shell_job job;
} the_start;

static void command_start(void *context, const char *command)
{
    struct start_command *start = context;
    shell_job_end(&start->job);
    if (!command)
        return;
    setenv("PFCBENCH_COMMAND", command, 1);
    shell_job_start(&start->job, start->line, start->cpus);
}

static bool start_has_failed(void *context, struct error *error)
{
    const struct start_command *start = context;
    struct error how;
    if (shell_job_check(&start->job, &how) == 0)
        return false;
    error_set_cause(error, "start-failed",
                    "The command device.start %s. Try it in a shell, with PFCBENCH_COMMAND set to "
                    "`%s`",
                    how.text, getenv("PFCBENCH_COMMAND"));
    return true;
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
    the_start.line = profile->commands.start;
    the_start.cpus = &testbed->spare_cpus;
    host.ring = ring_link_for(profile, testbed);
    if (testbed->model)
        host.client = (struct nic_client){modelled_start, NULL, testbed->model};
    else if (unless_empty(profile->commands.start))
        host.client = (struct nic_client){command_start, start_has_failed, &the_start};
    else
        host.client.start = print_start;
    return host;
}
