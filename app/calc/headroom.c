/* The verdict's formula, and the published ones beside it. */
#include <errno.h>

#include "app/calc/calculator.h"
#include "app/calc/sizing.h"
#include "pfc_engine/formula/published.h"
#include "pfc_engine/formula/ratio.h"
#include "pfc_engine/formula/sonic.h"
#include "traffic/frame/pause.h"

/* The chip that was named, or else the first Spectrum whose cells are no smaller. */
static const struct chip *nearest_spectrum(const struct options *options, int64_t cell_bytes)
{
    const char *name = options_cell(options);
    const struct chip *nearest = name ? chip_find(name) : NULL;
    if (nearest && nearest->spectrum > 0)
        return nearest;
    for (nearest = chips; nearest[1].spectrum > 0 && nearest->cell_bytes < cell_bytes;)
        nearest++;
    return nearest;
}

static void add_sonic(const struct options *options, const struct sizing *sizing,
                      struct result *result)
{
    const int64_t mtu = options->value[OPTION_MTU];
    struct sonic_port port = {
        .chip = nearest_spectrum(options, sizing->storage.cell_bytes),
        .speed_bps = sizing->link.speed_bps,
        .cable_mm = sizing->link.cable_mm,
        .mtu = mtu,
        .lossless_mtu = min_i64(mtu, SONIC_LOSSLESS_MTU),
        .small_packets_ppm = SONIC_SMALL_PACKETS_PPM,
    };
    const struct sonic_headroom usual = sonic_headroom(&port);
    calculation_count(
        result, "sonic_bytes", "beside it: sonic, as shipped", usual.xoff_bytes,
        "SONiC has it only for Spectrums, so here for %s. Takes the peer from its own "
        "table, and half the packets as large, so that "
        "cells cost only x %.2f.",
        port.chip->name, usual.occupancy_factor);
    port.small_packets_ppm = WHOLE_PPM;
    const struct sonic_headroom worst = sonic_headroom(&port);
    calculation_count(
        result, "sonic_worst_bytes", "beside it: sonic, all small", worst.xoff_bytes,
        "Cells cost x %.0f: it rounds that factor up, and ignores the gaps between frames.",
        worst.worst_factor);
}

static void add_others(const struct options *options, const struct sizing *sizing,
                       struct result *result)
{
    const struct headroom_link *link = &sizing->link;
    const int64_t mtu = options->value[OPTION_MTU];
    const struct annex_n_link annex = {
        .speed_bps = link->speed_bps,
        .max_frame_bytes = link->max_frame_bytes,
        .lossless_frame_bytes = link->lossless_frame_bytes,
        .cable_delay = cable_time(link->cable_mm),
        .interface_delay = link->local_delay,
        .higher_layer_delay = ANNEX_N_HIGHER_LAYER_DELAY,
    };
    calculation_count(result, "basic_bytes", "beside it: basic", headroom_basic_bytes(link, mtu),
                      "Leaves out the pause frame, the port's own delay, the margin and cells.");
    calculation_count(
        result, "annex_n_bytes", "beside it: annex-n", annex_n_delay(&annex).total_bytes,
        "Takes the peer as an interface delay, here the port's own %s, plus 614.4 ns. "
        "No cells.",
        time_text(link->local_delay).text);
    calculation_count(
        result, "mlx5_bytes", "beside it: mlx5",
        mlx5_headroom(link->speed_bps, divide_up(link->cable_mm, 1000), mtu).total_bytes,
        "Fixed constants for one NIC family, whatever the peer, and never under 40G.");
    add_sonic(options, sizing, result);
}

static void add_switch(const struct options *options, int64_t each, struct result *result)
{
    const int64_t ports = options->value[OPTION_PORTS];
    const int64_t priorities = options->value[OPTION_PRIORITIES];
    const int64_t total = ratio_up(each, ports * priorities, 1);
    if (ports * priorities > 1)
        calculation_count(result, "switch_bytes", "for the switch", total,
                          "%s x %ld ports x %ld priorities", grouped(each).text, (long)ports,
                          (long)priorities);
    warning_check_total(result, total, ports * priorities, options->value[OPTION_BUFFER],
                        "the switch's buffer");
}

static int read_link(const struct options *options, struct sizing *sizing, struct error *error)
{
    struct sizing_choices choices;
    if (options_need_either(options, OPTION_SPEED, OPTION_FROM, error) != 0 ||
        sizing_read_options(options, options->value[OPTION_SPEED], &choices, error) != 0)
        return -EINVAL;
    *sizing = sizing_usual(options_or(options, OPTION_SPEED, choices.peer_speed_bps),
                           options->value[OPTION_CABLE], options->value[OPTION_MTU]);
    return sizing_apply(&choices, sizing, error);
}

static int work(const struct options *options, struct result *result, struct error *error)
{
    struct sizing sizing;
    if (read_link(options, &sizing, error) != 0)
        return -EINVAL;
    const int64_t configured = options->value[OPTION_HEADROOM];
    sizing.covers_every_chip = configured != UNSET;
    const bool without_cells = sizing.storage.cell_bytes == 0 && configured == UNSET;
    const struct buffer_need in_cells = sizing_need(&sizing);
    if (without_cells) {
        sizing.storage.cell_bytes = 1;
        sizing.cell_source = "as none was given";
    }
    const struct buffer_need need = sizing_need(&sizing);
    sizing_describe(&sizing, result);
    result_count(result, "required_frames", need.frames);
    result_count(result, "headroom_bytes", need.bytes);
    add_switch(options, need.bytes, result);
    add_others(options, &sizing, result);
    warning_check_pause(result, PAUSE_MAX_QUANTA, sizing.link.speed_bps, need.bytes,
                        sizing.link.speed_bps);

    if (configured != UNSET)
        sizing_judge(&sizing, configured, result);
    else
        result_measured(result, "Each lossless priority needs %s B above XOFF, for %s.",
                        grouped(need.bytes).text, sizing_summary(&sizing).text);
    if (without_cells)
        calculation_say(
            result, "That is without cells: in cells of %d B it takes %s B. Give --chip or --cell.",
            ASSUMED_CELL_BYTES, grouped(in_cells.bytes).text);
    return 0;
}

const struct calculator headroom_calculator = {
    {"calc headroom", NULL, "The verdict's own formula, with the published ones beside it.",
     "--speed 100G --cable 50m --response 1.5us --chip trident-3",
     FORMULA_OPTIONS(
         {OPTION_SPEED, NULL, "the link's speed (required, unless --from gives it)"}, CABLE_OPTION,
         {OPTION_MTU, "1500", "the largest frame of any priority is this plus 22"}, SIZING_OPTIONS,
         {OPTION_HEADROOM, NULL, "a configured headroom to pass or fail"},
         {OPTION_PORTS, "1", "ports that may need their headroom at once"},
         {OPTION_PRIORITIES, "1", "lossless priorities on each"},
         {OPTION_BUFFER, NULL, "the switch's buffer, in which all that must fit"})},
    "The headroom test's formula, at the frame size that needs most buffer. The figures beside it "
    "decide nothing.",
    work,
};
