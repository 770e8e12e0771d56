/* Does the device read a PFC frame's fields as they are meant? */
#include "pfc_engine/procedure/conformance/custom_pause.h"
#include "pfc_engine/run/test_keys.h"

extern const struct procedure enable_vector_procedure;

static const struct key keys[] = {{PRIORITIES_KEY}, {0}};

enum {
    OPCODE_OFFSET = ETHERNET_HEADER_BYTES,
    UNASSIGNED_OPCODE = 0x0102,
    OTHER_RESERVED_ADDRESS = 0x0f,
    ALL_PRIORITIES = 0xff
};

enum variant {
    EMPTY_VECTOR,
    OTHER_BIT,
    ALL_BITS,
    ZERO_SOURCE,
    WRONG_OPCODE,
    WRONG_DESTINATION,
    VARIANTS
};

static const struct {
    const char *name;
    bool should_stop;
    const char *code;
    const char *fault;
} variants[VARIANTS] = {
    [EMPTY_VECTOR] = {"times_without_bits", false, "ignores-enable-vector",
                      "The device obeys a pause time whose bit in the enable vector is clear. A "
                      "peer that leaves old times in its frames will stop priorities that it did "
                      "not mean to; report it to the vendor."},
    [OTHER_BIT] = {"another_prioritys_bit", false, "obeys-other-bit",
                   "A pause whose only enable bit is another priority's stops this one too. Check "
                   "that the two priorities have queues of their own."},
    [ALL_BITS] = {"all_eight_in_one_frame", true, "misses-one-of-several",
                  "The device misses this priority in a frame that names several. A peer that "
                  "pauses two at once will lose frames; report it to the vendor."},
    [ZERO_SOURCE] =
        {"zero_source_address", true, "needs-source-address",
         "The device ignores a pause whose source address is all zeros, which some switches and "
         "testers send. Give its peers a source address for PFC, or report it to the vendor."},
    [WRONG_OPCODE] = {"wrong_opcode", false, "obeys-wrong-opcode",
                      "The device obeys a MAC control frame whose opcode is not PFC's. Report it "
                      "to the vendor."},
    [WRONG_DESTINATION] =
        {"wrong_destination", false, "obeys-wrong-destination",
         "The device obeys a PFC frame that is not sent to 01:80:c2:00:00:01, so a frame that a "
         "bridge forwards could stop it. Report it to the vendor."},
};

static struct custom_pause frame_for(const struct run *run, enum variant variant)
{
    struct pause pause =
        pause_for_priority((int)run_setup(run)->traffic.priority, PAUSE_MAX_QUANTA);
    if (variant == EMPTY_VECTOR)
        pause.enabled = 0;
    else if (variant == OTHER_BIT)
        pause.enabled = (uint8_t)(1U << run_other_priority(run));
    else if (variant == ALL_BITS)
        pause.enabled = ALL_PRIORITIES;
    for (int priority = 0; variant <= ALL_BITS && priority < PRIORITIES; priority++)
        pause.quanta[priority] = PAUSE_MAX_QUANTA;

    struct custom_pause frame = custom_pause_of(run, pause);
    if (variant == ZERO_SOURCE)
        memset(frame.bytes + MAC_BYTES, 0, MAC_BYTES);
    else if (variant == WRONG_OPCODE)
        put_be16(frame.bytes + OPCODE_OFFSET, UNASSIGNED_OPCODE);
    else if (variant == WRONG_DESTINATION)
        frame.bytes[MAC_BYTES - 1] = OTHER_RESERVED_ADDRESS;
    return frame;
}

/* A NIC's guard against spoofing may drop such a frame, and a virtual port has none. */
static bool zero_source_is_sent(const struct run *run)
{
    const struct port_abilities *abilities =
        engine_abilities(run_engine(run), run_setup(run)->receiver);
    return run_preflight(run)->sourceless_pauses_leave ||
           (!abilities->has_wire && abilities->pause_view == PAUSES_AS_FRAMES);
}

static bool try_variant(struct run *run, enum variant variant, struct result *result)
{
    const struct custom_pause frame = frame_for(run, variant);
    const bool should_stop = variants[variant].should_stop;
    run_progress(run, variant, VARIANTS, "trying unusual pause frames");
    const struct repeats repeats =
        custom_pause_try(run, &frame, (int)run_setup(run)->traffic.priority, should_stop);
    if (!repeats.complete)
        return false;
    const char *did = (repeats.wrong == 0) == should_stop ? "obeyed" : "ignored";
    result_fact(result, variants[variant].name, "%s%s",
                repeats.wrong > 0 && repeats.right > 0 ? "sometimes " : "", did);
    if (variant != ZERO_SOURCE || repeats.wrong == 0 || zero_source_is_sent(run))
        repeats_judge(result, repeats, variants[variant].code, "%s", variants[variant].fault);
    else
        result_conclude_if_heavier(
            result, VERDICT_INCONCLUSIVE, "zero-source-unproven",
            "The device did not stop for a pause whose source address is all zeros. The tester's "
            "NIC may drop such a frame, which looks the same; `pfcbench calibrate` can tell.");
    return true;
}

static void run_enable_vector(struct run *run, const struct params *params)
{
    (void)params;
    struct result *result =
        run_begin_result(run, enable_vector_procedure.name, run_usual_frame(run));
    bool valid = true;
    text_append(result->method, sizeof(result->method),
                "Each kind of frame is repeated into a running stream, which must stop or go on.");
    for (enum variant variant = 0; valid && variant < VARIANTS; variant++)
        valid = try_variant(run, variant, result);
    if (valid)
        result_conclude_if_heavier(
            result, VERDICT_PASS, "conforms",
            "The device obeys a pause time only if its enable bit is set, also among several and "
            "from an all-zero source address. It ignores a wrong opcode or destination.");
    result_count(result, "trials", run_trials(run)->valid);
    run_end_result(run, result);
}

const struct procedure enable_vector_procedure = {
    .name = "enable-vector",
    .summary = "Check which PFC frames are obeyed: enable bits, addresses and opcode.",
    .fills_nothing = true,
    .needs = {.takes_nic = true, .only_pfc = true},
    .keys = keys,
    .run = run_enable_vector,
};
