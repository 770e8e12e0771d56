#include "app/calc/sizing.h"

#include <errno.h>

#include "app/calc/calculation.h"
#include "app/profile/peer_file.h"
#include "app/text/quantity.h"
#include "pfc_engine/config/setup.h"
#include "pfc_engine/formula/allowance.h"
#include "pfc_engine/formula/chip.h"
#include "pfc_engine/formula/sonic.h"
#include "pfc_engine/result/check.h"

#define OR ", or "

struct sizing sizing_usual(int64_t speed_bps, int64_t cable_mm, int64_t mtu)
{
    return (struct sizing){
        .link = {.speed_bps = speed_bps,
                 .max_frame_bytes = mtu + TAGGED_OVERHEAD_BYTES,
                 .local_delay = ALLOWANCE_LOCAL_DELAY,
                 .cable_mm = cable_mm,
                 .peer_response = allowance_for_peer(speed_bps),
                 .lossless_frame_bytes = mtu + TAGGED_OVERHEAD_BYTES},
        .storage = {.min_frame_bytes = MIN_FRAME_BYTES},
        .peer_source = "the per-speed allowance",
        .local_source = "pfcbench's allowance",
        .cell_source = "assumed",
        .guesses_local_delay = true,
    };
}

void sizing_take_peer(struct sizing *sizing, const struct peer_response *peer)
{
    if (peer->kind != PEER_GIVEN && peer->kind != PEER_FROM_FILE)
        return;
    sizing->link.peer_response = peer->slowest.high;
    sizing->modelled = peer->file_is_modelled;
    sizing->peer_is_modelled = peer->file_is_modelled;
    sizing->peer_source[0] = '\0';
    if (peer->kind == PEER_GIVEN)
        text_append(sizing->peer_source, sizeof(sizing->peer_source), "given");
    else
        text_append(sizing->peer_source, sizeof(sizing->peer_source), "%s in %s",
                    peer->file_is_modelled ? "MODELLED," : "upper bound", peer->file);
}

struct sizing sizing_of_setup(const struct setup *setup)
{
    const struct deployment *deployment = &setup->deployment;
    struct sizing sizing = sizing_usual(setup->ports[setup->sender].speed_bps, deployment->cable_mm,
                                        deployment->max_frame_most_bytes - TAGGED_OVERHEAD_BYTES);
    sizing.link.lossless_frame_bytes = deployment->lossless_frame_most_bytes;
    sizing.link.extra_delay = deployment->extra_delay;
    sizing.link.margin = deployment->margin;
    sizing.storage = (struct storage){setup->declared.cell_bytes, deployment->min_frame_bytes,
                                      WHOLE_PPM - deployment->small_packets_ppm};
    sizing_take_peer(&sizing, &deployment->peer);
    if (deployment->local_delay != UNSET) {
        sizing.link.local_delay = deployment->local_delay;
        sizing.local_source = "deployment.local_delay";
    }
    if (sizing.storage.cell_bytes > 0)
        sizing.cell_source = "device.cell";
    return sizing;
}

static int read_peer(const struct options *options, int64_t speed_bps,
                     struct sizing_choices *choices, struct error *error)
{
    const picos given = options->value[OPTION_RESPONSE];
    const char *path = options->given[OPTION_FROM];
    struct measured measured;
    if (given != UNSET)
        choices->peer = (struct peer_response){.kind = PEER_GIVEN, .slowest = {given, given}};
    if (!path)
        return 0;
    const int status = peer_file_load(path, speed_bps, true, &measured, error);
    if (status != 0)
        return error_set(error, status, "--from: %s", error->text);
    choices->peer = (struct peer_response){.kind = PEER_FROM_FILE,
                                           .slowest = measured.slowest_response,
                                           .file_is_modelled = measured.modelled};
    text_append(choices->peer.file, sizeof(choices->peer.file), "%s", path);
    choices->peer_speed_bps = measured.speed_bps;
    return 0;
}

int sizing_read_options(const struct options *options, int64_t speed_bps,
                        struct sizing_choices *choices, struct error *error)
{
    const char *cell = options_cell(options);
    *choices = (struct sizing_choices){.options = options, .peer_speed_bps = UNSET};
    if (options_not_both(options, OPTION_CELL, OPTION_CHIP, error) != 0 ||
        options_not_both(options, OPTION_RESPONSE, OPTION_FROM, error) != 0 ||
        (cell && quantity_parse_cell(cell, &choices->cell_bytes, error) != 0))
        return -EINVAL;
    return read_peer(options, speed_bps, choices, error);
}

int sizing_apply(const struct sizing_choices *choices, struct sizing *sizing, struct error *error)
{
    const struct options *options = choices->options;
    struct headroom_link *link = &sizing->link;
    struct storage *storage = &sizing->storage;
    if (choices->peer_speed_bps == UNSET || choices->peer_speed_bps == link->speed_bps)
        sizing_take_peer(sizing, &choices->peer);
    if (choices->cell_bytes > 0) {
        storage->cell_bytes = choices->cell_bytes;
        sizing->cell_source = "given";
    }
    if (options->given[OPTION_LOCAL_DELAY]) {
        sizing->local_source = "given";
        sizing->guesses_local_delay = false;
    }
    sizing->guesses_jumbo_frames &= !options->given[OPTION_LOSSLESS_FRAME];
    link->local_delay = options_or(options, OPTION_LOCAL_DELAY, link->local_delay);
    link->extra_delay = options_or(options, OPTION_EXTRA_DELAY, 0);
    link->margin.ppm = options_or(options, OPTION_MARGIN_SHARE, 0);
    link->lossless_frame_bytes =
        options_or(options, OPTION_LOSSLESS_FRAME, link->lossless_frame_bytes);
    link->max_frame_bytes = max_i64(link->max_frame_bytes, link->lossless_frame_bytes);
    storage->min_frame_bytes = options_or(options, OPTION_MIN_FRAME, storage->min_frame_bytes);
    storage->large_ppm = WHOLE_PPM - options_or(options, OPTION_SMALL_PACKETS, WHOLE_PPM);
    if (storage->min_frame_bytes <= link->lossless_frame_bytes)
        return 0;
    return error_set(error, -EINVAL,
                     "the smallest lossless frame, %ld B, is over the largest, %ld B. Lower "
                     "--min-frame, or raise the MTU",
                     (long)storage->min_frame_bytes, (long)link->lossless_frame_bytes);
}

double sizing_small_percent(const struct sizing *sizing)
{
    return (double)(WHOLE_PPM - sizing->storage.large_ppm) / 1e4;
}

struct sizing_text sizing_summary(const struct sizing *sizing)
{
    struct sizing_text out = {""};
    text_append(out.text, sizeof(out.text), "%s of cable at %s",
                length_text(sizing->link.cable_mm).text, speed_text(sizing->link.speed_bps).text);
    if (sizing->storage.large_ppm > 0)
        text_append(out.text, sizeof(out.text), ", %g%% small frames",
                    sizing_small_percent(sizing));
    text_append(out.text, sizeof(out.text), " and a %speer that takes %s",
                sizing->peer_is_modelled ? "MODELLED " : "",
                time_text(sizing->link.peer_response).text);
    return out;
}

static bool knows_cell(const struct sizing *sizing)
{
    return sizing->storage.cell_bytes > 0;
}

static struct storage in_cells_of(const struct sizing *sizing, int64_t cell_bytes)
{
    struct storage storage = sizing->storage;
    storage.cell_bytes = cell_bytes;
    return storage;
}

static bool delay_is_a_range(const struct sizing *sizing)
{
    return sizing->guesses_local_delay && (sizing->is_switch || !knows_cell(sizing));
}

/* Of the chips that an unknown cell stands for. */
static int64_t largest_cell(const struct sizing *sizing)
{
    return sizing->covers_every_chip ? NEVER : ASSUMED_CELL_BYTES;
}

/* The same as sizing_need(), unless the cell or the delay is unknown. */
static struct buffer_need need_at_best(const struct sizing *sizing)
{
    struct headroom_link link = sizing->link;
    const int64_t smallest = sizing->storage.min_frame_bytes;
    if (delay_is_a_range(sizing))
        link.local_delay = 0;
    if (knows_cell(sizing))
        return buffer_need(&link, sizing->storage);
    if (sizing->guesses_jumbo_frames)
        link.lossless_frame_bytes =
            min_i64(link.lossless_frame_bytes, max_i64(smallest, SONIC_LOSSLESS_MTU));
    if (!sizing->is_switch)
        return buffer_need(&link, in_cells_of(sizing, 1));
    struct buffer_need least = {.bytes = NEVER};
    for (const struct chip *chip = chips; chip->name; chip++) {
        const struct buffer_need need = buffer_need(&link, in_cells_of(sizing, chip->cell_bytes));
        least = need.bytes < least.bytes ? need : least;
    }
    return least;
}

static struct storage worst_storage(const struct sizing *sizing)
{
    return knows_cell(sizing)
               ? sizing->storage
               : buffer_assumed_storage(&sizing->link, sizing->storage, largest_cell(sizing));
}

struct buffer_need sizing_need(const struct sizing *sizing)
{
    return buffer_need(&sizing->link, worst_storage(sizing));
}

struct count_range sizing_need_bounds(const struct sizing *sizing)
{
    return (struct count_range){need_at_best(sizing).bytes, sizing_need(sizing).bytes};
}

static void add_terms(const struct sizing *sizing, struct result *result)
{
    const struct headroom_link *link = &sizing->link;
    const struct headroom_need need = headroom_need(link);
    const struct unit_text speed = speed_text(link->speed_bps);
    char working[HEADROOM_TERMS][sizeof(result->terms[0].source)] = {""};
    const size_t size = sizeof(working[0]);
    text_append(working[TERM_MAX_FRAME], size, "%ld + 20", (long)link->max_frame_bytes);
    text_append(working[TERM_PFC_FRAME], size, "%d + 20", MIN_FRAME_BYTES);
    text_append(working[TERM_LOCAL_DELAY], size, "%s x %s / 8; %s",
                exact_time_text(link->local_delay).text, speed.text, sizing->local_source);
    text_append(working[TERM_CABLE], size, "2 x %s x 5 ns x %s / 8",
                exact_length_text(link->cable_mm).text, speed.text);
    text_append(working[TERM_EXTRA_DELAY], size, "%s x %s / 8",
                exact_time_text(link->extra_delay).text, speed.text);
    text_append(working[TERM_PEER_RESPONSE], size, "%s x %s / 8; %s",
                exact_time_text(link->peer_response).text, speed.text, sizing->peer_source);
    text_append(working[TERM_LOSSLESS_FRAME], size, "%ld + 20", (long)link->lossless_frame_bytes);
    text_append(working[TERM_MARGIN], size, "%g%% of the above", (double)link->margin.ppm / 1e4);
    if (link->margin.bytes > 0)
        text_append(working[TERM_MARGIN], size, " + %ld", (long)link->margin.bytes);
    for (size_t i = 0; i < HEADROOM_TERMS; i++) {
        const struct headroom_term_name *term = &headroom_term_names[i];
        char name[NAME_BYTES] = "";
        text_append(name, sizeof(name), "%s_bytes", term->name);
        text_append(result_term(result, term->name, term->label, need.term_bytes[i])->source, size,
                    "%s", working[i]);
        result_step(result, name, term->label, (double)need.term_bytes[i], "%s", working[i]);
    }
    result_count(result, "cable_bytes", need.term_bytes[TERM_CABLE]);
    calculation_count(result, "required_wire_bytes", "can arrive after XOFF", need.total_bytes,
                      "the sum, in wire time");
}

void sizing_describe(const struct sizing *sizing, struct result *result)
{
    const struct storage storage = worst_storage(sizing);
    const struct buffer_need most = buffer_need(&sizing->link, storage);
    const struct buffer_need least = need_at_best(sizing);
    result_parameter(result, "speed_bps", (double)sizing->link.speed_bps);
    result_parameter(result, "cable_m", (double)sizing->link.cable_mm / 1000);
    result_parameter(result, "cell_bytes", (double)storage.cell_bytes);
    result_parameter(result, "small_packets_percent", sizing_small_percent(sizing));
    add_terms(sizing, result);
    if (storage.large_ppm == 0)
        result_step(result, "required_frames", "at the worst frame size", (double)most.frames,
                    "the sum / (%ld + 20), rounded up", (long)most.frame_bytes);
    else
        result_step(result, "required_frames", "at the worst frame size", (double)most.frames,
                    "the sum x mean cells / mean wire time / %ld B, rounded up; %g%% of the frames "
                    "are of %ld B",
                    (long)most.room_bytes, sizing_small_percent(sizing), (long)most.frame_bytes);
    calculation_count(result, "required_buffer_bytes", "required headroom", most.bytes,
                      "%s x %ld B; cells of %ld B, %s", grouped(most.frames).text,
                      (long)most.room_bytes, (long)storage.cell_bytes,
                      !knows_cell(sizing) && sizing->covers_every_chip ? "the worst listed chip"
                                                                       : sizing->cell_source);
    if (knows_cell(sizing) && delay_is_a_range(sizing))
        calculation_count(result, "least_buffer_bytes", "required at best", least.bytes,
                          "no delay in pausing");
    if (!knows_cell(sizing))
        calculation_count(result, "least_buffer_bytes", "required at best", least.bytes, "%s%s%s",
                          sizing->is_switch ? "the best listed chip" : "no cells",
                          sizing->guesses_local_delay ? ", no delay in pausing" : "",
                          sizing->guesses_jumbo_frames ? ", lossless frames up to 1 KiB" : "");
    result_metric(result, "required_bytes",
                  (struct estimate){(double)most.bytes, (double)least.bytes, (double)most.bytes});
    result_count(result, "worst_frame_bytes", most.frame_bytes);
    if (sizing->modelled)
        result_fact(result, CALCULATION_MODELLED, CALCULATION_MODELLED_TEXT);
}

static void explain_failure(const struct sizing *sizing, int64_t configured,
                            struct count_range need, struct result *result)
{
    const int64_t cable = headroom_need(&sizing->link).term_bytes[TERM_CABLE];
    struct sizing only_large = *sizing;
    only_large.storage.large_ppm = WHOLE_PPM;
    const bool small_only = need_at_best(&only_large).bytes <= configured;
    const char *code = small_only ? CODE_SMALL_FRAMES : CODE_TOO_LITTLE;
    result_conclude(result, VERDICT_FAIL, cable > configured ? CODE_BELOW_CABLE : code,
                    "Too little headroom: %s B are configured, and %s need %s%s B.",
                    grouped(configured).text, sizing_summary(sizing).text,
                    need.low < need.high ? "at least " : "", grouped(need.low).text);
    if (cable > configured) {
        calculation_say(result, "The cable alone holds %s B, so no peer is fast enough.",
                        grouped(cable).text);
        return;
    }
    if (knows_cell(sizing))
        calculation_say(result, "That is for lossless frames of %ld to %ld B.",
                        (long)sizing->storage.min_frame_bytes,
                        (long)sizing->link.lossless_frame_bytes);
    else if (sizing->is_switch)
        calculation_say(result, "That holds on every listed chip, for frames from %ld B.",
                        (long)sizing->storage.min_frame_bytes);
    calculation_say(result, small_only ? "Without small frames it may be enough."
                                       : "Large frames would overflow it too.");
}

static void explain_doubt(const struct sizing *sizing, int64_t configured, struct count_range need,
                          struct result *result)
{
    const bool has_cell = knows_cell(sizing);
    result_conclude(result, VERDICT_INCONCLUSIVE, has_cell ? "unknown-delay" : "unknown-cell",
                    "%s B are configured, and %s need %s to %s B, depending on %s.",
                    grouped(configured).text, sizing_summary(sizing).text, grouped(need.low).text,
                    grouped(need.high).text,
                    has_cell ? "the switch's delay in sending XOFF. Give --local-delay"
                             : "the chip's cell size. Give --chip or --cell");
}

/* How far each condition may go, with the others as they are, for a headroom to be enough. The
 * first three are -1 if no value will do. */
struct limits {
    int64_t cable_mm;
    picos local_delay;
    int64_t small_ppm;
    int64_t frame_bytes; /* over the largest lossless frame if none will do */
};

static void tighten(struct limits *limits, const struct headroom_link *link, struct storage storage,
                    int64_t configured)
{
    limits->cable_mm =
        min_i64(limits->cable_mm, buffer_longest_cable_mm(link, storage, configured));
    limits->local_delay =
        min_i64(limits->local_delay, buffer_longest_delay(link, storage, configured));
    limits->small_ppm =
        min_i64(limits->small_ppm, buffer_most_small_ppm(link, storage, configured));
    limits->frame_bytes =
        max_i64(limits->frame_bytes, buffer_smallest_safe_frame(link, storage, configured));
}

/* Over every chip that an unknown cell stands for. */
static struct limits limits_of(const struct sizing *sizing, int64_t configured)
{
    struct limits limits = {NEVER, NEVER, NEVER, 0};
    tighten(&limits, &sizing->link, worst_storage(sizing), configured);
    for (const struct chip *chip = chips; chip->name; chip++)
        if (!knows_cell(sizing) && chip->cell_bytes <= largest_cell(sizing))
            tighten(&limits, &sizing->link, in_cells_of(sizing, chip->cell_bytes), configured);
    return limits;
}

/* Down to a tenth, which is what a report shows. */
static double percent_down(int64_t ppm)
{
    const int64_t tenths = ppm / 1000;
    return (double)tenths / 10;
}

/* Each is rounded down, so that it holds as it is written. */
static void add_limits(const struct limits *limits, struct result *result)
{
    const double percent = percent_down(limits->small_ppm);
    if (limits->cable_mm >= 0)
        result_count(result, "max_cable_m", limits->cable_mm / 1000);
    if (limits->local_delay >= 0)
        result_count(result, "max_local_delay_ns", limits->local_delay / NANOSECOND);
    if (limits->small_ppm >= 0)
        result_metric(result, "max_small_packets_percent",
                      (struct estimate){percent, percent, percent});
}

/* Of the listed chips' cells, the largest up to which all would pass; else 0. */
static int64_t largest_safe_cell(const struct sizing *sizing, int64_t configured)
{
    int64_t unsafe = NEVER;
    int64_t safe = 0;
    for (const struct chip *chip = chips; chip->name; chip++) {
        if (buffer_need(&sizing->link, in_cells_of(sizing, chip->cell_bytes)).bytes > configured)
            unsafe = min_i64(unsafe, chip->cell_bytes);
    }
    for (const struct chip *chip = chips; chip->name; chip++)
        if (chip->cell_bytes < unsafe)
            safe = max_i64(safe, chip->cell_bytes);
    return safe;
}

/* What a headroom that did not pass is still enough for. Any one of the conditions will do. */
static void add_conditions(const struct sizing *sizing, int64_t configured,
                           const struct limits *limits, struct result *result)
{
    const int64_t cell = knows_cell(sizing) ? 0 : largest_safe_cell(sizing, configured);
    char ifs[256] = "";
    if (cell > 0) {
        result_count(result, "max_cell_bytes", cell);
        calculation_say(
            result, "As configured, it is enough on the listed chips with cells of up to %ld B.",
            (long)cell);
    }
    if (limits->frame_bytes <= sizing->link.lossless_frame_bytes) {
        result_count(result, "safe_frame_bytes", limits->frame_bytes);
        text_append(ifs, sizeof(ifs), OR "if no lossless frame is under %ld B",
                    (long)limits->frame_bytes);
    }
    if (limits->small_ppm >= 0)
        text_append(ifs, sizeof(ifs), OR "if at most %g%% of the frames are small",
                    percent_down(limits->small_ppm));
    if (limits->cable_mm >= 1000)
        text_append(ifs, sizeof(ifs), OR "with up to %s m of cable",
                    grouped(limits->cable_mm / 1000).text);
    if (limits->local_delay >= NANOSECOND)
        text_append(ifs, sizeof(ifs), OR "if the pause is sent within %s",
                    time_text_down(limits->local_delay / NANOSECOND * NANOSECOND).text);
    if (ifs[0] != '\0')
        calculation_say(result, "As configured, it is enough %s.", ifs + strlen(OR));
}

void sizing_judge(const struct sizing *sizing, int64_t configured_bytes, struct result *result)
{
    const struct count_range need = sizing_need_bounds(sizing);
    const struct limits limits = limits_of(sizing, configured_bytes);
    result_count(result, "configured_bytes", configured_bytes);
    add_limits(&limits, result);

    const enum verdict verdict =
        result_check(result, &(struct check){.subject = "The required headroom",
                                             .bounds = bounds_between(need.low, need.high),
                                             .unit = CHECK_BYTES,
                                             .limit = AT_MOST(configured_bytes),
                                             .code = CODE_TOO_LITTLE,
                                             .remedy = ""});
    if (verdict == VERDICT_PASS) {
        result_explain_pass(result, "%s B are configured, and %s need %s B%s.",
                            grouped(configured_bytes).text, sizing_summary(sizing).text,
                            grouped(need.high).text,
                            knows_cell(sizing) ? "" : " on the worst listed chip");
        if (delay_is_a_range(sizing))
            calculation_say(result, "That covers a delay in sending XOFF of up to %s.",
                            time_text(sizing->link.local_delay).text);
        return;
    }
    if (verdict == VERDICT_FAIL) {
        explain_failure(sizing, configured_bytes, need, result);
        calculation_say(result, "To cover the worst case, set it to %s B%s.",
                        grouped(need.high).text,
                        knows_cell(sizing) ? "" : ", or give --chip for a closer figure");
    } else {
        explain_doubt(sizing, configured_bytes, need, result);
    }
    add_conditions(sizing, configured_bytes, &limits, result);
}
