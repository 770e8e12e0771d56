/* thresholds and dcqcn. */
#include "pfc_engine/formula/levels.h"

#include <errno.h>

#include "app/calc/calculator.h"

static int work_thresholds(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    const int64_t hysteresis = flags_or(flags, FLAG_HYSTERESIS, 2 * in[FLAG_MTU]);
    const int64_t queues = in[FLAG_PRIORITIES] * in[FLAG_PORTS];
    const struct pause_levels out =
        levels_for_pause(in[FLAG_BUFFER], in[FLAG_HEADROOM], in[FLAG_MARGIN_FACTOR], hysteresis);
    if (out.xoff_bytes <= 0 || out.xon_bytes < 0)
        return error_set(error, -EINVAL,
                         "--buffer: %s B can't hold a reserve of %s B and %s B between XOFF and "
                         "XON. Give a larger buffer, or less headroom",
                         grouped(in[FLAG_BUFFER]).text, grouped(out.reserve_bytes).text,
                         grouped(hysteresis).text);
    sheet_count(result, "reserve_bytes", "reserve above XOFF", out.reserve_bytes, "%g x %s",
                (double)in[FLAG_MARGIN_FACTOR] / 1e6, grouped(in[FLAG_HEADROOM]).text);
    sheet_count(result, "xoff_bytes", "XOFF at", out.xoff_bytes, "%s - %s",
                grouped(in[FLAG_BUFFER]).text, grouped(out.reserve_bytes).text);
    sheet_count(result, "xon_bytes", "XON at", out.xon_bytes, "%s - %s%s",
                grouped(out.xoff_bytes).text, grouped(hysteresis).text,
                flags->text[FLAG_HYSTERESIS] ? "" : ", which is two MTUs");
    sheet_count(result, "total_reserve_bytes", "all the reserves", out.reserve_bytes * queues,
                "%s x %ld priorities x %ld ports", grouped(out.reserve_bytes).text,
                (long)in[FLAG_PRIORITIES], (long)in[FLAG_PORTS]);
    warning_check_ecn(result, in[FLAG_KMIN], out.xoff_bytes);
    warning_check_total(result, out.reserve_bytes * queues, queues, in[FLAG_SWITCH_BUFFER],
                        "the switch's buffer");
    result_judge(result, VERDICT_PASS, "Send XOFF at %s B and XON at %s B.",
                 grouped(out.xoff_bytes).text, grouped(out.xon_bytes).text);
    return 0;
}

const struct calculator thresholds_calculator = {
    "thresholds",
    {"calc thresholds", NULL, "XOFF and XON for a priority's buffer, given its headroom.",
     "--buffer 2MiB --headroom 128KiB --margin 1.5 --mtu 1500 --priorities 8",
     USES({FLAG_BUFFER, flag_required, "the buffer of one priority"},
          {FLAG_HEADROOM, flag_required, "the headroom that it needs"},
          {FLAG_MARGIN_FACTOR, "1.5", "the multiple of that to reserve"},
          {FLAG_MTU, "1500", "the MTU"},
          {FLAG_HYSTERESIS, NULL, "from XOFF down to XON (default: two MTUs)"},
          {FLAG_PRIORITIES, "1", "lossless priorities on a port"}, {FLAG_PORTS, "1", "ports"},
          {FLAG_SWITCH_BUFFER, NULL, "the buffer in which all the reserves must fit"},
          {FLAG_KMIN, NULL, "where ECN marking starts, to check against XOFF"})},
    "XOFF is an occupancy. What SONiC, mlx5 and many articles call xoff is the room above it.",
    work_thresholds,
};

static void write_dcqcn(const struct shared_buffer *buffer, const struct dcqcn_levels *out,
                        struct result *result)
{
    sheet_count(result, "shared_bytes", "left to share", out->shared_bytes, "%s - %s",
                grouped(buffer->bytes).text, grouped(out->reserved_bytes).text);
    sheet_line(result, "pfc_threshold_bytes", "static XOFF, at most", out->pfc_bytes,
               "%s / (%ld x %ld)", grouped(out->shared_bytes).text, (long)buffer->priorities,
               (long)buffer->ports);
    sheet_line(result, "static_ecn_threshold_bytes", "ECN below that, at most",
               out->static_ecn_bytes, "%.1f / %ld ports", out->pfc_bytes, (long)buffer->ports);
    sheet_line(result, "ecn_threshold_bytes", "ECN below a dynamic XOFF", out->dynamic_ecn_bytes,
               "%.1f x %g / (%g + 1)", out->pfc_bytes, buffer->beta, buffer->beta);
    result_judge(result, VERDICT_PASS,
                 "With a dynamic XOFF, ECN is sure to act first if it starts below %s B.",
                 grouped((int64_t)out->dynamic_ecn_bytes).text);
}

static int work_dcqcn(const struct flags *flags, struct result *result, struct error *error)
{
    const int64_t *in = flags->value;
    const struct shared_buffer buffer = {in[FLAG_BUFFER], in[FLAG_PORTS], in[FLAG_PRIORITIES],
                                         in[FLAG_HEADROOM], (double)in[FLAG_BETA] / 1e6};
    const struct dcqcn_levels out = levels_for_dcqcn(&buffer);
    (void)error;
    sheet_count(result, "reserved_bytes", "all the headroom", out.reserved_bytes,
                "%s x %ld priorities x %ld ports", grouped(buffer.headroom_bytes).text,
                (long)buffer.priorities, (long)buffer.ports);
    warning_check_total(result, out.reserved_bytes, buffer.ports * buffer.priorities, buffer.bytes,
                        "the switch's buffer");
    if (out.shared_bytes <= 0) {
        result_judge(result, VERDICT_FAIL,
                     "The headroom takes the whole buffer, which leaves no room for a threshold.");
        return 0;
    }
    write_dcqcn(&buffer, &out, result);
    if (in[FLAG_KMIN] != UNSET && (double)in[FLAG_KMIN] > out.dynamic_ecn_bytes)
        warning_add(result,
                    "ECN could start after XOFF: marking begins at %s B, and with every queue in "
                    "use senders are paused before that. Lower the ECN minimum.",
                    grouped(in[FLAG_KMIN]).text);
    if (out.static_ecn_bytes < (double)in[FLAG_MTU])
        result_note(result, "A static XOFF won't do: ECN would have to start within one frame.");
    return 0;
}

const struct calculator dcqcn_calculator = {
    "dcqcn",
    {"calc dcqcn", NULL, "The highest PFC and ECN thresholds at which ECN still acts first.",
     "--buffer 12MB --ports 32 --priorities 8 --headroom 22.4KB --beta 8",
     USES({FLAG_BUFFER, flag_required, "the switch's shared buffer"},
          {FLAG_PORTS, flag_required, "its ports"},
          {FLAG_PRIORITIES, "8", "lossless priorities on each"},
          {FLAG_HEADROOM, flag_required, "the headroom of each port and priority"},
          {FLAG_BETA, "8", "the dynamic threshold's multiple of the free buffer"},
          {FLAG_MTU, "1500", "the MTU"}, {FLAG_KMIN, NULL, "where ECN marking starts, to check"})},
    "Section 4 of the DCQCN paper (Zhu and others, SIGCOMM 2015), whose KB and MB are decimal.",
    work_dcqcn,
};
