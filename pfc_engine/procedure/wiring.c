#include "pfc_engine/procedure/wiring.h"

#include "pfc_engine/measure/distribution.h"

/* A real link retrains after its port is started. */
#define WIRE_LINK_TIMEOUT (15 * SECOND)
#define VIRTUAL_LINK_TIMEOUT SECOND
#define LINK_POLL_TIME (20 * MILLISECOND)
#define PROBE_TIMEOUT (250 * MILLISECOND)

/* Spanning tree may keep a port that has just come up blocked for 30 s. */
enum {
    WIRE_PROBE_TRIES = 160,
    FIRST_PROBE_TRIES = 8,
    TIMED_PROBES = 32,
    USUAL_PERCENT = 90
};

static bool await_link(struct run *run, size_t index, struct error *obstacle)
{
    struct bench *bench = &run->bench;
    const struct port_setup *port = &run->setup->ports[index];
    const picos timeout =
        bench_abilities(bench, index)->has_wire ? WIRE_LINK_TIMEOUT : VIRTUAL_LINK_TIMEOUT;
    const picos deadline = bench_now(bench) + timeout;
    struct port_status status;
    port_status(bench->ports[index].port, &status);
    while (!status.link_up && bench_now(bench) < deadline && !bench_halted(bench)) {
        bench_wait(bench, LINK_POLL_TIME);
        port_status(bench->ports[index].port, &status);
    }
    if (!status.link_up)
        error_set(obstacle, 0,
                  "The link of port %s is down. Check its cable, that the device's port is "
                  "enabled, and that both ends have the same speed and FEC mode",
                  port->name);
    else if (status.speed_bps != 0 && status.speed_bps != port->speed_bps)
        error_set(obstacle, 0,
                  "The link of port %s runs at %s, but the profile says %s. Correct link.speed or "
                  "the link",
                  port->name, speed_text(status.speed_bps).text, speed_text(port->speed_bps).text);
    else
        return true;
    return false;
}

bool wiring_await_links(struct run *run, struct error *obstacle)
{
    run_progress(run, 0, 0, "waiting for the links");
    return await_link(run, run->setup->sender, obstacle) &&
           await_link(run, run->setup->receiver, obstacle);
}

static bool port_objection(const struct port_setup *port, const struct bystanders *heard,
                           struct error *objection)
{
    if (heard->wrong_neighbour && port->neighbour[0] != '\0')
        error_set(objection, 0,
                  "Port %s is cabled to LLDP neighbour \"%s\", not to \"%s\". Move the cable, or "
                  "pass --force %s",
                  port->name, heard->neighbour, port->neighbour, port->name);
    else if (heard->wrong_neighbour)
        error_set(objection, 0,
                  "Port %s has a second LLDP neighbour, \"%s\", so its link is shared. Cable it to "
                  "the device alone, or pass --force %s",
                  port->name, heard->neighbour, port->name);
    else if (heard->foreign_frames > 0)
        error_set(objection, 0,
                  "Port %s hears foreign traffic (%ld frames, the first from %s with EtherType "
                  "0x%04x), which pause frames could stop. Isolate the device, or pass --force %s",
                  port->name, (long)heard->foreign_frames,
                  mac_text(&heard->first_foreign.source).text, heard->first_foreign.ethertype,
                  port->name);
    else
        return false;
    return true;
}

bool wiring_objection(const struct run *run, struct error *objection)
{
    for (size_t i = 0; i < run->setup->port_count; i++) {
        const struct port_setup *port = &run->setup->ports[i];
        if (!port->forced && port_objection(port, &run->bench.ports[i].bystanders, objection))
            return true;
    }
    return false;
}

bool wiring_listen(struct run *run, struct error *obstacle)
{
    run_progress(run, 0, 0, "listening for other traffic");
    bench_wait(&run->bench, run->setup->listen);
    return !wiring_objection(run, obstacle);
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
        const char *other = setup->ports[__builtin_ctz(forward->seen_on)].name;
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
