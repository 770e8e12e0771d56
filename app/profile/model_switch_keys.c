/* The modelled device. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "app/profile/key_table.h"
#include "app/profile/value.h"
#include "pfc_engine/formula/chip.h"

#define USUAL_DCQCN_TIMER (55 * MICROSECOND)

enum {
    USUAL_PMAX_PPM = 200000,
    DCQCN_TIMER_FRAMES = 110,
    LARGEST_ALPHA = 64
};

/* "0.125" or "1/8", in parts per million. False if it is neither, or is out of range. */
static bool read_ratio(const char *text, double least, double most, int64_t *ppm)
{
    char *end = NULL;
    double ratio = strtod(text, &end);
    if (end != text && *end == '/')
        ratio /= strtod(end + 1, &end);
    if (end == text || *end != '\0' || !(ratio >= least && ratio <= most))
        return false;
    *ppm = llround(ratio * WHOLE_PPM);
    return true;
}

/* A field of 0 is one that was not set, so a fraction of 0 is kept as one in a million. */
static int parse_fraction(const char *text, void *field, struct error *error)
{
    int64_t *ppm = field;
    const bool valid =
        quantity_has_unit(QUANTITY_SHARE, text)
            ? value_parse_in_range(QUANTITY_SHARE, (struct count_range){0, WHOLE_PPM}, text, ppm,
                                   error) == 0
            : read_ratio(text, 0, 1, ppm);
    if (!valid)
        return error_set(
            error, -EINVAL,
            "\"%.80s\" is not a fraction from 0 to 1. Give one such as 0.2 or \"20%%\"", text);
    *ppm = max_i64(1, *ppm);
    return 0;
}

static int parse_alpha(const char *text, void *field, struct error *error)
{
    if (read_ratio(text, 1.0 / (2 * LARGEST_ALPHA), LARGEST_ALPHA, field))
        return 0;
    return error_set(error, -EINVAL,
                     "\"%.80s\" is not a ratio from 1/%d to %d. Give one such as "
                     "2 or \"1/8\"",
                     text, 2 * LARGEST_ALPHA, LARGEST_ALPHA);
}

static int parse_priority(const char *text, void *field, struct error *error)
{
    int64_t priority = 0;
    const int status = value_parse_in_range(QUANTITY_COUNT, (struct count_range){0, PRIORITIES - 1},
                                            text, &priority, error);
    if (status == 0)
        *(uint8_t *)field |= (uint8_t)(1U << priority);
    return status;
}

static int parse_chip(const char *text, void *field, struct error *error)
{
    *(const struct chip **)field = chip_find(text);
    if (chip_find(text) || strcasecmp(text, "none") == 0)
        return 0;
    error_set(error, 0, "\"%.80s\" is no known chip. Give one of none", text);
    for (const struct chip *each = chips; each->name; each++)
        text_append(error->text, sizeof(error->text), ", %s", each->name);
    return -EINVAL;
}

static const struct key_custom chip = {sizeof(const struct chip *), false,
                                       "a chip such as \"trident-3\"", parse_chip};
static const struct key_custom fraction = {sizeof(int64_t), false, "0 to 1, or a percentage",
                                           parse_fraction};
static const struct key_custom alpha = {sizeof(int64_t), false, "a ratio from 1/128 to 64",
                                        parse_alpha};
static const struct key_custom priorities = {sizeof(uint8_t), true, "a list, each 0 to 7",
                                             parse_priority};

/* What the model is not told, it takes from what the device is declared to be. */
static int resolve_marking(struct profile *profile, struct error *error)
{
    const struct declared *declared = &profile->setup.declared;
    const int64_t xoff = profile->model.xoff_bytes;
    struct ecn_config *ecn = &profile->model.ecn;
    if (ecn->pmax_ppm == 0)
        ecn->pmax_ppm = declared->ecn_pmax_ppm != UNSET ? declared->ecn_pmax_ppm : USUAL_PMAX_PPM;
    if (keys_check_order(profile, &ecn->kmin_bytes, "model.ecn.kmin", ecn->kmax_bytes,
                         "model.ecn.kmax", error) != 0)
        return -EINVAL;
    const int64_t usual_kmin =
        declared->ecn_kmin_bytes != UNSET ? declared->ecn_kmin_bytes : xoff / 5;
    const int64_t usual_kmax =
        declared->ecn_kmax_bytes != UNSET ? declared->ecn_kmax_bytes : xoff * 4 / 5;
    unless_set(&ecn->kmax_bytes, max_i64(usual_kmax, ecn->kmin_bytes));
    unless_set(&ecn->kmin_bytes, min_i64(usual_kmin, ecn->kmax_bytes));
    return 0;
}

static int resolve(struct profile *profile, struct error *error)
{
    struct model_config *model = &profile->model;
    const struct setup *setup = &profile->setup;
    const struct ets_table *ets = &setup->declared.ets;
    unless_set(&model->resume, model->response);
    unless_set(&model->slow_response, 4 * model->response);
    unless_set(&model->xon_bytes, model->xoff_bytes * 9 / 10);
    unless_set(&model->intake.headroom_bytes, model->headroom_bytes);
    unless_set(&model->watchdog_restore, model->watchdog_detect);
    unless_set(&model->dcqcn.timer,
               max_i64(USUAL_DCQCN_TIMER,
                       DCQCN_TIMER_FRAMES * slot_time(setup->traffic.frame_bytes,
                                                      setup->ports[setup->receiver].speed_bps)));
    for (int priority = 0; priority < PRIORITIES; priority++)
        model->share_ppm[priority] = ets->strict >> priority & 1 ? 0 : ets->share_ppm[priority];
    if (model->xon_bytes < model->xoff_bytes)
        return resolve_marking(profile, error);
    error_set(error, 0, "%s is not below model.xoff, %s. Lower it",
              quantity_text(QUANTITY_SIZE, model->xon_bytes).text,
              quantity_text(QUANTITY_SIZE, model->xoff_bytes).text);
    return profile_blame(profile, &model->xon_bytes, NULL, "model.xon", error);
}

/* clang-format off */
static const struct key rows[] = {
    {"model.chip", IN_PROFILE(model_chip), .type = KEY_CUSTOM, .custom = &chip,
     .unless_set = "none; with --model and ports of 10G or more, a chip of their speed",
     .help = "A stock switch with this chip. It sets the model keys that are not given."},
    {"model.response", IN_PROFILE(model.response), TIME(0, SECOND), .default_text = "1.2us",
     .help = "From a pause's last bit to the latest start of a frame."},
    {"model.response_jitter", IN_PROFILE(model.response_jitter), TIME(0, SECOND), .default_text = "0",
     .help = "Each response is up to this much longer or shorter."},
    {"model.leak_out.frames", IN_PROFILE(model.leak_out_frames), COUNT(0, 100000), .default_text = "0",
     .help = "How many frames are already past the scheduler, and still leave after "
             "model.response."},
    {"model.leak_out.bytes", IN_PROFILE(model.leak_out_bytes), BUFFER_SIZE(0), .default_text = "1024MiB",
     .help = "The most bytes that those frames may come to."},
    {"model.resume", IN_PROFILE(model.resume), TIME(0, SECOND), .unless_set = "model.response",
     .help = "From an XON's last bit to the earliest start of a frame."},
    {"model.timer", IN_PROFILE(model.timer), CHOICE("receipt", "stop"), .default_text = "receipt",
     .help = "When the pause timer starts."},
    {"model.pause_delay", IN_PROFILE(model.pause_delay), TIME(0, SECOND), .default_text = "1us",
     .help = "From crossing a threshold until the switch's own pause is ready to go."},
    {"model.latency", IN_PROFILE(model.latency), TIME(0, 100 * MILLISECOND), .default_text = "300ns",
     .help = "Forwarding latency, from last bit in to first bit out."},
    {"model.xoff", IN_PROFILE(model.xoff_bytes), BUFFER_SIZE(1), .default_text = "200KiB",
     .help = "The buffer occupancy at which the model sends XOFF."},
    {"model.xon", IN_PROFILE(model.xon_bytes), BUFFER_SIZE(0), .unless_set = "90% of model.xoff",
     .help = "The buffer occupancy at which the model sends XON."},
    {"model.headroom", IN_PROFILE(model.headroom_bytes), BUFFER_SIZE(0), .default_text = "128KiB",
     .help = "The buffer above the XOFF threshold."},
    {"model.cell", IN_PROFILE(model.cell_bytes), SIZE(1, MAX_FRAME_BYTES), .default_text = "208",
     .help = "The buffer's cell size; 1 for none."},
    {"model.threshold_jitter", IN_PROFILE(model.threshold_jitter_cells), COUNT(0, 100000),
     .default_text = "0",
     .help = "Cells by which XOFF, XON and the drop point together move either way from fill to "
             "fill."},
    {"model.drop_jitter", IN_PROFILE(model.drop_jitter_cells), COUNT(0, 100000), .default_text = "0",
     .help = "Cells by which the drop point alone moves either way."},
    {"model.intake.rate", IN_PROFILE(model.intake.pps), FRAME_RATE, .default_text = "0pps",
     .help = "The most frames a second that a port looks up; 0 for no limit. The rest wait in an "
             "ingress FIFO."},
    {"model.intake.xoff", IN_PROFILE(model.intake.xoff_bytes), BUFFER_SIZE(1), .default_text = "2KiB",
     .help = "The depth of the ingress FIFO at which the port sends XOFF."},
    {"model.intake.headroom", IN_PROFILE(model.intake.headroom_bytes), BUFFER_SIZE(0),
     .unless_set = "model.headroom", .help = "The ingress FIFO's room above that depth."},
    {"model.lossless", IN_PROFILE(model.lossless), .type = KEY_CUSTOM, .custom = &priorities,
     .unless_set = "traffic.priority and device.lossless", .help = "The lossless priorities."},
    {"model.buffer.shared", IN_PROFILE(model.buffer.shared_bytes), BUFFER_SIZE(0), .default_text = "0",
     .help = "A buffer that a switch's ports share. XOFF is then alpha times what is free of it, "
             "and XON is as far below that as model.xon is below model.xoff. 0 for none."},
    {"model.buffer.alpha", IN_PROFILE(model.buffer.alpha_ppm), .type = KEY_CUSTOM, .custom = &alpha,
     .default_text = "1", .help = "The factor of the dynamic threshold."},
    {"model.buffer.headroom_pool", IN_PROFILE(model.buffer.headroom_pool_bytes), BUFFER_SIZE(0),
     .default_text = "0", .help = "The most headroom that a switch's ports hold at once; 0 for no limit."},
    {"model.buffer.descriptors", IN_PROFILE(model.buffer.descriptors), COUNT(0, 100000000), .default_text = "0",
     .help = "The most frames that a switch holds, whatever their size; 0 for no limit."},
    {"model.ecn.kmin", IN_PROFILE(model.ecn.kmin_bytes), BUFFER_SIZE(0),
     .unless_set = "device.ecn.kmin, or 20% of model.xoff",
     .help = "The queue depth, in frame bytes, above which marking begins."},
    {"model.ecn.kmax", IN_PROFILE(model.ecn.kmax_bytes), BUFFER_SIZE(0),
     .unless_set = "device.ecn.kmax, or 80% of model.xoff",
     .help = "The depth above which every frame is marked."},
    {"model.ecn.pmax", IN_PROFILE(model.ecn.pmax_ppm), .type = KEY_CUSTOM, .custom = &fraction,
     .unless_set = "device.ecn.pmax, or 0.2", .help = "The share marked at kmax."},
    {"model.ecn.mark", IN_PROFILE(model.ecn.mark_at), CHOICE("dequeue", "enqueue"), .default_text = "dequeue",
     .help = "When the queue depth is sampled for marking."},
    {"model.ecn.not_ect", IN_PROFILE(model.ecn.drops_not_ect), CHOICE("pass", "drop"), .default_text = "pass",
     .help = "What WRED does on a lossless queue to a frame that it would mark, but that is not "
             "ECN-capable."},
    {"model.switches", IN_PROFILE(model.switches), COUNT(1, MAX_SWITCHES), .default_text = "1",
     .help = "Switches in the device. The ports are dealt out to them in turn."},
    {"model.topology", IN_PROFILE(model.topology), CHOICE("chain", "ring"), .default_text = "chain",
     .help = "How the switches are joined. A ring forwards one way round, so it can deadlock."},
    {"model.dcbx.sends", IN_PROFILE(model.lldp), CHOICE("answers", "always", "never"), .default_text = "answers",
     .help = "When the model sends LLDP: in answer to DCBX in its own dialect, every second, or "
             "never."},
    {"model.dcbx.dialect", IN_PROFILE(model.dcbx_dialect), CHOICE("ieee", "cee"), .default_text = "ieee",
     .help = "The version of DCBX that the model speaks."},
    {"model.dcqcn.cnp_delay", IN_PROFILE(model.dcqcn.cnp_delay), TIME(0, SECOND), .default_text = "2us",
     .help = "From a marked frame's last bit until the modelled NIC's CNP is ready to go."},
    {"model.dcqcn.cnp_interval", IN_PROFILE(model.dcqcn.cnp_interval), TIME(0, 10 * SECOND),
     .default_text = "50us", .help = "The least time between the modelled NIC's CNPs."},
    {"model.dcqcn.timer", IN_PROFILE(model.dcqcn.timer), TIME(MICROSECOND, 10 * SECOND),
     .unless_set = "55us, or 110 frames' time if that is longer",
     .help = "The modelled NIC raises its rate after this long without a CNP."},
    {"model.watchdog.detect", IN_PROFILE(model.watchdog_detect), TIME(0, 60 * SECOND),
     .default_text = "0", .help = "A queue paused this long without a break is in a storm; 0 for no watchdog."},
    {"model.watchdog.restore", IN_PROFILE(model.watchdog_restore), TIME(0, 60 * SECOND),
     .unless_set = "model.watchdog.detect",
     .help = "A queue in a storm is served again after this long without a pause."},
    {"model.watchdog.poll", IN_PROFILE(model.watchdog_poll), TIME(0, 60 * SECOND), .default_text = "0",
     .help = "The watchdog acts only at multiples of this; 0 for at once."},
    {"model.watchdog.action", IN_PROFILE(model.watchdog_action), CHOICE("drop", "forward", "disable"),
     .default_text = "drop",
     .help = "In a storm the watchdog drops the queue's frames, ignores the pauses, or takes the "
             "link down for good."},
    {"model.faults", IN_PROFILE(model.faults), .type = KEY_FAULTS, .unless_set = "none",
     .help = "Faults to plant."},
    {"model.fault_period", IN_PROFILE(model.fault_period), COUNT(1, 1000000000), .default_text = "200",
     .help = "An occasional fault strikes once, at random, in every so many chances. "
             "counters-freeze strikes after so many readings."},
    {"model.slow_response", IN_PROFILE(model.slow_response), TIME(0, 10 * SECOND),
     .unless_set = "4 x model.response",
     .help = "The response time of the slow pauses of the fault sometimes-slow, and the delay that "
             "late-under-load adds."},
    {"model.forwarding_limit", IN_PROFILE(model.forwarding_limit), .type = KEY_RATE,
     .default_text = "60%", .help = "The most that a port sends with the fault slow-forwarding."},
    {0},
};
/* clang-format on */

const struct key_table model_switch_keys = {rows, resolve};
