/* Reads each port's DCBX. A device that waits for its peer is first greeted with plain LLDP, and
 * then shown the profile's tables. Ours are always willing, so that they ask nothing of it. */
#include <stdlib.h>

#include "pfc_engine/analyze/dcbx_facts.h"
#include "pfc_engine/fixture/senders.h"
#include "pfc_engine/procedure/congestion/dcbx_compare.h"
#include "pfc_engine/run/test_keys.h"
#include "traffic/base/memory.h"
#include "traffic/frame/dcbx.h"

extern const struct procedure dcbx_procedure;

enum dcbx_advertising {
    ADVERTISE_AUTO,
    ADVERTISE_IEEE,
    ADVERTISE_CEE,
    ADVERTISE_NEVER
};

struct params {
    picos duration;
    int64_t advertise; /* enum dcbx_advertising */
};

/* clang-format off */
static const struct key keys[] = {
    {DURATION_KEY(duration), .default_text = "35s",
     .help = "How long to wait for the device's DCBX."},
    {"advertise", PARAM(advertise), CHOICE("auto", "ieee", "cee", "never"), .default_text = "auto",
     .help = "The DCBX to send to a device that stays silent; \"auto\" tries both in turn."},
    {0},
};
/* clang-format on */

static const struct metric_description metrics[] = {
    {"lldp_frames", "LLDP heard", .sense = NEITHER_IS_WORSE, .column = "LLDP"},
    {0},
};

/* LLDP's usual interval is 30 s. */
#define LONGEST_STEP SECOND

enum {
    LEAST_STEPS = 8,
    LIFETIME_S = 10
};

struct dcbx_heard {
    int64_t lldp_frames;
    bool was_shown_ours; /* before it spoke */
    bool speaks[DCBX_DIALECTS];
    struct dcbx tables[DCBX_DIALECTS]; /* the latest */
};

struct reading {
    struct run *run;
    int64_t advertise; /* enum dcbx_advertising */
    size_t ports[MAX_PORTS];
    size_t count;
    struct dcbx_heard heard[MAX_PORTS]; /* by port */
    bool greeted[MAX_PORTS];
};

static bool has_spoken(const struct dcbx_heard *heard)
{
    return heard->speaks[DCBX_IEEE] || heard->speaks[DCBX_CEE];
}

/* A device that floods LLDP would otherwise show us the profile's own tables. */
static bool is_ours(const struct reading *reading, const struct ethernet_frame *frame)
{
    for (size_t i = 0; i < reading->count; i++)
        if (mac_equal(&frame->header.source,
                      &engine_abilities(run_engine(reading->run), reading->ports[i])->mac))
            return true;
    return false;
}

static void hear(void *context, const struct arrival *arrival)
{
    struct reading *reading = context;
    struct dcbx_heard *heard = &reading->heard[arrival->port];
    struct dcbx tables;
    if (!arrival->ethernet || arrival->ethernet->header.ethertype != ETHERTYPE_LLDP ||
        is_ours(reading, arrival->ethernet))
        return;
    heard->lldp_frames++;
    for (enum dcbx_dialect dialect = 0; dialect < DCBX_DIALECTS; dialect++) {
        if (!dcbx_parse(arrival->ethernet, dialect, &tables))
            continue;
        heard->speaks[dialect] = true;
        heard->tables[dialect] = tables;
    }
}

static void profile_tables(const struct setup *setup, enum dcbx_dialect dialect, struct dcbx *dcbx)
{
    const struct dcbx_feature willing = {.present = true, .willing = true};
    const uint8_t priority = (uint8_t)(1U << setup->traffic.priority);
    *dcbx = (struct dcbx){
        .dialect = dialect,
        .pfc = {.feature = willing, .enabled = dcbx_expected_pfc(setup), .capacity = PRIORITIES},
        .ets = dcbx_ets_of_weights(dialect, setup->declared.ets.share_ppm),
        .applications = {.feature = willing,
                         .count = 2,
                         .entries = {{UDP_PORT_ROCE, DCBX_UDP_PORT, priority},
                                     {(uint16_t)setup->traffic.dscp, DCBX_DSCP, priority}}},
        .sequence = 1};
    dcbx->ets.feature = dcbx_expects_ets(setup) ? willing : (struct dcbx_feature){0};
}

static void send_lldp(struct reading *reading, size_t port, const struct dcbx *dcbx,
                      uint16_t lifetime_s)
{
    struct engine *engine = run_engine(reading->run);
    const struct lldp_sender sender = {engine_abilities(engine, port)->mac, "pfcbench",
                                       engine_config(engine)->ports[port].name, lifetime_s};
    uint8_t bytes[DCBX_FRAME_BYTES];
    reading->greeted[port] |=
        engine_send(engine, port, bytes, dcbx_write(bytes, &sender, dcbx), false);
}

/* The first step only listens. With no dialect chosen, each then gets two steps in turn. */
static void speak(struct reading *reading, size_t port, int64_t step)
{
    if (step == 0 || reading->advertise == ADVERTISE_NEVER)
        return;
    if (step == 1) {
        send_lldp(reading, port, NULL, LIFETIME_S);
        return;
    }
    const bool cee = reading->advertise == ADVERTISE_AUTO ? step / 2 % 2 == 0
                                                          : reading->advertise == ADVERTISE_CEE;
    struct dcbx tables;
    profile_tables(run_setup(reading->run), cee ? DCBX_CEE : DCBX_IEEE, &tables);
    send_lldp(reading, port, &tables, LIFETIME_S);
    reading->heard[port].was_shown_ours = true;
}

static bool all_have_spoken(const struct reading *reading)
{
    for (size_t i = 0; i < reading->count; i++)
        if (!has_spoken(&reading->heard[reading->ports[i]]))
            return false;
    return true;
}

static void converse(struct reading *reading, picos patience)
{
    struct engine *engine = run_engine(reading->run);
    const picos step_time = min_i64(LONGEST_STEP, patience / LEAST_STEPS);
    const picos began = engine_now(engine);
    engine_on_receive(engine, RECEIVE_OTHERS, hear, reading);
    for (int64_t step = 0;
         step * step_time < patience && !all_have_spoken(reading) && !engine_halted(engine);
         step++) {
        run_progress(reading->run, step, patience / step_time, "dcbx: waiting for LLDP");
        for (size_t i = 0; i < reading->count; i++)
            if (!has_spoken(&reading->heard[reading->ports[i]]))
                speak(reading, reading->ports[i], step);
        while (!all_have_spoken(reading) && engine_pass(engine, began + (step + 1) * step_time))
            continue;
    }
    engine_stop_listening(engine, RECEIVE_OTHERS);
    for (size_t i = 0; i < reading->count; i++)
        if (reading->greeted[reading->ports[i]])
            send_lldp(reading, reading->ports[i], NULL, 0);
}

static void judge_silence(const struct run *run, const struct dcbx_heard *heard, picos waited,
                          struct result *result)
{
    if (engine_halted(run_engine(run)))
        result_conclude(result, VERDICT_INCONCLUSIVE, "interrupted",
                        "The run was stopped during this test.");
    else if (heard->lldp_frames == 0)
        result_conclude(result, VERDICT_INCONCLUSIVE, "no-lldp",
                        "No LLDP came to %s in %s. Turn on LLDP and DCBX on the device's port, and "
                        "turn off any LLDP agent in the firmware of the tester's NIC, which would "
                        "keep the frames for itself.",
                        result->subject, time_text(waited).text);
    else
        result_conclude(
            result, heard->was_shown_ours ? VERDICT_FAIL : VERDICT_INCONCLUSIVE, "no-dcbx",
            "The LLDP that came to %s in %s has no DCBX. Turn on DCBX on the device's port%s.",
            result->subject, time_text(waited).text,
            heard->was_shown_ours
                ? ""
                : ", or set `advertise` to \"auto\", in case it waits for its peer");
}

/* A NIC is meant to take its tables from its peer, and a switch to have its own. */
static void judge_tables(const struct run *run, const struct dcbx_heard *heard,
                         struct result *result)
{
    const struct setup *setup = run_setup(run);
    /* The first dialect that differs is the one shown. */
    struct error difference;
    const struct dcbx *shown = &heard->tables[heard->speaks[DCBX_IEEE] ? DCBX_IEEE : DCBX_CEE];
    const char *code = dcbx_compare(setup, shown, &difference);
    if (!code && heard->speaks[DCBX_CEE]) {
        code = dcbx_compare(setup, &heard->tables[DCBX_CEE], &difference);
        shown = code ? &heard->tables[DCBX_CEE] : shown;
    }
    dcbx_describe(shown, result);
    result_fact(result, "spoke", "%s", heard->was_shown_ours ? "after our DCBX" : "unasked");
    const char *dialect = dcbx_dialect_name(shown->dialect);
    const bool may_repeat_ours = heard->was_shown_ours && dcbx_may_repeat_peer(setup, shown);
    if (code)
        result_conclude(result, VERDICT_FAIL, code, "On %s the device's %s DCBX has %s.",
                        result->subject, dialect, difference.text);
    else if (may_repeat_ours && !run_is_on_nic(run))
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "dcbx-willing",
            "On %s the device's %s DCBX agrees with the profile. But it is willing, and "
            "spoke only after it had seen the profile's tables, so it may be repeating "
            "them. Turn willing off on its port, or set `advertise` to \"never\".",
            result->subject, dialect);
    else
        result_conclude(result, VERDICT_PASS, "dcbx-agrees",
                        "On %s the device's %s DCBX has PFC on %s%s, as the profile does%s.",
                        result->subject, dialect, priorities_text(dcbx_expected_pfc(setup)).text,
                        dcbx_expects_ets(setup) ? " and the ETS shares" : "",
                        shown->applications.count > 0 ? ", and no application that differs"
                                                      : "; it lists no applications");
    if (may_repeat_ours && result->verdict == VERDICT_PASS)
        result_note(result, "The NIC is willing, and had seen the profile's tables, so it may "
                            "only be repeating them. With advertise = \"never\" it shows its own.");
}

static void run_dcbx(struct run *run, const struct params *params)
{
    const struct setup *setup = run_setup(run);
    const picos patience = params->duration;
    struct reading *reading = memory_zeroed(1, sizeof(*reading));
    reading->run = run;
    reading->advertise = params->advertise;
    reading->count = setup_cabled_ports(setup, reading->ports);
    converse(reading, patience);
    for (size_t i = 0; i < reading->count; i++) {
        const size_t port = reading->ports[i];
        struct result *result = results_add(run_results(run), dcbx_procedure.name);
        text_append(result->subject, sizeof(result->subject), "port %s", setup->ports[port].name);
        text_append(result->method, sizeof(result->method),
                    "The device's own LLDP, compared with the profile. It shows what the device "
                    "says; the other tests show what it does.");
        const struct dcbx_heard *heard = &reading->heard[port];
        result_count(result, "lldp_frames", heard->lldp_frames);
        if (has_spoken(heard))
            judge_tables(run, heard, result);
        else
            judge_silence(run, heard, patience, result);
    }
    free(reading);
}

const struct procedure dcbx_procedure = {
    .name = "dcbx",
    .summary =
        "Read the device's DCBX, and compare its PFC, ETS and applications with the profile.",
    .fills_nothing = true,
    .needs = {.no_pauses = true, .takes_nic = true},
    .keys = keys,
    .metrics = metrics,
    .run = run_dcbx,
};
