/* The modelled device. */
#include "app/profile/keys/rows.h"

static int resolve(struct profile *profile, struct error *error)
{
    struct model_config *model = &profile->model;
    unless_set(&model->resume, model->response);
    unless_set(&model->slow_response, 4 * model->response);
    unless_set(&model->xon_bytes, model->xoff_bytes * 9 / 10);
    unless_set(&model->watchdog_restore, model->watchdog_detect);
    if (model->xon_bytes < model->xoff_bytes)
        return 0;
    error_set(error, 0, "%s is not below model.xoff, %s. Lower it",
              quantity_text(QUANTITY_SIZE, model->xon_bytes).text,
              quantity_text(QUANTITY_SIZE, model->xoff_bytes).text);
    return profile_blame(profile, &model->xon_bytes, NULL, "model.xon", error);
}

/* clang-format off */
static const struct key rows[] = {
    {"model.response", IN_PROFILE(model.response), TIME(0, SECOND), .preset = "1.2us",
     .help = "From a pause's last bit to the latest start of a frame."},
    {"model.response_jitter", IN_PROFILE(model.response_jitter), TIME(0, SECOND), .preset = "0",
     .help = "Each response is up to this much longer or shorter."},
    {"model.resume", IN_PROFILE(model.resume), TIME(0, SECOND), .unless_set = "model.response",
     .help = "From an XON's last bit to the earliest start of a frame."},
    {"model.timer", IN_PROFILE(model.timer), CHOICE("receipt", "stop"), .preset = "receipt",
     .help = "When the pause timer starts."},
    {"model.pause_delay", IN_PROFILE(model.pause_delay), TIME(0, SECOND), .preset = "1us",
     .help = "From crossing a threshold until the switch's own pause is ready to go."},
    {"model.latency", IN_PROFILE(model.latency), TIME(0, 100 * MILLISECOND), .preset = "300ns",
     .help = "Forwarding latency, from last bit in to first bit out."},
    {"model.xoff", IN_PROFILE(model.xoff_bytes), BUFFER_SIZE(1), .preset = "200KiB",
     .help = "The occupancy that sends XOFF."},
    {"model.xon", IN_PROFILE(model.xon_bytes), BUFFER_SIZE(0), .unless_set = "90% of model.xoff",
     .help = "The occupancy that sends XON."},
    {"model.headroom", IN_PROFILE(model.headroom_bytes), BUFFER_SIZE(0), .preset = "128KiB",
     .help = "The room above XOFF."},
    {"model.cell", IN_PROFILE(model.cell_bytes), SIZE(1, MAX_FRAME_BYTES), .preset = "208",
     .help = "The buffer's cell size; 1 for none."},
    {"model.watchdog.detect", IN_PROFILE(model.watchdog_detect), TIME(0, 60 * SECOND),
     .preset = "0", .help = "A queue paused this long is dropped; 0 for no watchdog."},
    {"model.watchdog.restore", IN_PROFILE(model.watchdog_restore), TIME(0, 60 * SECOND),
     .unless_set = "model.watchdog.detect",
     .help = "It is served again after this long without a pause."},
    {"model.faults", IN_PROFILE(model.faults), .type = KEY_FAULTS, .unless_set = "none",
     .help = "Faults to plant."},
    {"model.fault_period", IN_PROFILE(model.fault_period), COUNT(1, 1000000000), .preset = "200",
     .help = "An occasional fault strikes once, at random, in every so many chances."},
    {"model.slow_response", IN_PROFILE(model.slow_response), TIME(0, 10 * SECOND),
     .unless_set = "4 x model.response", .help = "The response of sometimes-slow's slow pauses."},
    {0},
};
/* clang-format on */

const struct key_table model_switch_keys = {rows, resolve};
