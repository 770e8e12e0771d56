/* Where a run's calibration comes from: the profile's file, or a modelled loopback. */
#pragma once

#include "app/testbed/testbed.h"
#include "pfc_engine/config/calibration.h"

/* The setup of a calibration: no device, and so no addresses. */
struct setup calibration_setup(const struct setup *setup);

/* Before a run with --model: has the model play the tester of the profile's calibration file. A
 * file that has yet to be written leaves the preset's card. */
int calibration_rehearse(struct profile *profile, struct error *error);
/* `calibration` is left with no ports if the run is to go without. */
int calibration_for_run(const struct profile *profile, bool on_model,
                        struct calibration *calibration, struct error *error);
/* `generate` and `serve` call this before they open a port. It refuses a file that can't be used,
 * and only warns of one that is yet to be written, since most streams need no calibration. */
int calibration_for_streams(const struct profile *profile, bool on_model,
                            struct calibration *calibration, struct error *error);
/* Fills in the one figure that streams use, where the model has no file to take it from. It is
 * slow, so it waits until the figure is needed. */
void calibration_measure_model_receive_rate(const struct profile *profile,
                                            struct calibration *calibration);
/* Turns what procedures_run() said of a calibration into an error with the place and the remedy. */
void calibration_refuse(const struct profile *profile, struct error *error);
