/* Runs a profile's shell commands through sh, with no input. Each error can follow "The command".
 */
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "traffic/base/error.h"
#include "traffic/base/units.h"

/* Gives what it printed, which the caller frees, even after an error. It is an error if the command
 * fails, prints too much or runs out of time. */
int shell_run(const char *command, picos timeout, char **output, struct error *error);

/* A command that runs beside us, and never outlives us. All zeros is none. */
struct shell_job {
    pid_t shell;  /* 0 if it could not be started */
    pid_t keeper; /* leads that shell's process group, and ends it if we die */
    int lifeline; /* our end of the pipe that the keeper reads */
};

/* It runs on `cpus`, so that it does not inherit the core that polls. */
void shell_job_start(struct shell_job *job, const char *command, const cpu_set_t *cpus);
/* It is an error if the command has failed by now. */
int shell_job_check(const struct shell_job *job, struct error *error);
void shell_job_end(struct shell_job *job);

/* The clock that times the commands. */
int64_t shell_milliseconds(void);
