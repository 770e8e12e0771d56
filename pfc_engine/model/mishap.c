#include "pfc_engine/model/mishap.h"

#include "pfc_engine/model/stranger.h"

/* A scheduler's turn for each of two busy processes. */
#define TIME_SLICE (3 * MILLISECOND)
/* Of a counter of nanoseconds that has 32 bits. */
#define STAMP_PERIOD ((INT64_C(1) << 32) * NANOSECOND)
#define USUAL_RETRAINING MILLISECOND

enum {
    RANDOM_FOR_MISHAP = 0x6d6973,
    /* The mean wire time from one foreign frame to the next. */
    STRANGER_GAP_BYTES = 50000
};

static const struct model_mishap *plan_of(const struct mishap *mishap)
{
    return &mishap->site.world->config.mishap;
}

static void set_in(struct mishap *mishap, struct timer *timer, picos delay)
{
    struct sim *sim = &mishap->site.world->sim;
    timer_set(sim, timer, sim->now + delay);
}

static void cut(struct mishap *mishap, size_t port, bool on)
{
    mishap->site.to_switch[port].cuts += on ? 1 : -1;
    mishap->site.to_tester[port].cuts += on ? 1 : -1;
}

static void forward_again(void *context)
{
    struct mishap *mishap = context;
    cut(mishap, mishap->port, false);
}

static void drop_link(struct mishap *mishap, bool on)
{
    struct port_status *status = &mishap->site.nics[mishap->port].status;
    status->link_up = !on;
    status->link_changes++;
    if (on)
        cut(mishap, mishap->port, true);
    else
        set_in(mishap, &mishap->forwarding, plan_of(mishap)->length);
}

static void slow_link(struct mishap *mishap, bool on)
{
    int64_t *speed = &mishap->site.world->wiring.speed_bps[mishap->port];
    drop_link(mishap, on);
    if (!on)
        mishap->site.nics[mishap->port].status.speed_bps = *speed /= 2;
}

static void kill_device(struct mishap *mishap, bool on)
{
    for (size_t port = 0; port < mishap->site.world->wiring.port_count; port++)
        cut(mishap, port, on);
}

static void use_up_buffers(struct mishap *mishap, bool on)
{
    mishap->site.nics[mishap->port].out_of_buffers = on;
}

static void share_core(struct mishap *mishap, bool on)
{
    struct world *world = mishap->site.world;
    struct model_tester *tester = &world->config.tester;
    *tester = mishap->usual_tester;
    if (on)
        tester->stall = tester->shortest_stall = tester->stall_interval = TIME_SLICE;
    mishap->site.host->next_stall = tester->stall > 0 ? world->sim.now : NEVER;
}

/* Half come from the device's side. The others are from the tester's own host, and go through. */
static void send_stranger(void *context)
{
    struct mishap *mishap = context;
    struct world *world = mishap->site.world;
    struct nic *nics = mishap->site.nics;
    const struct model_wiring *wiring = &world->wiring;
    const bool passes = random_below(&mishap->random, 2) == 0;
    uint8_t bytes[STRANGER_MOST_BYTES];
    const size_t length = stranger_write(bytes, &nics[wiring->receiver].port.abilities.mac,
                                         wiring->lossless_dscp, passes, &mishap->random);
    if (passes)
        nic_send_for_host(&nics[wiring->sender], bytes, length);
    else
        cable_inject(&mishap->site.to_tester[mishap->port], bytes, length);
    const picos gap = wire_time(STRANGER_GAP_BYTES, wiring->speed_bps[wiring->receiver]);
    set_in(mishap, &mishap->stranger, random_below(&mishap->random, 2 * gap));
}

static void let_strangers_in(struct mishap *mishap, bool on)
{
    if (on)
        send_stranger(mishap);
    else
        timer_cancel(&mishap->site.world->sim, &mishap->stranger);
}

static void step_clock(struct mishap *mishap, bool on)
{
    mishap->site.nics[mishap->port].clock_offset += (on ? 1 : -1) * plan_of(mishap)->step;
}

static void wrap_stamps(struct mishap *mishap, bool on)
{
    mishap->site.nics[mishap->port].stamp_offset = on ? -STAMP_PERIOD : 0;
}

static void (*const switches[MISHAP_KINDS])(struct mishap *mishap, bool on) = {
    [MISHAP_LINK_DOWN] = drop_link,     [MISHAP_LINK_SLOWS] = slow_link,
    [MISHAP_DEVICE_DIES] = kill_device, [MISHAP_NO_BUFFERS] = use_up_buffers,
    [MISHAP_BUSY_CORE] = share_core,    [MISHAP_FOREIGN_FRAMES] = let_strangers_in,
    [MISHAP_CLOCK_STEPS] = step_clock,  [MISHAP_STAMPS_WRAP] = wrap_stamps,
};

static void begin(void *context)
{
    struct mishap *mishap = context;
    const struct model_mishap *plan = plan_of(mishap);
    switches[plan->kind](mishap, true);
    if (plan->length > 0 || plan->kind == MISHAP_LINK_SLOWS)
        set_in(mishap, &mishap->end, plan->length > 0 ? plan->length : USUAL_RETRAINING);
}

static void end(void *context)
{
    switches[plan_of(context)->kind](context, false);
}

void mishap_plant(struct mishap *mishap, struct mishap_site site)
{
    struct world *world = site.world;
    const struct model_mishap *plan = &world->config.mishap;
    *mishap = (struct mishap){
        .site = site,
        .port = (size_t)plan->port % world->wiring.port_count,
        .usual_tester = world->config.tester,
        .random = random_seeded(world->wiring.seed, RANDOM_FOR_MISHAP),
        .begin = {.fire = begin, .context = mishap},
        .end = {.fire = end, .context = mishap},
        .forwarding = {.fire = forward_again, .context = mishap},
        .stranger = {.fire = send_stranger, .context = mishap},
    };
    if (plan->kind != MISHAP_NONE)
        timer_set(&world->sim, &mishap->begin, plan->at);
}
