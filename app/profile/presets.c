/* This project measured no figure here. docs/reference/model.md says where each is from. */
#include "app/profile/presets.h"

#include <stdlib.h>

#include "app/profile/value.h"
#include "app/profile/writer.h"
#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/formula/buffer.h"
#include "pfc_engine/formula/chip.h"

enum {
    CARDS = MODEL_NIC_X520,
    XON_OFFSET_BYTES = 18 * 1024,
    LEAK_OUT_FRAMES = 32,
    /* A stock switch has its headroom set for this much cable, and a quarter to spare. */
    STOCK_CABLE_MM = 100000,
    STOCK_MARGIN_PPM = 250000,
    STOCK_PMAX_PPM = 50000
};
#define STOCK_RESPONSE (650 * NANOSECOND)
/* What 32 of the shortest frames take at 100G. */
#define LEAK_OUT_TIME (164 * NANOSECOND)

const char *const preset_nics[] = {"ideal", "connectx-6", "connectx-7", "e810", "x520", NULL};

/* clang-format off */
static const struct {
    const char *key;
    const char *values[CARDS];
} card_keys[] = {
    /*                              connectx-6  connectx-7  e810      x520 */
    {"model.tester.stamps",        {"rx",       "rx",       "tx-rx",  "none"}},
    {"model.tester.pauses",        {"counters", "counters", "none",   "frames"}},
    {"model.tester.counts",        {"obeying",  "obeying",  "always", "always"}},
    {"model.tester.response",      {"900ns",    "900ns",    "900ns",  "900ns"}},
    {"model.tester.frame_cost",    {"25ns",     "25ns",     "25ns",   "25ns"}},
    {"model.tester.send_rate",     {"28Mpps",   "35Mpps",   "28Mpps", "15Mpps"}},
    {"model.tester.port_send_rate", {"99Mpps",  "99Mpps",   "77Mpps", "15Mpps"}},
    {"model.tester.scheduled_sending", {"false", "true",    "false",  "false"}},
    {"model.tester.receive_rate",  {"40Mpps",   "40Mpps",   "40Mpps", "23Mpps"}},
    {"model.tester.bus_rate",      {"200G",     "400G",     "100G",   "20G"}},
    {"model.tester.card_ports",    {"2",        "1",        "2",      "2"}},
    {"model.tester.bus_latency",   {"600ns",    "600ns",    "600ns",  "600ns"}},
    {"model.tester.bus_jitter",    {"150ns",    "150ns",    "150ns",  "150ns"}},
    {"model.tester.control_queue", {"turns",    "turns",    "turns",  "turns"}},
    {"model.tester.status_time",   {"1ms",      "1ms",      "100us",  "100us"}},
    {"model.tester.clock_time",    {"1.2us",    "1.2us",    "2.4us",  "2.4us"}},
    {"model.tester.stamp_time",    {"0",        "0",        "220us",  "0"}},
    {"model.tester.stamp_step",    {"4ns",      "4ns",      "2ns",    "6ns"}},
    {"model.tester.phy_delay",     {"350ns",    "350ns",    "350ns",  "350ns"}},
    {"model.tester.fec_batches",   {"true",     "true",     "true",   "true"}},
};
#define RECEIVE_COST (33 * NANOSECOND)

struct stock_switch {
    const char *chip;
    int64_t xoff_cells; /* of one port and priority, in an empty switch */
    int64_t jitter_cells;
    int64_t pause_delay_ns;
    int64_t intake_mpps;
};

/* The last row is for any chip without one. */
static const struct stock_switch switches[] = {
    {"spectrum-1",  60000,  4,   400, 100},
    {"spectrum-2",  164884, 4,   400, 100},
    {"spectrum-3",  164884, 4,   400, 250},
    {"spectrum-4",  164884, 4,   140, 250},
    {"spectrum-5",  164884, 4,   140, 250},
    {"spectrum-6",  164884, 4,   500, 250},
    {"trident-2",   4898,   4,   500, 100},
    {"trident-3",   59605,  4,   500, 100},
    {"trident-4",   99804,  5,   500, 250},
    {"tomahawk-1",  6542,   4,   500, 100},
    {"tomahawk-2",  19994,  4,   500, 100},
    {"tomahawk-3",  22026,  4,   500, 250},
    {"tomahawk-5",  120117, 4,   500, 250},
    {"tomahawk-6",  210000, 500, 500, 250},
    {"silicon-one", 9923,   20,  500, 250},
    {"jericho-2",   9874,   100, 500, 250},
    {NULL,          80000,  4,   500, 250},
};
/* clang-format on */

/* For a key whose field is one number. */
static void preset(struct profile *profile, const char *path, int64_t value)
{
    if (!profile_gives(profile, path))
        *(int64_t *)value_field(key_named(path), profile) = value;
}

static void apply_card(struct profile *profile, enum model_nic nic)
{
    struct error error;
    for (size_t i = 0; i < COUNT_OF(card_keys); i++)
        if (!profile_gives(profile, card_keys[i].key) &&
            value_store(key_named(card_keys[i].key), profile, &card_keys[i].values[nic - 1], 1,
                        &error) != 0)
            abort();
    if (!profile_gives(profile, "model.tester.frame_cost"))
        preset(profile, "model.tester.receive_cost", RECEIVE_COST);
}

/* A profile that sets a threshold of its own has a buffer of its own. */
static void apply_buffer(struct profile *profile, const struct stock_switch *stock)
{
    const struct declared *declared = &profile->setup.declared;
    const int64_t xoff = stock->xoff_cells * profile->model_chip->cell_bytes;
    if (profile_gives(profile, "model.xoff") || profile_gives(profile, "model.buffer.shared"))
        return;
    preset(profile, "model.xoff", xoff);
    preset(profile, "model.xon", xoff - XON_OFFSET_BYTES);
    preset(profile, "model.buffer.shared", 2 * xoff);
    preset(profile, "model.buffer.descriptors", 2 * divide_up(xoff, profile->model.cell_bytes));
    if (declared->ecn_kmin_bytes != UNSET || declared->ecn_kmax_bytes != UNSET ||
        profile_gives(profile, "model.ecn.kmin") || profile_gives(profile, "model.ecn.kmax"))
        return;
    preset(profile, "model.ecn.kmin", min_i64(MIB, xoff / 5));
    preset(profile, "model.ecn.kmax", min_i64(2 * MIB, xoff / 2));
    if (declared->ecn_pmax_ppm == UNSET)
        preset(profile, "model.ecn.pmax", STOCK_PMAX_PPM);
}

static int64_t stock_headroom(const struct profile *profile, int64_t speed_bps, picos pause_delay)
{
    const struct headroom_link link = {.speed_bps = speed_bps,
                                       .max_frame_bytes = JUMBO_FRAME_BYTES,
                                       .local_delay = pause_delay,
                                       .cable_mm = STOCK_CABLE_MM,
                                       .peer_response = allowance_for_peer(speed_bps),
                                       .lossless_frame_bytes = JUMBO_FRAME_BYTES,
                                       .margin = {.ppm = STOCK_MARGIN_PPM}};
    const struct storage storage = {.cell_bytes = profile->model.cell_bytes,
                                    .min_frame_bytes = MIN_FRAME_BYTES};
    return buffer_need(&link, storage).bytes;
}

/* `otherwise`, unless the model is to be a declared switch. */
static int64_t modelled_cell(const struct profile *profile, int64_t otherwise)
{
    const int64_t declared = profile->setup.declared.cell_bytes;
    return profile->whole && declared > 0 ? declared : otherwise;
}

static void apply_chip(struct profile *profile)
{
    const int64_t speed = profile->setup.ports[profile->setup.sender].speed_bps;
    const struct stock_switch *stock = switches;
    while (stock->chip && strcmp(stock->chip, profile->model_chip->name) != 0)
        stock++;
    preset(profile, "model.cell", modelled_cell(profile, profile->model_chip->cell_bytes));
    preset(profile, "model.threshold_jitter", stock->jitter_cells);
    preset(profile, "model.pause_delay", stock->pause_delay_ns * NANOSECOND);
    preset(profile, "model.headroom",
           stock_headroom(profile, speed, stock->pause_delay_ns * NANOSECOND));
    preset(profile, "model.intake.rate", stock->intake_mpps * 1000000);
    preset(profile, "model.ecn.not_ect", true);
    apply_buffer(profile, stock);
    if (profile_gives(profile, "model.response"))
        return;
    preset(profile, "model.response", STOCK_RESPONSE);
    if (profile_gives(profile, "model.leak_out.frames"))
        return;
    preset(profile, "model.leak_out.frames", LEAK_OUT_FRAMES);
    preset(profile, "model.leak_out.bytes", wire_bytes(LEAK_OUT_TIME, speed));
}

static void preset_if_declared(struct profile *profile, const char *path, int64_t value)
{
    if (value != UNSET)
        preset(profile, path, value);
}

/* A kind of link is rehearsed on the switch that the profile declares, and not on a stock one. */
static void apply_declared(struct profile *profile)
{
    const struct setup *setup = &profile->setup;
    const struct declared *declared = &setup->declared;
    struct model_config *model = &profile->model;
    preset(profile, "model.cell", modelled_cell(profile, model->cell_bytes));
    preset_if_declared(profile, "model.headroom", declared->headroom_bytes);
    if (!profile_gives(profile, "model.headroom"))
        memcpy(model->extra_headroom_bytes, declared->extra_headroom_bytes,
               sizeof(model->extra_headroom_bytes));
    preset_if_declared(profile, "model.buffer.headroom_pool",
                       setup->deployment.headroom_pool_bytes);
    preset_if_declared(profile, "model.watchdog.detect", setup->watchdog);
    preset_if_declared(profile, "model.watchdog.restore", declared->watchdog_restore);
    preset_if_declared(profile, "model.watchdog.poll", declared->watchdog_poll);
    if (declared->watchdog_action != WATCHDOG_ANY)
        preset(profile, "model.watchdog.action", declared->watchdog_action - WATCHDOG_DROPS);
}

/* All the kinds of link have one tester and one chip. */
static void choose_for_rehearsal(struct profile *profile)
{
    const struct setup *setup = profile->whole ? &profile->whole->setup : &profile->setup;
    int64_t fastest = 0;
    for (size_t i = 0; i < setup->port_count; i++)
        fastest = max_i64(fastest, setup->ports[i].speed_bps);
    const enum model_nic connectx =
        fastest > 200 * GIGABIT ? MODEL_NIC_CONNECTX_7 : MODEL_NIC_CONNECTX_6;
    preset(profile, "model.tester.nic", fastest > 10 * GIGABIT ? connectx : MODEL_NIC_X520);
    if (!profile_gives(profile, "model.chip") && fastest >= 10 * GIGABIT &&
        setup->device_kind == DEVICE_SWITCH && profile->model.device != MODEL_PLAIN)
        profile->model_chip = chip_find(fastest > 100 * GIGABIT ? "tomahawk-5" : "trident-3");
}

void presets_apply(struct profile *profile)
{
    preset(profile, "model.tester.nic", MODEL_NIC_IDEAL);
    if (profile->is_rehearsal && profile->port_count > 0)
        choose_for_rehearsal(profile);
    if (profile->model.tester.nic != MODEL_NIC_IDEAL)
        apply_card(profile, (enum model_nic)profile->model.tester.nic);
    if (profile->setup.fec == FEC_OFF)
        preset(profile, "model.tester.fec", true);
    if (profile->model_chip)
        apply_chip(profile);
    if (profile->whole)
        apply_declared(profile);
    if (profile->model.declares_delay && (profile->is_rehearsal || profile->port_count == 0))
        preset(profile, "deployment.local_delay", profile->model.pause_delay);
}

void presets_replace(struct profile *profile, const char *path, int64_t value)
{
    const struct key *key = key_named(path);
    preset(profile, path, key->choices ? value : max_i64(key->least, min_i64(key->most, value)));
}
