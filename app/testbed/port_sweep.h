/* A big switch with a small tester: the cable of port b visits each of device.ports in turn, while
 * a stays where it is. A port of deployment.links is tested by the profile of its kind. The results
 * so far are on disk after each. */
#pragma once

#include <limits.h>

#include "app/store/stored_result.h"
#include "app/testbed/testbed.h"
#include "pfc_engine/runner/runner.h"

struct port_sweep {
    const struct options *options;
    const struct profile *profile;
    char *plan;
    char path[PATH_MAX];            /* of the results so far */
    struct stored_document earlier; /* with --resume */
};

/* Before any port is opened. End the port sweep afterwards, also after an error. */
int port_sweep_begin(struct port_sweep *sweep, const struct options *options,
                     const struct profile *profile, struct error *error);
/* The document must have all but its results, which may borrow from the port sweep. Returns as
 * procedures_run() does. */
int port_sweep_run(struct port_sweep *sweep, const struct run_request *request,
                   struct document *document, struct error *error);
void port_sweep_end(struct port_sweep *sweep);
