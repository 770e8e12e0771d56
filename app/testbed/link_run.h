/* The tests on one port of a kind of link: whether this tester can run them, and with what. */
#pragma once

#include "app/testbed/testbed.h"
#include "pfc_engine/run/request.h"

struct link_run {
    struct run_request request;
    struct setup setup;
    struct testbed model; /* these two are used only on the model */
    struct calibration calibration;
};

/* If the kind can't be measured, these two add a result that says why. The first knows that from
 * the profile, and the second from the link of port b, once its cable has been moved. */
bool link_is_out_of_reach(const struct options *options, const struct profile *whole,
                          const struct profile_link *link, struct results *results);
bool link_is_at_other_speed(const struct run_request *whole, const struct profile_link *link,
                            struct results *results);

/* On the model the kind gets a switch of its own. Close it afterwards, also after an error. */
int link_run_open(struct link_run *run, const struct options *options,
                  const struct run_request *whole, const struct profile_link *link,
                  struct error *error);
void link_run_close(struct link_run *run);

/* A pass may rest on more headroom than the profile gives the kind, as it does once the switch has
 * been mended. But if a port has another kind's headroom, the cable may be in the wrong port, and
 * the verdict is withdrawn. So is a rehearsal's pass that rests on a guess at the cell size. */
void link_check_results(const struct profile *whole, const struct profile_link *link,
                        struct results *results);
