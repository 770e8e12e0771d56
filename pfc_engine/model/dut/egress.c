#include "pfc_engine/model/dut/egress.h"

#include "pfc_engine/model/dut/ecn.h"

enum {
    /* Virtual time for one byte at a weight of 1; large, so that rounding favours nobody. */
    BYTE_COST = 10000000,
    FAULTY_WEIGHT = 250000,
    FAULTY_LOSS_ONE_IN = 8
};

static void ets_init(struct ets *ets, const struct sim *sim)
{
    for (int priority = 0; priority < PRIORITIES; priority++) {
        const int64_t share = sim->config.share_ppm[priority];
        const enum model_fault levelling =
            share > 0 ? FAULT_ETS_IGNORES_SHARES : FAULT_ETS_NO_STRICT_PRIORITY;
        ets->weights[priority] = sim_has_fault(sim, levelling) ? FAULTY_WEIGHT : share;
        ets->weighted |= (unsigned)(ets->weights[priority] > 0) << priority;
    }
}

static int64_t ets_start_of(const struct ets *ets, int priority)
{
    return max_i64(ets->next_start[priority], ets->round);
}

/* `ready` has a bit for each priority that could send, and is not 0. */
static int ets_choose(const struct ets *ets, unsigned ready)
{
    const unsigned strict = ready & ~ets->weighted;
    if (strict != 0)
        return 31 - __builtin_clz(strict);
    int first = __builtin_ctz(ready);
    for (int priority = first + 1; priority < PRIORITIES; priority++)
        if ((ready >> priority & 1) != 0 && ets_start_of(ets, priority) < ets_start_of(ets, first))
            first = priority;
    return first;
}

static void ets_charge(struct ets *ets, int priority, int64_t frame_bytes)
{
    if (ets->weights[priority] == 0)
        return;
    ets->round = ets_start_of(ets, priority);
    ets->next_start[priority] =
        ets->round + (frame_bytes + PREAMBLE_AND_GAP_BYTES) * BYTE_COST / ets->weights[priority];
}

static picos now(const struct egress *egress)
{
    return egress->sim->now;
}

static picos last_pause_end(const struct egress *egress)
{
    picos end = 0;
    for (int i = 0; i < PAUSE_CLASSES; i++)
        end = max_i64(end, egress->pauses[i].paused_until);
    return end;
}

static picos stopped_until(const struct egress *egress, int priority)
{
    if (sim_has_fault(egress->sim, FAULT_PAUSES_ALL_PRIORITIES))
        return last_pause_end(egress);
    return max_i64(egress->pauses[priority].paused_until, egress->pauses[WHOLE_LINK].paused_until);
}

/* The first time from `from` on at which its gate lets the packet start. */
static picos gated_until(const struct egress *egress, const struct packet *packet, picos from)
{
    if (!gates_are_scheduled(&egress->gates))
        return from;
    return gates_next_start(&egress->gates, packet->priority, from,
                            slot_time(packet_frame_bytes(packet), egress->speed_bps));
}

static void wake_at(struct egress *egress, picos at)
{
    if (!timer_is_set(&egress->scheduler) || egress->scheduler.at > at)
        timer_set(egress->sim, &egress->scheduler, at);
}

void egress_wake(struct egress *egress)
{
    wake_at(egress, max_i64(now(egress), egress->busy_until));
}

static struct buffer_charge charge_of(const struct packet *packet)
{
    return (struct buffer_charge){packet_frame_bytes(packet), packet->ingress, packet->priority};
}

static void discard(struct egress *egress, struct packet *packet)
{
    const struct buffer_charge charge = charge_of(packet);
    const bool charged = packet->charged;
    packet_free(&egress->sim->pool, packet);
    if (charged)
        egress->hooks.release(egress->hooks.context, charge);
}

static struct packet *dequeue(struct egress *egress, int priority)
{
    struct packet *packet = queue_pop(&egress->queues[priority]);
    egress->queued_bytes[priority] -= packet_frame_bytes(packet);
    if (!egress->queues[priority].head)
        egress->waiting &= ~(1U << priority);
    return packet;
}

/* Frames that were past the scheduler when a pause took effect follow the one before them. */
static bool leaks_out(const struct egress *egress, int priority)
{
    const struct pause_timer *timer = &egress->pauses[priority];
    if (timer->leak_frames == 0 || !pause_timer_is_running(timer))
        return false;
    const int64_t frame_bytes = packet_frame_bytes(egress->queues[priority].head);
    return frame_bytes <= timer->leak_bytes &&
           now(egress) <= egress->busy_until + wire_time(frame_bytes, egress->speed_bps) / 2;
}

/* The priorities that could send now. Pulls `next_resume` in to when one of the others can. */
static unsigned ready_priorities(const struct egress *egress, picos *next_resume)
{
    unsigned ready = 0;
    for (unsigned left = egress->waiting; left != 0; left &= left - 1) {
        const int priority = __builtin_ctz(left);
        const struct packet *head = egress->queues[priority].head;
        const picos resumes =
            leaks_out(egress, priority) ? 0 : stopped_until(egress, head->priority);
        const picos until = max_i64(resumes, gated_until(egress, head, now(egress)));
        if (until <= now(egress))
            ready |= 1U << priority;
        else
            *next_resume = min_i64(*next_resume, until);
    }
    return ready;
}

static void occupy_wire(struct egress *egress, picos start, int64_t frame_bytes)
{
    const struct rate rate = sim_has_fault(egress->sim, FAULT_SLOW_FORWARDING)
                                 ? egress->sim->config.forwarding_limit
                                 : (struct rate){RATE_MAX, 0};
    egress->busy_until = start + rate_interval(rate, frame_bytes, egress->speed_bps);
    timer_set(egress->sim, &egress->scheduler, egress->busy_until);
}

/* NULL if the port sends nothing now; it is then set to wake when it might. */
static struct packet *pick_data(struct egress *egress)
{
    struct sim *sim = egress->sim;
    picos next_resume = NEVER;
    const unsigned ready = ready_priorities(egress, &next_resume);
    for (unsigned stopped = egress->waiting & ~ready; stopped != 0; stopped &= stopped - 1)
        egress->pauses[__builtin_ctz(stopped)].leak_frames = 0;
    if (ready == 0) {
        if (next_resume != NEVER)
            wake_at(egress, next_resume);
        return NULL;
    }
    const unsigned idle_turns =
        sim_has_fault(sim, FAULT_ETS_WASTES_SHARE) ? egress->waiting & egress->ets.weighted : 0;
    const int priority = ets_choose(&egress->ets, ready | idle_turns);
    const int64_t frame_bytes = packet_frame_bytes(egress->queues[priority].head);
    ets_charge(&egress->ets, priority, frame_bytes);
    if ((ready >> priority & 1) == 0) {
        occupy_wire(egress, now(egress), frame_bytes);
        return NULL;
    }
    if (leaks_out(egress, priority)) {
        egress->pauses[priority].leak_frames--;
        egress->pauses[priority].leak_bytes -= frame_bytes;
    }
    const int64_t depth = egress->queued_bytes[priority];
    struct packet *packet = dequeue(egress, priority);
    if (sim->config.ecn.mark_at == MARK_AT_ENQUEUE || ecn_mark(sim, packet, depth))
        return packet;
    discard(egress, packet);
    egress_wake(egress);
    return NULL;
}

static void transmit(struct egress *egress, struct packet *packet, picos start)
{
    if (packet->charged)
        egress->on_wire = charge_of(packet);
    occupy_wire(egress, start, packet_frame_bytes(packet));
    packet->head_start = now(egress) - start;
    packet_deliver(egress->wire, packet);
}

static void send_next(void *context)
{
    struct egress *egress = context;
    if (egress->on_wire.frame_bytes != 0)
        egress->hooks.release(egress->hooks.context, egress->on_wire);
    egress->on_wire.frame_bytes = 0;

    struct packet *packet = queue_pop(&egress->control);
    if (!packet && egress->waiting != 0)
        packet = pick_data(egress);
    if (packet)
        transmit(egress, packet, now(egress));
}

bool egress_send_if_idle(struct egress *egress, struct packet *packet)
{
    const picos start = max_i64(max_i64(packet->start, egress->busy_until),
                                stopped_until(egress, packet->priority));
    if (start > now(egress) || egress->waiting != 0 || timer_is_set(&egress->scheduler) ||
        gated_until(egress, packet, start) > start)
        return false;
    transmit(egress, packet, start);
    return true;
}

bool egress_is_dropping(const struct egress *egress, int priority)
{
    return egress->disabled ||
           ((egress->pauses[priority].storm || egress->pauses[WHOLE_LINK].storm) &&
            egress->sim->config.watchdog_action == STORM_DROPS);
}

void egress_begin_storm(struct egress *egress)
{
    const bool disabling =
        egress->sim->config.watchdog_action == STORM_DISABLES && !egress->disabled;
    egress->disabled |= disabling;
    for (int priority = 0; priority < PRIORITIES; priority++)
        while (egress->queues[priority].head && egress_is_dropping(egress, priority))
            discard(egress, dequeue(egress, priority));
    while (disabling && egress->control.head)
        discard(egress, queue_pop(&egress->control));
    if (disabling && egress->hooks.disabled)
        egress->hooks.disabled(egress->hooks.context);
    egress_wake(egress);
}

static bool is_lost_to_a_fault(struct egress *egress, const struct packet *packet)
{
    const struct sim *sim = egress->sim;
    if (sim_is_lossless(sim, packet->priority))
        return sim_has_fault(sim, FAULT_EGRESS_DROPS) &&
               egress->queued_bytes[packet->priority] >
                   sim->config.xoff_bytes + sim->config.headroom_bytes;
    return sim_has_fault(sim, FAULT_LOSSY_DROPS_WHEN_PAUSED) &&
           now(egress) < last_pause_end(egress) &&
           ++egress->lossy_frames_in_pause % FAULTY_LOSS_ONE_IN == 0;
}

void egress_enqueue(struct egress *egress, struct packet *packet)
{
    struct sim *sim = egress->sim;
    const int priority = packet->priority;
    const int queue = egress->has_one_queue ? 0 : priority;
    const int64_t depth = egress->queued_bytes[queue] + packet_frame_bytes(packet);
    if (egress_is_dropping(egress, priority) || is_lost_to_a_fault(egress, packet) ||
        (sim_is_lossless(sim, priority) && ecn_drops_not_ect(sim, packet, depth)) ||
        (sim->config.ecn.mark_at == MARK_AT_ENQUEUE && !ecn_mark(sim, packet, depth))) {
        discard(egress, packet);
        return;
    }
    queue_push(&egress->queues[queue], packet);
    egress->queued_bytes[queue] = depth;
    egress->waiting |= 1U << queue;
    egress_wake(egress);
}

static void send_control(void *context, struct packet *packet)
{
    struct egress *egress = context;
    if (egress->disabled) {
        discard(egress, packet);
        return;
    }
    queue_push(&egress->control, packet);
    egress_wake(egress);
}

struct packet_sink egress_control_queue(struct egress *egress)
{
    return (struct packet_sink){send_control, egress};
}

void egress_init(struct egress *egress, struct sim *sim, int64_t speed_bps, struct packet_sink wire,
                 struct egress_hooks hooks)
{
    *egress = (struct egress){
        .sim = sim,
        .speed_bps = speed_bps,
        .wire = wire,
        .hooks = hooks,
        .has_one_queue = sim_is_plain(sim) && !sim->config.plain.has_priorities,
        .scheduler = {.fire = send_next, .context = egress},
    };
    for (int i = 0; i < PAUSE_CLASSES; i++)
        pause_timer_init(&egress->pauses[i], egress);
    ets_init(&egress->ets, sim);
}
