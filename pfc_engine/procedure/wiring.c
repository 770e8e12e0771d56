#include "pfc_engine/procedure/wiring.h"

#include "pfc_engine/bench/links.h"
#include "pfc_engine/measure/distribution.h"

#define PROBE_TIMEOUT (250 * MILLISECOND)

/* Spanning tree may keep a port that has just come up blocked for 30 s. */
enum {
    WIRE_PROBE_TRIES = 160,
    FIRST_PROBE_TRIES = 8,
    TIMED_PROBES = 32,
    USUAL_PERCENT = 90
};

bool wiring_await_links(struct run *run, struct error *obstacle)
{
    run_progress(run, 0, 0, "waiting for the links");
    return links_await(&run->bench, run->setup->sender, obstacle) &&
           links_await(&run->bench, run->setup->receiver, obstacle);
}

bool wiring_listen(struct run *run, struct error *obstacle)
{
    run_progress(run, 0, 0, "listening for other traffic");
    bench_wait(&run->bench, run->setup->listen);
    return !links_objection(&run->bench, obstacle);
}

/* Sends one more frame. Returns how long it took to arrive, or NEVER. */
static picos probe(struct bench *bench, struct flow *flow)
{
    const picos began = bench_now(bench);
    flow->limit = flow->sent + 1;
    while (flow->sink.next < flow->limit && bench_pass(bench, began + PROBE_TIMEOUT))
        continue;
    return flow->sink.next < flow->limit ? NEVER : flow->heard_at - began;
}

static void explain_silence(const struct run *run, const struct flow *forward,
                            const struct flow *back, struct error *obstacle)
{
    const struct setup *setup = run->setup;
    const char *a = setup->ports[setup->sender].name;
    const char *b = setup->ports[setup->receiver].name;
    if (forward->seen_on != 0) {
        const char *other = setup->ports[__builtin_ctzll(forward->seen_on)].name;
        error_set(obstacle, 0,
                  "Wrong cable: frames sent from port %s come back on port %s, and not on port %s. "
                  "Cable %s and %s to two ports of the device in one VLAN",
                  a, other, b, a, b);
    } else if (back->seen_on >> setup->receiver & 1) {
        error_set(obstacle, 0,
                  "Wrong cable: port %s is looped back to itself. Cable it to the device", b);
    } else {
        error_set(obstacle, 0,
                  "No frame sent from port %s reaches port %s, although both links are up%s. Check "
                  "that each cable goes to the right port of the device, that the two ports are in "
                  "one VLAN (traffic.vlan), and that they are forwarding",
                  a, b, back->sink.received > 0 ? " and the reverse direction works" : "");
    }
}

static bool time_loop(struct run *run, struct flow *flow, struct error *obstacle)
{
    int64_t times[TIMED_PROBES];
    size_t count = 0;
    int lost = 0;
    while (count < TIMED_PROBES && lost < FIRST_PROBE_TRIES) {
        times[count] = probe(&run->bench, flow);
        if (times[count] == NEVER)
            lost++;
        else
            count++;
    }
    if (count < TIMED_PROBES) {
        error_set(obstacle, 0,
                  "The path through the device lost %d of %zu single frames. Check the cables and "
                  "the error counters",
                  lost, count + (size_t)lost);
        return false;
    }
    run->survey.loop =
        (struct span){percentile_of(times, count, 0), percentile_of(times, count, USUAL_PERCENT)};
    return true;
}

static bool check_path(struct run *run, struct flow *forward, struct flow *back,
                       struct error *obstacle)
{
    struct bench *bench = &run->bench;
    const struct setup *setup = run->setup;
    const int tries =
        bench_abilities(bench, setup->sender)->has_wire ? WIRE_PROBE_TRIES : FIRST_PROBE_TRIES;
    for (int i = 0; i < tries && forward->sink.received == 0 && !bench_halted(bench); i++) {
        /* The XON also ends a pause that a killed run left behind. */
        bench_release(bench, false);
        back->limit++;
        if (i == FIRST_PROBE_TRIES)
            run_progress(run, 0, 0, "waiting for the device to start forwarding");
        probe(bench, forward);
    }
    if (forward->sink.received == 0) {
        explain_silence(run, forward, back, obstacle);
        return false;
    }
    if (!time_loop(run, forward, obstacle))
        return false;
    if (bench->ports[setup->sender].own_pauses == 0)
        return true;
    error_set(obstacle, 0,
              "Wrong cable: the pause frames of port %s arrive on port %s, so the two are cabled "
              "to each other, or through something that forwards pauses. Cable each to the device",
              setup->ports[setup->receiver].name, setup->ports[setup->sender].name);
    return false;
}

bool wiring_check(struct run *run, struct error *obstacle)
{
    struct bench *bench = &run->bench;
    const struct setup *setup = run->setup;
    const int priority = (int)setup->traffic.priority;
    run_progress(run, 0, 0, "checking the wiring");
    struct flow *forward =
        bench_open_flow(bench, setup->sender, setup->receiver, priority, MIN_FRAME_BYTES);
    struct flow *back =
        bench_open_flow(bench, setup->receiver, setup->sender, priority, MIN_FRAME_BYTES);
    const bool right = check_path(run, forward, back, obstacle);
    bench_close_flow(forward);
    bench_close_flow(back);
    return right;
}
