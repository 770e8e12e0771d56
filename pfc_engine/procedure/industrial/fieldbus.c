#include "pfc_engine/procedure/industrial/fieldbus.h"

#include <stdlib.h>

#include "pfc_engine/formula/allowance.h"
#include "traffic/base/memory.h"
#include "traffic/engine/wire_clock.h"
#include "traffic/frame/profinet.h"

#define START_DELAY MILLISECOND
#define PROGRESS_INTERVAL SECOND
/* Frames that take this long, as in a DUT that stalls with our host, are still getting through. */
#define LONGEST_WAIT (100 * MILLISECOND)
enum {
    MOST_IO_DEVICES = 2048,
    STALL_ONE_IN = 4, /* of the shortest deadline, or of a cycle */
    /* After a stall of ours, two frames may leave before the first can arrive. */
    MOST_UNANSWERED = 2,
    OUTAGE_SPACINGS = 4
};

struct stream_setup fieldbus_usual_stream(const struct setup *setup)
{
    return (struct stream_setup){.name = "device",
                                 .kind = KIND_PROFINET,
                                 .from = setup->sender,
                                 .to = setup->receiver,
                                 .copies = 1,
                                 .priority = PROFINET_PRIORITY,
                                 .vlan = max_i64(0, setup->traffic.vlan),
                                 .mix = {{128}, {1}, 1},
                                 .cycle = MILLISECOND,
                                 .device = 1,
                                 .frame_id = PROFINET_FIRST_RT_ID,
                                 .watchdog_factor = 3};
}

bool fieldbus_check_streams(const struct job *cyclic, struct objection *objection)
{
    const bool too_many = job_copies(cyclic) > MOST_IO_DEVICES;
    for (size_t i = 0; i < cyclic->stream_count; i++) {
        const struct stream_setup *stream = &cyclic->streams[i];
        if (too_many)
            error_set(&objection->error, 0, "a cyclic test takes %d devices in all. Use fewer",
                      MOST_IO_DEVICES);
        else if (stream->from == NO_PORT || stream->to == NO_PORT || stream->from == stream->to)
            error_set(&objection->error, 0,
                      "a cyclic test times frames between two of its own ports. Name two");
        else
            continue;
        objection->stream = stream->name;
        objection->key = too_many ? "copies" : "to";
        return false;
    }
    return true;
}

static bool has_wire(const struct fieldbus *bus, size_t port)
{
    return engine_abilities(bus->engine, port)->has_wire;
}

static picos time_on_wire(const struct fieldbus *bus, size_t port, int64_t bytes)
{
    return has_wire(bus, port) ? wire_time(bytes, engine_speed(bus->engine, port)) : 0;
}

picos fieldbus_deadline(const struct fieldbus *bus, const struct stream_setup *stream)
{
    return bus->params->max_latency == UNSET ? stream->cycle : bus->params->max_latency;
}

static void add_devices(struct fieldbus *bus, const struct stream_setup *stream,
                        struct pattern *pattern)
{
    stream_build_pattern(stream, bus->engine, NULL, pattern);
    bus->longest_cycle = max_i64(bus->longest_cycle, stream->cycle);
    bus->shortest_deadline = min_i64(bus->shortest_deadline, fieldbus_deadline(bus, stream));
    bus->ports[stream->from].priorities |= 1U << stream->priority;
    for (int64_t copy = 0; copy < stream->copies; copy++) {
        struct io_device *device = &bus->devices[bus->device_count++];
        device->setup = stream;
        device->copy = copy;
        const struct flow_spec spec = {.pattern = pattern,
                                       .from = stream->from,
                                       .to = stream->to,
                                       .priority = (int)stream->priority,
                                       .queue_pairs = 1,
                                       .device = copy,
                                       .policy = FLOW_SKIPS,
                                       .rate.kind = RATE_MAX,
                                       .shares = 1,
                                       .traced = true};
        device->flow = schedule_add(bus->engine, &spec);
    }
}

struct fieldbus *fieldbus_open(struct run *run, const struct cyclic_params *params,
                               const struct job *job)
{
    struct fieldbus *bus = memory_zeroed(1, sizeof(*bus));
    bus->run = run;
    bus->engine = run_engine(run);
    bus->params = params;
    bus->patterns = memory_zeroed(job->stream_count, sizeof(*bus->patterns));
    bus->devices = memory_zeroed((size_t)job_copies(job), sizeof(*bus->devices));
    bus->timetable = memory_zeroed((size_t)job_copies(job), sizeof(*bus->timetable));
    bus->shortest_deadline = NEVER;
    schedule_reserve(bus->engine, (size_t)job_copies(job), (uint32_t)job_copies(job));
    /* The preflight's loop holds the host's latency, and a shortest frame on a wire. */
    const picos loop = run_preflight(run)->loop.high -
                       time_on_wire(bus, run_setup(run)->receiver, run_smallest_frame(run));
    bus->host_latency = min_i64(max_i64(0, loop), ALLOWANCE_HOST_LATENCY);
    for (size_t i = 0; i < job->stream_count; i++)
        add_devices(bus, &job->streams[i], &bus->patterns[i]);
    return bus;
}

void fieldbus_close(struct fieldbus *bus)
{
    background_close(&bus->load);
    schedule_reserve(bus->engine, 0, 0);
    free(bus->timetable);
    free(bus->devices);
    free(bus->patterns);
    free(bus);
}

bool fieldbus_suits_ports(const struct fieldbus *bus, struct result *result)
{
    const struct setup *setup = run_setup(bus->run);
    for (size_t port = 0; port < setup->port_count; port++) {
        if (bus->ports[port].priorities == 0 ||
            !ip_address_is_set(&setup->ports[port].gateways[setup->traffic.family]))
            continue;
        result_conclude(result, VERDICT_UNSUPPORTED, "routed-device",
                        "Cyclic frames have no IP header, and can't cross a router. Bridge the "
                        "device's ports, and remove the gateways.");
        return false;
    }
    int64_t largest = bus->load.flow_count > 0 ? bus->load.frame_bytes : 0;
    for (size_t i = 0; i < bus->device_count; i++)
        largest = max_i64(largest, bus->devices[i].setup->mix.sizes[0]);
    return run_can_send(bus->run, largest, result);
}

static bool is_silent(const struct io_device *device)
{
    return (device->unanswered - MOST_UNANSWERED) * device->setup->cycle > LONGEST_WAIT;
}

bool fieldbus_all_arrive(const struct fieldbus *bus)
{
    for (size_t i = 0; i < bus->device_count; i++)
        if (bus->trial.totals[i].received == 0 || is_silent(&bus->devices[i]))
            return false;
    return true;
}

bool fieldbus_can_pace_by_wire(const struct fieldbus *bus)
{
    for (size_t i = 0; i < bus->device_count; i++) {
        const struct stream_setup *stream = bus->devices[i].setup;
        if (!wire_clock_is_possible(engine_port(bus->engine, stream->from)) ||
            !engine_abilities(bus->engine, stream->to)->rx_timestamps ||
            background_flow_from(&bus->load, stream->from))
            return false;
    }
    return bus->params->flow_control == CYCLIC_NO_FLOW_CONTROL;
}

/* Where the DUT shares our host, the frames that bunch after a stall are suspect too. */
static void watch_for_stall(struct fieldbus *bus, struct span unwatched)
{
    if (span_width(unwatched) <= bus->shortest_deadline / STALL_ONE_IN)
        return;
    const bool on_wire = has_wire(bus, run_setup(bus->run)->sender);
    bus->stalled_until =
        max_i64(bus->stalled_until, unwatched.high + (on_wire ? 0 : bus->longest_cycle));
}

/* When a frame that the port has just taken starts: after ours that are ahead of it, which the
 * load then has to make room for. */
static struct span time_on_leaving(struct fieldbus *bus, size_t index, picos called_at,
                                   int64_t slot_bytes)
{
    struct fieldbus_port *port = &bus->ports[index];
    struct flow *load = background_flow_from(&bus->load, index);
    const picos now = engine_now(bus->engine);
    const picos slot = time_on_wire(bus, index, slot_bytes);
    watch_for_stall(bus, (struct span){called_at, now});
    struct span start = {max_i64(called_at, port->free.low), max_i64(now, port->free.high)};
    if (load && slot > 0)
        start.high = max_i64(start.high, flow_pacer(load)->turn);
    if (load && flow_sent(load) < flow_limit(load))
        flow_set_turn(load, max_i64(flow_pacer(load)->turn, start.high) +
                                wire_time(slot_bytes, engine_speed(bus->engine, index)));
    const picos drift = slot / CLOCK_TOLERANCE_ONE_IN;
    port->free = (struct span){start.low + slot - drift, start.high + slot + drift};
    return (struct span){start.low, start.high + bus->host_latency};
}

/* Frames may have come during a stall between receiving and sending, so the silence is sure only up
 * to the start of the pass. */
static void note_unanswered(struct fieldbus *bus, struct io_device *device, picos now)
{
    device->unanswered++;
    if (is_silent(device))
        bus->device_silent_at = now;
    bus->silent_since = min_i64(bus->silent_since, now);
    bus->longest_silence = max_i64(bus->longest_silence, bus->pass_began - bus->silent_since);
}

/* A buffer that overflows goes on sending, so it can't explain the loss of a frame now. */
static bool path_is_down(const struct fieldbus *bus, const struct io_device *device)
{
    return is_silent(device) && bus->pass_began - bus->silent_since > LONGEST_WAIT;
}

/* Time spent waiting out the DUT's pause is the DUT's. */
static void see_departure(void *context, const struct departure *departure)
{
    struct fieldbus *bus = context;
    struct fieldbus_port *port = &bus->ports[flow_from(departure->flow)];
    struct io_device *device = &bus->devices[flow_index(departure->flow)];
    struct cycle_log *log = &device->log;
    const picos due = cycle_log_next_due(log);
    if (departure->skipped) {
        const bool held = due >= port->pause.low && due + log->plan.cycle <= port->pause.high;
        log->totals->voided_loaded += !held && due <= bus->load.queued_until;
        cycle_log_send(log, held ? FATE_HELD : FATE_SKIPPED, (struct span){0, 0});
        return;
    }
    const picos error = engine_abilities(bus->engine, flow_from(departure->flow))->launch_error;
    struct span left = span_shift((struct span){-error, error}, due + departure->lateness);
    if (!bus->trial.by_wire)
        left = time_on_leaving(bus, flow_from(departure->flow), departure->called_at,
                               departure->slot_bytes);
    if (due < port->pause.high)
        left = (struct span){due, max_i64(due, port->pause.low) + bus->host_latency +
                                      max_i64(0, departure->called_at - port->pause.high)};
    /* A late cycle runs into the next, and a buffer that suits the traffic need not hold both. */
    else if (!bus->trial.by_wire && departure->called_at - due > log->plan.cycle / STALL_ONE_IN)
        bus->bunched_until = max_i64(bus->bunched_until, left.high + log->plan.cycle);
    note_unanswered(bus, device, departure->called_at);
    cycle_log_send(log, FATE_IN_FLIGHT, left)->bunched =
        left.low < bus->bunched_until && !path_is_down(bus, device);
    bus->in_flight += departure->count;
}

/* The time that the frame spends with us is taken out by moving its departure. */
static void reflect(struct fieldbus *bus, const struct flow *flow, struct frame_record *entry,
                    const struct arrival *arrival)
{
    const picos called_at = engine_now(bus->engine);
    if (!schedule_reflect(flow, arrival))
        trial_void(bus->run, VOID_PORT_BLOCKED);
    const struct span left =
        time_on_leaving(bus, arrival->port, called_at,
                        (int64_t)arrival->frame->length + FCS_BYTES + PREAMBLE_AND_GAP_BYTES);
    if (!entry)
        return;
    const struct span stay = span_between(arrival->seen, left);
    entry->stalled |= entry->left.low < bus->stalled_until;
    entry->loaded = arrival->seen.low <= bus->load.queued_until;
    entry->left = (struct span){entry->left.low + stay.low, entry->left.high + stay.high};
}

static void see_cyclic(struct fieldbus *bus, const struct cyclic_mark *mark,
                       const struct arrival *arrival)
{
    struct io_device *device = &bus->devices[mark->stream - FIRST_SCHEDULED_QUEUE_PAIR];
    const bool by_wire = bus->trial.by_wire;
    const bool returns = device->setup->reflect && !by_wire;
    const int64_t received = device->log.totals->received;
    bus->heard_at = arrival->seen.high;
    if (returns && arrival->port == device->setup->to)
        reflect(bus, device->flow, cycle_log_find(&device->log, mark->sequence), arrival);
    if (arrival->port != (returns ? device->setup->from : device->setup->to))
        return;
    device->unanswered = 0;
    bus->silent_since = NEVER;
    struct span arrived = arrival->seen;
    if (by_wire) {
        arrived = port_timestamp_bounds(engine_abilities(bus->engine, arrival->port),
                                        arrival->frame->timestamp);
        if (!arrival->frame->timestamped)
            trial_void(bus->run, VOID_NO_TIMESTAMP);
    }
    cycle_log_arrive(&device->log, mark->sequence, arrived, by_wire ? 0 : bus->stalled_until,
                     !returns && arrival->seen.low <= bus->load.queued_until);
    bus->in_flight -= device->log.totals->received - received;
}

static void obey_pause(struct fieldbus *bus, const struct arrival *arrival)
{
    const struct pause *pause = arrival->pause;
    struct pause_timers *timers = &bus->timers[arrival->port];
    struct fieldbus_port *port = &bus->ports[arrival->port];
    const picos now = arrival->seen.high;
    if (bus->params->flow_control != (pause->kind == PAUSE_WHOLE_LINK ? CYCLIC_PAUSE : CYCLIC_PFC))
        return;
    bus->load.record.pauses_heard++;
    struct pause each = *pause;
    for (int priority = 0; pause->kind == PAUSE_WHOLE_LINK && priority < PRIORITIES; priority++) {
        each.kind = PAUSE_PER_PRIORITY;
        each.enabled = UINT8_MAX;
        each.quanta[priority] = pause->quanta[0];
    }
    pause_timers_apply(timers, &each, now, engine_speed(bus->engine, arrival->port));
    picos until = 0;
    for (unsigned left = port->priorities; left != 0; left &= left - 1)
        until = max_i64(until, pause_timers_until(timers, __builtin_ctz(left)));
    if (port->pause.high > now)
        port->pause.high = max_i64(now, until);
    else if (until > now)
        port->pause = (struct span){now, until};
    schedule_hold_back(bus->engine, arrival->port, port->pause.high);
}

static void see_load(void *context, const struct arrival *arrival)
{
    struct fieldbus *bus = context;
    watch_for_stall(bus, arrival->seen);
    bus->silent_since = NEVER;
    background_see(&bus->load, arrival);
}

static void see_other(void *context, const struct arrival *arrival)
{
    struct fieldbus *bus = context;
    struct cyclic_mark mark;
    watch_for_stall(bus, arrival->seen);
    if (arrival->pause)
        obey_pause(bus, arrival);
    else if (cyclic_parse_ours(arrival->frame->bytes, arrival->frame->length, &mark) &&
             mark.stream - FIRST_SCHEDULED_QUEUE_PAIR < bus->device_count)
        see_cyclic(bus, &mark, arrival);
}

/* A pause that outlasts the run, or a full ring that does, must not keep it going. */
static void begin_port(struct fieldbus *bus, size_t index, struct span times)
{
    struct fieldbus_port *port = &bus->ports[index];
    const bool by_wire = bus->trial.by_wire;
    const bool launches = engine_abilities(bus->engine, index)->launch_error > 0;
    *port = (struct fieldbus_port){.priorities = port->priorities};
    memset(&bus->timers[index], 0, sizeof(bus->timers[index]));
    schedule_port(
        bus->engine, index,
        &(struct port_schedule){.due = times,
                                .give_up_at = by_wire ? NEVER : times.high + bus->longest_cycle,
                                .by_wire = by_wire && port->priorities != 0,
                                .by_launch_time = by_wire && launches});
}

static void begin_device(struct fieldbus *bus, size_t index, picos start)
{
    struct io_device *device = &bus->devices[index];
    const struct stream_setup *stream = device->setup;
    const struct cycle_plan plan = {
        .first_due = start + stream_phase(stream, device->copy) % stream->cycle,
        .cycle = stream->cycle,
        .deadline = bus->trial.by_wire ? NEVER : fieldbus_deadline(bus, stream),
        .least_latency =
            (1 + stream->reflect) * time_on_wire(bus, stream->to, stream->mix.sizes[0]),
        .allowance = (1 + stream->reflect) * bus->host_latency,
        .watchdog_factor = stream->watchdog_factor,
        .shares_host = !has_wire(bus, stream->from),
        .first_sequence = flow_next_sequence(device->flow),
        .outages = bus->trial.outages ? &bus->trial.outages[index] : NULL,
    };
    device->unanswered = 0;
    cycle_log_begin(&device->log, &plan, &bus->trial.totals[index]);
    if (stream->to == bus->load.target)
        bus->timetable[bus->load.timetable_size++] = (struct due_times){plan.first_due, plan.cycle};
    flow_start(device->flow, &(struct flow_times){plan.first_due, 1, stream->cycle, INT64_MAX});
}

static void keep_sending(struct fieldbus *bus, struct span times)
{
    struct run *run = bus->run;
    const bool on_wire = has_wire(bus, run_setup(run)->sender);
    const struct fieldbus_trial *trial = &bus->trial;
    picos show_at = trial->goes_on ? NEVER : times.low + PROGRESS_INTERVAL;
    picos now = engine_now(bus->engine);
    while (trial_alive(run) && (!trial->goes_on || trial->goes_on(trial->context, now))) {
        const picos next = min_i64(schedule_next_due(bus->engine),
                                   background_keep_up(&bus->load, bus->timers, now));
        if (next == NEVER)
            return;
        /* Showing progress takes time, so it waits for a lull. */
        if (now >= show_at && next - now > bus->shortest_deadline / STALL_ONE_IN) {
            run_progress(run, (now - times.low) / SECOND, span_width(times) / SECOND, "cycling");
            show_at = now + PROGRESS_INTERVAL;
        }
        /* A virtual port is polled without a break, so any time between passes is a stall. */
        bus->pass_began = on_wire ? max_i64(now, next) : now;
        engine_pass(bus->engine, next);
        now = schedule_last_call(bus->engine);
        watch_for_stall(bus, (struct span){bus->pass_began, now});
    }
}

static picos last_heard(void *context)
{
    const struct fieldbus *bus = context;
    return bus->in_flight > 0 ? bus->heard_at : NEVER;
}

static void await_last_frames(struct fieldbus *bus)
{
    const picos patience = run_patience(bus->run) + bus->longest_cycle + bus->shortest_deadline;
    const picos sent_by = max_i64(engine_now(bus->engine), schedule_last_activity(bus->engine));
    engine_await_quiet(bus->engine, sent_by, patience, last_heard, bus);
}

void fieldbus_play(struct fieldbus *bus, struct fieldbus_trial trial)
{
    struct run *run = bus->run;
    bus->trial = trial;
    /* Clearing the totals takes a while, so it is done once before the clock is read. */
    memset(bus->trial.totals, 0, bus->device_count * sizeof(*bus->trial.totals));
    const picos start =
        engine_now(bus->engine) + START_DELAY + (picos)bus->device_count * 5 * MICROSECOND;
    const struct span times = {start, start + bus->trial.duration};
    bus->stalled_until = bus->bunched_until = bus->heard_at = bus->in_flight = 0;
    bus->device_silent_at = bus->longest_silence = 0;
    bus->silent_since = NEVER;
    bus->load.timetable = bus->timetable;
    bus->load.timetable_size = 0;
    for (size_t i = 0; i < run_setup(run)->port_count; i++)
        begin_port(bus, i, times);
    for (size_t i = 0; i < bus->device_count; i++)
        begin_device(bus, i, start);
    background_begin(&bus->load, bus->trial.burst_frames, bus->longest_cycle,
                     (struct span){start + bus->longest_cycle, times.high});
    engine_on_receive(bus->engine, RECEIVE_FLOWS, see_load, bus);
    engine_on_receive(bus->engine, RECEIVE_OTHERS, see_other, bus);
    schedule_on_departure(bus->engine, see_departure, bus);
    keep_sending(bus, times);
    schedule_stop(bus->engine);
    schedule_on_departure(bus->engine, NULL, NULL);
    await_last_frames(bus);
    for (size_t i = 0; i < bus->device_count; i++)
        cycle_log_finish(&bus->devices[i].log);
    for (size_t i = 0; i < run_setup(run)->port_count; i++) {
        const struct port_counters counters = schedule_read_port(bus->engine, i);
        /* A ring that ran dry has lost its place on the wire. */
        if (counters.wire_idle > 0)
            trial_void(run, VOID_HOST_STALL);
        if (counters.unsent_frames > 0)
            trial_void(run, VOID_PORT_BLOCKED);
    }
}

static void play_again(void *context)
{
    struct fieldbus *bus = context;
    fieldbus_play(bus, bus->trial);
}

bool fieldbus_run(struct fieldbus *bus, struct fieldbus_trial trial)
{
    bus->trial = trial;
    return trials_run(bus->run, play_again, bus);
}

/* A full queue keeps its port sending, however slowly, so the silence must be far longer than the
 * time between the load's frames. Pauses silence a port too. */
bool fieldbus_saw_outage(const struct fieldbus *bus)
{
    const struct background_record *load = &bus->load.record;
    bool lost_two = false;
    for (size_t i = 0; i < bus->device_count; i++)
        lost_two |= bus->trial.totals[i].cycles.longest_run > 1 &&
                    bus->trial.totals[i].sent - bus->trial.totals[i].received > 1 &&
                    bus->longest_silence > bus->devices[i].setup->cycle * 3 / 2;
    return lost_two && load->pauses_sent + load->pauses_heard == 0 &&
           (load->received == 0 ||
            bus->longest_silence > OUTAGE_SPACINGS * (bus->trial.duration / load->received));
}
