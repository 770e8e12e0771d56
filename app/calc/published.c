/* Other people's headroom formulas: `calc basic`, `calc annex-n` and `calc mlx5`. */
#include "pfc_engine/formula/published.h"

#include <errno.h>

#include "app/calc/calculator.h"
#include "pfc_engine/formula/headroom.h"

static int work_basic(const struct options *options, struct result *result, struct error *error)
{
    const int64_t *in = options->value;
    const struct unit_text speed = speed_text(in[OPTION_SPEED]);
    const struct headroom_link link = {.speed_bps = in[OPTION_SPEED],
                                       .cable_mm = in[OPTION_CABLE],
                                       .peer_response = in[OPTION_RESPONSE]};
    const int64_t total = headroom_basic_bytes(&link, in[OPTION_MTU]);
    const int64_t cable = headroom_need(&link).term_bytes[TERM_CABLE];
    const int64_t frames = 2 * in[OPTION_MTU];
    const int64_t response = total - cable - frames;
    const int64_t port = total * in[OPTION_QUEUES];
    const int64_t all = port * in[OPTION_PORTS];
    (void)error;
    calculation_count(result, "cable_bytes", "the cable, both ways", cable,
                      "2 x %s x 5 ns x %s / 8", exact_length_text(in[OPTION_CABLE]).text,
                      speed.text);
    calculation_count(result, "response_bytes", "the peer's response", response, "%s x %s / 8",
                      exact_time_text(in[OPTION_RESPONSE]).text, speed.text);
    calculation_count(result, "frames_bytes", "two frames", frames, "2 x %s",
                      grouped(in[OPTION_MTU]).text);
    calculation_count(result, "headroom_bytes", "for a queue", total, "%s + %s + %s",
                      grouped(cable).text, grouped(response).text, grouped(frames).text);
    calculation_count(result, "port_bytes", "for a port", port, "%s x %ld queues",
                      grouped(total).text, (long)in[OPTION_QUEUES]);
    calculation_count(result, "switch_bytes", "for the switch", all, "%s x %ld ports",
                      grouped(port).text, (long)in[OPTION_PORTS]);
    warning_check_total(result, all, in[OPTION_PORTS] * in[OPTION_QUEUES], in[OPTION_BUFFER],
                        "the switch's buffer");
    result_measured(result, "The simple formula gives %s B of headroom a queue.",
                    grouped(total).text);
    return 0;
}

const struct calculator basic_calculator = {
    {"calc basic", NULL, "Headroom as web calculators give it: cable, response and two frames.",
     "--speed 100G --cable 50m --response 1.5us --mtu 1500 --queues 2 --ports 32",
     FORMULA_OPTIONS(SPEED_OPTION, CABLE_OPTION,
                     {OPTION_RESPONSE, option_required, "the peer's response to a pause"},
                     {OPTION_MTU, "1500", "the size of each of the two frames"},
                     {OPTION_QUEUES, "1", "lossless queues on a port"},
                     {OPTION_PORTS, "1", "ports"},
                     {OPTION_BUFFER, NULL, "the switch's buffer, in which all that must fit"})},
    "It leaves out cells, the pause frame and the port's own delay, so it is often too small. "
    "Size a buffer with calc headroom.",
    work_basic,
};

static void write_annex_n(const struct annex_n_link *link, struct result *result)
{
    const struct annex_n_delay out = annex_n_delay(link);
    const struct unit_text speed = speed_text(link->speed_bps);
    calculation_count(result, "frames_bits", "a frame at each end", out.frames_bits,
                      "8 x (%ld + 20) + 8 x (%ld + 20)", (long)link->max_frame_bytes,
                      (long)link->lossless_frame_bytes);
    calculation_count(result, "pfc_frame_bits", "the pause frame", out.pfc_frame_bits,
                      "8 x (64 + 20)");
    calculation_count(result, "cable_bits", "the cable, both ways", out.cable_bits, "2 x %s x %s",
                      exact_time_text(link->cable_delay).text, speed.text);
    calculation_count(result, "interface_bits", "both stations' interfaces", out.interface_bits,
                      "2 x %s x %s", exact_time_text(link->interface_delay).text, speed.text);
    calculation_count(result, "higher_layer_bits", "the peer's higher layers",
                      out.higher_layer_bits, "%s x %s",
                      exact_time_text(link->higher_layer_delay).text, speed.text);
    if (link->macsec)
        calculation_count(result, "macsec_bits", "the peer's MACsec", out.macsec_bits,
                          "8 x (%ld + 20) + 8 x 4 x (64 + 12 + 4 + 20)",
                          (long)link->max_frame_bytes);
    calculation_count(result, "delay_bits", "the delay value", out.total_bits, "the sum");
    calculation_count(result, "headroom_bytes", "headroom", out.total_bytes, "%s / 8",
                      grouped(out.total_bits).text);
    result_measured(result, "The delay value is %s bit times, or %s B of headroom.",
                    grouped(out.total_bits).text, grouped(out.total_bytes).text);
}

static int work_annex_n(const struct options *options, struct result *result, struct error *error)
{
    const int64_t *in = options->value;
    if (options_need_either(options, OPTION_CABLE_DELAY, OPTION_CABLE, error) != 0 ||
        options_not_both(options, OPTION_CABLE_DELAY, OPTION_CABLE, error) != 0)
        return -EINVAL;
    const struct annex_n_link link = {
        .speed_bps = in[OPTION_SPEED],
        .max_frame_bytes = in[OPTION_MAX_FRAME],
        .lossless_frame_bytes = options_or(options, OPTION_LOSSLESS_FRAME, in[OPTION_MAX_FRAME]),
        .cable_delay =
            options->given[OPTION_CABLE] ? cable_time(in[OPTION_CABLE]) : in[OPTION_CABLE_DELAY],
        .interface_delay = in[OPTION_INTERFACE_DELAY],
        .higher_layer_delay = in[OPTION_HIGHER_LAYER_DELAY],
        .macsec = options->given[OPTION_MACSEC] != NULL,
    };
    if (link.lossless_frame_bytes > link.max_frame_bytes)
        return error_set(error, -EINVAL, "--lossless-frame is over --max-frame. Lower it");
    write_annex_n(&link, result);
    return 0;
}

const struct calculator annex_n_calculator = {
    {"calc annex-n", NULL, "The delay value of IEEE 802.1Q Annex N, with or without MACsec.",
     "--speed 10G --max-frame 2000 --cable-delay 555.6ns --interface-delay 3788.8ns",
     FORMULA_OPTIONS(
         SPEED_OPTION, {OPTION_MAX_FRAME, option_required, "the largest frame of any priority"},
         {OPTION_LOSSLESS_FRAME, NULL, "the largest lossless frame (default: the same)"},
         {OPTION_CABLE_DELAY, NULL, "the cable's delay, one way"},
         {OPTION_CABLE, NULL, "or its length, at 5 ns a metre"},
         {OPTION_INTERFACE_DELAY, option_required, "one station's delay in sending plus receiving"},
         {OPTION_HIGHER_LAYER_DELAY, "614.4ns", "the peer's delay in stopping its queue"},
         {OPTION_MACSEC, NULL, "add the delay of the peer's MACsec"})},
    "Wire bytes only, with no cells. The formula is from secondary sources and the ixgbe driver, "
    "and was not checked against the standard's text.",
    work_annex_n,
};

static int work_mlx5(const struct options *options, struct result *result, struct error *error)
{
    const int64_t *in = options->value;
    const int64_t metres = divide_up(in[OPTION_CABLE], 1000);
    const struct mlx5_headroom out = mlx5_headroom(in[OPTION_SPEED], metres, in[OPTION_MTU]);
    (void)error;
    calculation_count(result, "per_gbps_bytes", "for each Gb/s", out.bytes_per_gbps,
                      "301 + 216 x %ld m / 100", (long)metres);
    calculation_count(result, "delay_bytes", "the delay", out.delay_bytes,
                      "%s x %s Mb/s / 1,000; never under 40G", grouped(out.bytes_per_gbps).text,
                      grouped(out.speed_mbps).text);
    calculation_count(result, "frames_bytes", "the frames", out.mtu_bytes, "272 x %s / 100",
                      grouped(in[OPTION_MTU]).text);
    calculation_count(result, "headroom_bytes", "headroom", out.total_bytes, "%s + %s",
                      grouped(out.delay_bytes).text, grouped(out.mtu_bytes).text);
    if (metres > MLX5_LONGEST_CABLE_M)
        warning_add(result,
                    "the driver ignores a cable length over %d m and keeps its earlier headroom, "
                    "so it can't be given this figure.",
                    MLX5_LONGEST_CABLE_M);
    result_measured(result, "The mlx5 driver keeps %s B above XOFF.",
                    grouped(out.total_bytes).text);
    return 0;
}

const struct calculator mlx5_calculator = {
    {"calc mlx5", NULL, "The headroom that Linux gives a ConnectX port.",
     "--speed 100G --cable 7m --mtu 1500",
     FORMULA_OPTIONS(SPEED_OPTION,
                     {OPTION_CABLE, option_required, "the length that the driver is told"},
                     {OPTION_MTU, "1500", "the interface's MTU"})},
    "The driver's integer arithmetic, in whole metres. It calls this figure xoff.",
    work_mlx5,
};
