/* sonic and cells: the two that turn on the chip. */
#include <errno.h>

#include "app/calc/calculator.h"
#include "app/text/quantity.h"
#include "pfc_engine/formula/buffer.h"
#include "pfc_engine/formula/sonic.h"

static void write_delay(const struct sonic_port *port, const struct sonic_headroom *out,
                        struct result *result)
{
    const struct unit_text speed = speed_text(port->speed_bps);
    sheet_count(result, "port_mtu_bytes", "a frame that delays the pause", port->mtu, "the MTU");
    sheet_line(result, "cable_bytes", "the cable, both ways", out->cable_bytes,
               "2 x %s x %s / 198,000 km/s / 8", sheet_length(port->cable_mm).text, speed.text);
    sheet_line(result, "gearbox_bytes", "the gearbox, both ways", out->gearbox_bytes,
               "2 x %s x %s / 8.192", sheet_time(port->gearbox_delay).text, speed.text);
    sheet_line(result, "mac_phy_bytes", "MAC and PHY", out->mac_phy_bytes, "0.8 KiB");
    sheet_line(result, "peer_bytes", "the peer's response", out->peer_bytes, "%g quanta x 64",
               out->peer_bytes / QUANTUM_BYTES);
    sheet_line(result, "tile_bytes", "between tiles", out->tile_bytes,
               "120 ns x %s / 8 on Spectrum-4 and -5", speed.text);
    sheet_line(result, "delay_bytes", "the delay", out->delay_bytes, "the sum");
}

static void write_sizes(const struct sonic_port *port, const struct sonic_headroom *out,
                        struct result *result)
{
    const double small = (double)port->small_packets_ppm / 1e4;
    sheet_line(result, "worst_factor", "cells, at worst", out->worst_factor,
               "for cells of %ld B, rounded up", (long)port->chip->cell_bytes);
    sheet_line(result, "small_bytes_percent", "bytes taken as small", out->small_bytes_percent,
               "64 / (%g%% x 64 + %g%% x %ld)", small, 100 - small, (long)port->lossless_mtu);
    sheet_line(result, "occupancy_factor", "cells, for that mix", out->occupancy_factor,
               "1 + %.2f%% x (%.0f - 1)", out->small_bytes_percent, out->worst_factor);
    sheet_count(result, "xoff_bytes", "xoff, which is the headroom", out->xoff_bytes,
                "%ld + %.1f x %.4f up to a KiB, + %ld", (long)port->lossless_mtu, out->delay_bytes,
                out->occupancy_factor, (long)out->compensation_bytes);
    sheet_count(result, "xon_bytes", "xon", out->xon_bytes, "the chip's pipeline%s",
                port->eight_lanes ? ", twice for 8 lanes" : "");
    sheet_count(result, "size_bytes", "size", out->size_bytes, "%s",
                port->shared_pool   ? "xon alone: xoff is in the shared pool"
                : port->eight_lanes ? "xon + xoff + the MTU, up to a KiB"
                                    : "xon + xoff");
}

static int work_sonic(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    const struct sonic_port port = {
        .chip = chip_find(flags->text[FLAG_ASIC]),
        .speed_bps = in[FLAG_SPEED],
        .cable_mm = in[FLAG_CABLE],
        .mtu = in[FLAG_MTU],
        .lossless_mtu = in[FLAG_LOSSLESS_MTU],
        .small_packets_ppm = in[FLAG_SMALL_PACKETS],
        .gearbox_delay = in[FLAG_GEARBOX],
        .eight_lanes = in[FLAG_LANES] == 8,
        .shared_pool = flags->text[FLAG_SHARED_POOL] != NULL,
    };
    if (!port.chip || port.chip->spectrum == 0)
        return error_set(error, -EINVAL,
                         "--asic: \"%.80s\" is not one of spectrum-1 to spectrum-6, which this "
                         "formula is for. For another chip use calc headroom",
                         flags->text[FLAG_ASIC]);
    const struct sonic_headroom out = sonic_headroom(&port);
    write_delay(&port, &out, result);
    write_sizes(&port, &out, result);
    if (port.small_packets_ppm < WHOLE_PPM)
        result_note(result, "That mix is not the worst case. --small-packets 100%% is.");
    result_judge(result, VERDICT_PASS, "On %s, SONiC sets xoff to %s, xon to %s and size to %s B.",
                 port.chip->name, grouped(out.xoff_bytes).text, grouped(out.xon_bytes).text,
                 grouped(out.size_bytes).text);
    return 0;
}

const struct calculator sonic_calculator = {
    "sonic",
    {"calc sonic", NULL, "The buffer profile that SONiC works out on a Spectrum chip.",
     "--asic spectrum-3 --speed 200G --cable 40m --shared-pool",
     USES({FLAG_ASIC, flag_required, "spectrum-1 to spectrum-6"}, SPEED_FLAG, CABLE_FLAG,
          {FLAG_MTU, "9100", "the port's MTU"},
          {FLAG_LOSSLESS_MTU, "1024", "the MTU of lossless traffic"},
          {FLAG_SMALL_PACKETS, "50%", "the share of packets that are 64 B"},
          {FLAG_LANES, "4", "the port's lanes"}, {FLAG_GEARBOX, "0", "a gearbox's delay, one way"},
          {FLAG_SHARED_POOL, NULL, "the switch has a shared headroom pool"})},
    "As in sonic-swss e6b0c5b. Older releases, and most shipped tables, give other figures.",
    work_sonic,
};

static void write_waste(const char *name, const char *label, struct cell_waste waste,
                        struct result *result)
{
    sheet_line(result, name, label, waste.factor, "%ld B of cells / (%ld + 20)",
               (long)waste.room_bytes, (long)waste.frame_bytes);
}

static int work_cells(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    struct storage storage = {.min_frame_bytes = in[FLAG_MIN_FRAME]};
    if (flags_need_either(flags, FLAG_CELL, FLAG_CHIP, error) != 0 ||
        flags_not_both(flags, FLAG_CELL, FLAG_CHIP, error) != 0 ||
        quantity_parse_cell(flags->text[flags->text[FLAG_CELL] ? FLAG_CELL : FLAG_CHIP],
                            &storage.cell_bytes, error) != 0)
        return -EINVAL;
    if (in[FLAG_MIN_FRAME] > in[FLAG_MAX_FRAME])
        return error_set(error, -EINVAL, "--min-frame is over --max-frame. Lower it");
    const struct cell_waste worst = buffer_worst_waste(storage, in[FLAG_MAX_FRAME]);
    result_parameter(result, "cell_bytes", (double)storage.cell_bytes);
    sheet_count(result, "worst_frame_bytes", "the worst frame size", worst.frame_bytes,
                "of all from %ld to %ld", (long)in[FLAG_MIN_FRAME], (long)in[FLAG_MAX_FRAME]);
    write_waste("worst_factor", "buffer for a wire byte there", worst, result);
    if (in[FLAG_FRAME_SIZE] != UNSET)
        write_waste("frame_factor", "and at the given size",
                    buffer_waste_at(storage.cell_bytes, in[FLAG_FRAME_SIZE]), result);
    result_judge(result, VERDICT_PASS,
                 "In cells of %ld B, frames of %ld B are the worst: each byte of wire time takes "
                 "%.3f B of buffer.",
                 (long)storage.cell_bytes, (long)worst.frame_bytes, worst.factor);
    return 0;
}

const struct calculator cells_calculator = {
    "cells",
    {"calc cells", NULL, "How much more buffer than wire time a frame takes, at worst.",
     "--cell 208",
     USES({FLAG_CELL, NULL, "the size of the buffer's cells"},
          {FLAG_CHIP, NULL, "or the chip, such as trident-3 or spectrum-4"},
          {FLAG_MIN_FRAME, "64", "the smallest frame"}, {FLAG_MAX_FRAME, "9216", "the largest"},
          {FLAG_FRAME_SIZE, NULL, "one more size to show"})},
    "A frame takes whole cells, and 20 bytes more of wire time than its size. A descriptor in the "
    "first cell is not counted.",
    work_cells,
};
