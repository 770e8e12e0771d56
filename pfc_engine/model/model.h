/* The built-in model: cables, a tester and a DUT, in virtual time, behind the port seam.
 * It shares frame codecs with the tester and nothing else, and only the app may include this. */
#pragma once

#include "pfc_engine/model/sim/config.h"
#include "traffic/port/clock.h"
#include "traffic/port/cores.h"

/* What the DUT would say of itself. */
struct model_counters {
    int64_t xoff_frames; /* that it has sent */
    int64_t dropped_frames;
};

struct model;

struct model *model_create(const struct model_config *config, const struct model_wiring *wiring);
struct port *model_port(struct model *model, size_t index);
void model_cores(struct model *model, struct cores *cores);
struct clock *model_clock(struct model *model);
struct model_counters model_read_counters(struct model *model);
/* Stops the host of a modelled NIC from taking frames, or lets it go on. */
void model_stall(struct model *model, bool stalled);
/* Types a command on that host, in place of any that runs. An empty one only ends that. */
void model_start(struct model *model, const char *command);
/* A link of the ring between port b and the other ports. Returns whether it did break. */
bool model_break_link(struct model *model);
void model_mend_link(struct model *model);
void model_destroy(struct model *model);
