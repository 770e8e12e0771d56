/* Which DSCP and PCP values does each priority's pause stop? */
#include "pfc_engine/procedure/conformance/custom_pause.h"

extern const struct procedure priority_map_procedure;

static const struct metric_description metrics[] = {
    {"lossless_dscps", "lossless DSCP values", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {"lossless_pcps", "lossless PCP values", .sense = NEITHER_IS_WORSE, .place = IN_DETAILS},
    {0},
};

enum {
    MARKINGS = DSCPS + PRIORITIES,
    MOST_ROUNDS = 6,
    LOSSY = -1,
    NOT_FORWARDED = -2,
    SEVERAL = -3
};

enum fate {
    CAME,
    HELD,
    LOST
};

/* A marking is a DSCP or, from DSCPS up, a PCP. */
struct priority_map {
    struct run *run;
    struct flow *flows[MARKINGS];
    struct egress_stream control;
    int paused;
    int64_t heard_before; /* at port b, before this round */
    bool pause_came_back; /* to port a, whose NIC may then be what held the frames */
    enum fate fates[MARKINGS];
    int priority_of[MARKINGS]; /* or one of the three above */
};

static bool is_pcp(int marking)
{
    return marking >= DSCPS;
}

/* The other marking is a lossy priority's, so that it can't be the cause. */
static struct flow *open_marked(struct run *run, int marking)
{
    const struct setup *setup = run_setup(run);
    struct roce_spec spec =
        flow_usual_spec(run_engine(run), setup->sender, setup->receiver, run_other_priority(run));
    if (is_pcp(marking)) {
        spec.udp.ethernet.vlan = spec.udp.ethernet.tagged ? spec.udp.ethernet.vlan : 0;
        spec.udp.ethernet.tagged = true;
        spec.udp.ethernet.priority = (uint8_t)(marking - DSCPS);
    } else {
        spec.udp.dscp = (uint8_t)marking;
    }
    return flow_open_as(run_engine(run), spec, run_other_priority(run), run_smallest_frame(run));
}

/* Waits until no frame has come for a while. A software device that sends none may have stalled. */
static void await_quiet(struct priority_map *map)
{
    struct run *run = map->run;
    struct engine *engine = run_engine(run);
    const int64_t *heard = &engine_traffic(engine, run_setup(run)->receiver)->rx_frames;
    const int64_t speed =
        min_i64(engine_hold(engine)->speed_bps, engine_speed(engine, run_setup(run)->sender));
    const picos quiet = run_preflight(run)->reaction + run_device_stall(run) +
                        MARKINGS * slot_time(run_smallest_frame(run), speed) +
                        run_transit(run, run_smallest_frame(run));
    engine_drain(engine);
    if (run_device_stall(run) > 0 && engine_hold(engine)->active) {
        const picos deadline = engine_now(engine) + run_patience(run);
        while (*heard == map->heard_before && engine_pass(engine, deadline))
            continue;
    }
    flows_await_quiet(engine, engine_now(engine), quiet);
}

static uint64_t pauses_at_sender(const struct priority_map *map)
{
    const struct engine *engine = run_engine(map->run);
    const size_t sender = run_setup(map->run)->sender;
    return (uint64_t)engine_traffic(engine, sender)->own_pauses +
           engine_class_pauses_heard(engine, sender, map->paused).xoff;
}

static void send_each_marking(void *context)
{
    struct priority_map *map = context;
    struct run *run = map->run;
    const struct custom_pause frame =
        custom_pause_of(run, pause_for_priority(map->paused, PAUSE_MAX_QUANTA));
    map->heard_before = engine_traffic(run_engine(run), run_setup(run)->receiver)->rx_frames;
    const uint64_t pauses_before = pauses_at_sender(map);
    custom_pause_hold(run, &frame);
    engine_wait(run_engine(run), run_preflight(run)->reaction + run_device_stall(run) / 2);
    const bool came_back = pauses_at_sender(map) > pauses_before;
    for (int i = 0; i < MARKINGS; i++) {
        flow_recount(map->flows[i]);
        flow_set_limit(map->flows[i], 1);
    }
    await_quiet(map);
    for (int i = 0; i < MARKINGS; i++)
        map->fates[i] = flow_received(map->flows[i]) > 0 ? CAME : LOST;
    engine_xon(run_engine(run));
    await_quiet(map);
    bool held = false;
    for (int i = 0; i < MARKINGS; i++) {
        if (flow_sent(map->flows[i]) == 0)
            trial_void(run, VOID_PORT_BLOCKED);
        if (map->fates[i] == LOST && flow_received(map->flows[i]) > 0)
            map->fates[i] = HELD;
        held |= map->fates[i] == HELD;
    }
    if (!trial_sound(run))
        return;
    map->pause_came_back |= came_back && held;
    /* A watchdog that has fired would make a lossless marking seem lossy, or lost. */
    if (!egress_obeys(&map->control))
        trial_void(run, VOID_WATCHDOG);
}

/* Repeats until two rounds in a row agree. */
static bool pause_priority(struct priority_map *map, int priority, struct result *result)
{
    enum fate last[MARKINGS];
    map->paused = priority;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        memcpy(last, map->fates, sizeof(last));
        run_progress(map->run, priority, PRIORITIES, "mapping the priorities");
        if (!trials_run(map->run, send_each_marking, map))
            return false;
        if (round > 0 && memcmp(last, map->fates, sizeof(last)) == 0)
            return true;
    }
    result_conclude(result, VERDICT_INCONCLUSIVE, "unsteady-map",
                    "A pause of priority %d stopped different markings each time. Run "
                    "pause-response, and check that nothing else loads the device.",
                    priority);
    return false;
}

static bool discover(struct priority_map *map, struct result *result)
{
    for (int i = 0; i < MARKINGS; i++)
        map->priority_of[i] = NOT_FORWARDED;
    for (int priority = 0; priority < PRIORITIES; priority++) {
        if (!pause_priority(map, priority, result))
            return false;
        for (int i = 0; i < MARKINGS; i++) {
            int *found = &map->priority_of[i];
            if (map->fates[i] == HELD)
                *found = *found >= 0 || *found == SEVERAL ? SEVERAL : priority;
            else if (map->fates[i] == CAME && *found == NOT_FORWARDED)
                *found = LOSSY;
        }
    }
    return true;
}

/* Appends the markings from `first` to before `end` that have this priority, as "24-31, 46". */
static void list_values(const int *priority_of, int first, int end, int priority, char *text,
                        size_t size)
{
    for (int from = first; from < end; from++) {
        if (priority_of[from] != priority)
            continue;
        int to = from;
        while (to + 1 < end && priority_of[to + 1] == priority)
            to++;
        text_append(text, size, "%s%d", text[0] != '\0' ? ", " : "", from - first);
        if (to > from)
            text_append(text, size, "-%d", to - first);
        from = to;
    }
}

static void describe_values(const struct priority_map *map, bool pcp, int priority,
                            struct result *result)
{
    char name[64] = "";
    char values[RESULT_TEXT_BYTES] = "";
    list_values(map->priority_of, pcp ? DSCPS : 0, pcp ? MARKINGS : DSCPS, priority, values,
                sizeof(values));
    text_append(name, sizeof(name), pcp ? "pcp_" : "dscp_");
    if (priority >= 0)
        text_append(name, sizeof(name), "of_priority_%d", priority);
    else
        text_append(name, sizeof(name), priority == SEVERAL ? "of_several" : "not_forwarded");
    if (values[0] != '\0')
        result_fact(result, name, "%s", values);
}

static void describe(const struct priority_map *map, struct result *result)
{
    int64_t lossless[2] = {0, 0};
    for (int priority = SEVERAL; priority < PRIORITIES; priority++) {
        if (priority == LOSSY)
            continue;
        describe_values(map, false, priority, result);
        describe_values(map, true, priority, result);
    }
    for (int i = 0; i < MARKINGS; i++)
        lossless[is_pcp(i)] += map->priority_of[i] >= 0 || map->priority_of[i] == SEVERAL;
    result_count(result, "lossless_dscps", lossless[0]);
    result_count(result, "lossless_pcps", lossless[1]);
}

/* What the profile expects to stop the marking: a lossless priority, or LOSSY. */
static int expected_for(const struct setup *setup, int marking)
{
    const int priority =
        is_pcp(marking) ? marking - DSCPS : traffic_priority_of(&setup->traffic, marking);
    return number_list_has(&setup->declared.lossless, priority) ? priority : LOSSY;
}

/* Those that the profile names must be lossless, if the device goes by that kind of marking. */
static bool is_required(const struct priority_map *map, int marking)
{
    const struct traffic_setup *traffic = &run_setup(map->run)->traffic;
    const bool by_dscp =
        traffic->vlan == UNSET || map->priority_of[traffic->dscp] == traffic->priority;
    const int expected = expected_for(run_setup(map->run), marking);
    if (expected == LOSSY || is_pcp(marking))
        return expected != LOSSY && !by_dscp;
    return by_dscp && ((traffic->map.mapped >> marking & 1) != 0 ||
                       marking == traffic_dscp(traffic, expected));
}

static struct unit_text treatment_text(int priority)
{
    static const char *const others[] = {[-LOSSY] = "lossy",
                                         [-NOT_FORWARDED] = "not forwarded",
                                         [-SEVERAL] = "on several priorities"};
    struct unit_text out = {""};
    if (priority >= 0)
        text_append(out.text, sizeof(out.text), "lossless on priority %d", priority);
    else
        text_append(out.text, sizeof(out.text), "%s", others[-priority]);
    return out;
}

/* Returns the first marking that the device does not treat as the profile says; else MARKINGS. */
static int first_wrong(const struct priority_map *map)
{
    const struct setup *setup = run_setup(map->run);
    for (int marking = 0; marking < MARKINGS; marking++) {
        const int found = map->priority_of[marking];
        /* Where no priority is lossy, a frame's other marking stops it too. */
        const bool is_lossless =
            (found >= 0 || found == SEVERAL) && !(setup->declared.lossless.count == PRIORITIES &&
                                                  found == run_other_priority(map->run));
        if (found != expected_for(setup, marking) && (is_lossless || is_required(map, marking)))
            return marking;
    }
    return MARKINGS;
}

/* The profile may leave a priority's DSCPs open. Any in its block of eight may then be lossless. */
static void conclude_pass(const struct priority_map *map, struct result *result)
{
    const struct traffic_setup *traffic = &run_setup(map->run)->traffic;
    int is_unnamed[DSCPS];
    char values[RESULT_TEXT_BYTES / 2] = "";
    for (int dscp = 0; dscp < DSCPS; dscp++)
        is_unnamed[dscp] = map->priority_of[dscp] >= 0 && dscp != traffic->dscp &&
                           (traffic->map.mapped >> dscp & 1) == 0;
    list_values(is_unnamed, 0, DSCPS, true, values, sizeof(values));
    const char *found = "The profile's lossless markings are lossless, each on its own priority";
    if (values[0] == '\0')
        result_conclude(result, VERDICT_PASS, "conforms", "%s, and no other is.", found);
    else
        result_conclude(result, VERDICT_PASS, "unnamed-lossless-dscps",
                        "%s. So are DSCP %s, which it does not name. List the lossless DSCPs in "
                        "device.dscp to have any other fail.",
                        found, values);
}

static void judge(const struct priority_map *map, struct result *result)
{
    const struct setup *setup = run_setup(map->run);
    const int wrong = first_wrong(map);
    const bool pcp = is_pcp(wrong);
    if (wrong == MARKINGS)
        conclude_pass(map, result);
    else if (map->pause_came_back)
        result_conclude(
            result, VERDICT_INCONCLUSIVE, "forwards-pauses",
            "The markings that were stopped differ from the profile's, but the device passes our "
            "pauses on to port %s, whose NIC may have stopped them. Run pause-not-forwarded.",
            setup->ports[setup->sender].name);
    else
        result_conclude(result, VERDICT_FAIL, pcp ? "wrong-pcp-map" : "wrong-dscp-map",
                        "%s %d is %s, and the profile has it %s. Correct the device's %s map, or "
                        "the profile's device.lossless%s.",
                        pcp ? "PCP" : "DSCP", wrong % DSCPS,
                        treatment_text(map->priority_of[wrong]).text,
                        treatment_text(expected_for(setup, wrong)).text, pcp ? "802.1p" : "DSCP",
                        pcp ? "" : " and device.dscp");
}

static void run_priority_map(struct run *run, const struct params *params)
{
    (void)params;
    struct result *result =
        run_begin_result(run, priority_map_procedure.name, run_smallest_frame(run));
    struct priority_map map = {.run = run};
    text_append(result->method, sizeof(result->method),
                "One frame with each DSCP and each PCP, while each priority is paused in turn. A "
                "lossless marking is one that comes out only after the XON.");
    for (int i = 0; i < MARKINGS; i++)
        map.flows[i] = open_marked(run, i);
    egress_open(&map.control, run, (int)run_setup(run)->traffic.priority);
    if (discover(&map, result)) {
        describe(&map, result);
        judge(&map, result);
    }
    for (int i = 0; i < MARKINGS; i++)
        flow_close(map.flows[i]);
    egress_close(&map.control);
    run_end_result(run, result);
}

const struct procedure priority_map_procedure = {
    .name = "priority-map",
    .summary = "Find which DSCP and PCP values are lossless, and compare with the profile.",
    .fills_nothing = true,
    .needs = {.only_pfc = true},
    .metrics = metrics,
    .run = run_priority_map,
};
