/* From the command line to a profile, and from a profile to open ports. This is the only place
 * that knows every kind of testbed. */
#pragma once

#include <sched.h>

#include "app/cli/options.h"
#include "app/profile/profile.h"
#include "app/render/document.h"
#include "traffic/pcap/file_ports.h"
#include "traffic/port/dpdk/dpdk.h"

struct testbed {
    struct model *model; /* one of these three */
    struct dpdk *dpdk;
    struct file_ports *capture;
    struct port *ports[MAX_PORTS];
    struct clock *clock;
    struct cores cores;
    cpu_set_t spare_cpus; /* with DPDK, for programs that run beside us */
};

enum testbed_use {
    USE_TO_MEASURE,
    USE_TO_EMULATE,
    USE_TO_GENERATE,
    USE_TO_SERVE
};

/* The operand, with --set, --only, --seed and --force applied. */
int testbed_load_profile(const struct options *options, struct profile *profile,
                         struct error *error);
struct model_wiring testbed_model_wiring(const struct setup *setup);
bool testbed_on_model(const struct options *options, const struct profile *profile);
int testbed_open_capture(const struct profile *profile, const char *path, struct testbed *testbed,
                         struct error *error);
void testbed_open_model(const struct profile *profile, struct testbed *testbed);
/* With ports a and b cabled to each other. */
void testbed_open_loopback_model(const struct model_config *config, const struct setup *setup,
                                 struct testbed *testbed);
int testbed_open_dpdk(const struct profile *profile, const struct options *options,
                      enum testbed_use use, struct testbed *testbed, struct error *error);
/* Once DPDK has pinned this thread: leaves out the cores that poll, unless there is no other. */
void testbed_spare_polling_cores(const struct profile *profile, cpu_set_t *cpus);
/* Everything but the results. */
void testbed_describe(const struct profile *profile, const struct testbed *testbed,
                      struct document *document);
/* Returns a negative errno if a capture file could not be finished. If a NIC could not be put back
 * as it was, adds a result that says so to `results`, which may be NULL. */
int testbed_close(struct testbed *testbed, struct results *results);

/* Whether the model fits in the memory that this process may have. The error names the port whose
 * cable holds most. */
int testbed_check_model_size(const struct profile *profile, struct error *error);
