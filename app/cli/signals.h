/* Turns a request to end into a flag, so that the device is always released first. */
#pragma once

#include <signal.h>

/* Set by SIGINT, SIGTERM and SIGHUP from now on.  */
const volatile sig_atomic_t *signals_catch(void);
/* From now on it is also set when standard output is a pipe whose reader has gone. */
void signals_watch_output(void);
