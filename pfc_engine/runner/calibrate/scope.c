/* Which tests this host can run, at which sizes and how tightly, and what would let it run more. */
#include "pfc_engine/procedure/registry.h"
#include "pfc_engine/runner/calibrate/steps.h"

enum remedy {
    REMEDY_PAUSES_DROPPED,
    REMEDY_PAUSES_UNPROVEN,
    REMEDY_XOFF_HIDDEN,
    REMEDY_FRAMES_HIDDEN,
    REMEDY_RATE,
    REMEDY_FILLERS,
    REMEDY_BOTH_SENDING,
    REMEDIES
};
/* Those from REMEDY_XOFF_HIDDEN to REMEDY_RATE follow the name of the port that sends the data,
 * which is b where there is no other. */
static const char *const remedies[REMEDIES] = {
    [REMEDY_PAUSES_DROPPED] = "The driver of port b drops pause frames. Use another NIC as port b.",
    [REMEDY_PAUSES_UNPROVEN] =
        "The pauses of port b were not seen to leave, so a device that never stops is "
        "inconclusive. One that stops is judged in full. To prove them, calibrate with a NIC that "
        "shows pauses as port a.",
    [REMEDY_XOFF_HIDDEN] =
        "was not seen to show or count pauses. Give device.counters, device.xoff_counter "
        "and deployment.local_delay, or use a NIC that shows pauses.",
    [REMEDY_FRAMES_HIDDEN] =
        "does not pass pause frames to the host. Use a NIC that does, or waive "
        "those tests with tests.NAME.waive.",
    [REMEDY_RATE] = "was not seen to send smaller frames back to back. Use a faster NIC for "
                    "those; if no size is fast enough, raise link.mtu.",
    [REMEDY_FILLERS] = "The filler frames of port b were not seen on the wire, so the CPU paces "
                       "every XOFF. Give it an isolated core with `cores`, or use another NIC.",
    [REMEDY_BOTH_SENDING] =
        "The two ports can't both send at line rate, so port a slows while port b paces its XOFFs "
        "with filler frames. Put them on two cards, raise link.mtu, or set hold = \"plain\" on an "
        "isolated core. `pfcbench ports` checks the slots.",
};

struct scope {
    int64_t smallest_frame;
    int64_t largest_frame;
    const struct port_abilities *b_abilities;
    const struct calibration *calibration;
    const struct calibrated_port *a;
    const struct calibrated_port *b;
    struct result *result;
    int numbers[REMEDIES]; /* 0 until a row has named the remedy */
    char row[RESULT_TEXT_BYTES];
};

#define SAY(scope, ...) text_append((scope)->row, sizeof((scope)->row), __VA_ARGS__)

static void name_remedy(struct scope *scope, enum remedy remedy)
{
    if (scope->numbers[remedy] == 0) {
        scope->numbers[remedy] = (int)scope->result->note_count + 1;
        if (remedy >= REMEDY_XOFF_HIDDEN && remedy <= REMEDY_RATE)
            result_note(scope->result, "[%d] Port %s %s", scope->numbers[remedy], scope->a->name,
                        remedies[remedy]);
        else
            result_note(scope->result, "[%d] %s", scope->numbers[remedy], remedies[remedy]);
    }
    SAY(scope, " [%d]", scope->numbers[remedy]);
}

static void end_row(struct scope *scope, const char *name)
{
    result_fact(scope->result, name, "%s", scope->row);
    scope->row[0] = '\0';
}

/* Half the width of the tester's own part in a response. The device's frames add their phase. */
static void describe_response(struct scope *scope)
{
    const struct calibration *calibration = scope->calibration;
    const struct port_abilities *b = scope->b_abilities;
    const struct host_delay *delay = &calibration->loop;
    const char *method = "the mean, by the CPU's clock";
    picos width = span_width(delay->mean);
    if (calibration->timestamp_depth.known) {
        delay = &calibration->timestamp_depth;
        method = "each trial, by timestamps";
        width = delay->usual_most - delay->least + b->timestamp_lag;
    } else if (calibration->send.known) {
        delay = &calibration->send;
        method = "each trial, by markers";
        width = span_width(delay->mean) + 2 * b->timestamp_lag;
    }
    const picos error = width / 2 + timing_drift_allowance(delay);
    SAY(scope, ": %s, to %s at best", method,
        time_text(divide_up(error, NANOSECOND) * NANOSECOND).text);
}

static void describe_headroom(struct scope *scope)
{
    const struct calibration *calibration = scope->calibration;
    const char *delay = "must be declared";
    if (scope->a->shows_frames)
        delay = calibration->send.known ? "by timestamps" : "by the CPU's clock";
    else if (calibration->obeys)
        delay = "by our obeying NIC";
    SAY(scope, ": %ld to %ld B, counted; the delay in pausing %s", (long)scope->smallest_frame,
        (long)scope->largest_frame, delay);
}

static void describe_lossless(struct scope *scope)
{
    const int64_t smallest =
        max_i64(scope->calibration->line_rate_from_bytes, scope->smallest_frame);
    SAY(scope, ": at line rate from %ld to %ld B", (long)smallest, (long)scope->largest_frame);
    if (smallest > scope->smallest_frame)
        name_remedy(scope, REMEDY_RATE);
}

/* REMEDIES if nothing keeps the test from running. */
static enum remedy remedy_needed_for(const struct scope *scope, const struct procedure *procedure)
{
    const enum sight sight = procedure->needs.sight;
    if (!procedure->needs.no_pauses && scope->b_abilities->drops_our_pauses)
        return REMEDY_PAUSES_DROPPED;
    if (procedure->needs.line_rate && scope->calibration->line_rate_from_bytes == 0)
        return REMEDY_RATE;
    if ((sight == SIGHT_FRAMES && !scope->a->shows_frames) ||
        (sight == SIGHT_AT_PORT && !scope->a->shows_pauses))
        return REMEDY_FRAMES_HIDDEN;
    return sight == SIGHT_ANY && !scope->a->shows_pauses ? REMEDY_XOFF_HIDDEN : REMEDIES;
}

static void describe_test(struct scope *scope, const struct procedure *procedure)
{
    const enum remedy remedy = remedy_needed_for(scope, procedure);
    if (remedy == REMEDIES) {
        SAY(scope, procedure->needs.only_nic ? "yes, on a NIC" : "yes");
    } else {
        SAY(scope, remedy == REMEDY_XOFF_HIDDEN ? "only with the device's counters" : "no");
        name_remedy(scope, remedy);
        if (remedy != REMEDY_XOFF_HIDDEN)
            return;
    }
    if (procedure->needs.ports > 0)
        SAY(scope, ", with %zu ports", procedure->needs.ports);
    if (procedure->measures_response)
        describe_response(scope);
    if (procedure->measures_headroom)
        describe_headroom(scope);
    if (procedure->needs.line_rate)
        describe_lossless(scope);
    if (procedure->judges_stopping && !scope->b->pauses_leave)
        name_remedy(scope, REMEDY_PAUSES_UNPROVEN);
    if (procedure->needs.sight == SIGHT_TO_OBEY && !scope->a->shows_frames) {
        SAY(scope, ", but a loss can't be judged");
        name_remedy(scope, REMEDY_FRAMES_HIDDEN);
    }
}

static void describe_holds(struct scope *scope)
{
    const double percent = scope->calibration->both_sending_percent;
    SAY(scope, scope->b->fillers_fail ? "no" : "yes");
    if (scope->b->fillers_fail) {
        name_remedy(scope, REMEDY_FILLERS);
    } else if (percent > 0 && percent < BOTH_KEEP_UP_PERCENT) {
        SAY(scope, ", but with both sending each port fills only %.0f%% of its link", percent);
        name_remedy(scope, REMEDY_BOTH_SENDING);
    }
    end_row(scope, "wire-paced_holds");
}

void scope_describe(const struct run *run, int64_t smallest_frame,
                    const struct calibration *calibration, const struct result *summary,
                    struct results *results)
{
    struct scope scope = {.smallest_frame = smallest_frame,
                          .largest_frame = run_largest_frame(run),
                          .b_abilities =
                              engine_abilities(run_engine(run), run_setup(run)->receiver),
                          .calibration = calibration,
                          .a = &calibration->ports[0],
                          .b = &calibration->ports[calibration->port_count - 1],
                          .result = results_add(results, CALIBRATION_SCOPE)};
    for (size_t i = 0; procedure_at(i); i++) {
        describe_test(&scope, procedure_at(i));
        end_row(&scope, procedure_at(i)->name);
    }
    if (scope.b->fillers_leave || scope.b->fillers_fail)
        describe_holds(&scope);
    result_conclude(scope.result, summary->verdict, summary->code, "%s", summary->reason);
}
