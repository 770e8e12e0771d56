#include "pfc_engine/model/sim/sim.h"

#include <stdlib.h>
#include <string.h>

#include "traffic/base/memory.h"

enum {
    RANDOM_FOR_MODEL = 0x6d6f64,
    RANDOM_FOR_MARKING = 0x65636e,
    RANDOM_FOR_JITTER = 0x6a6974,
    /* Where the search for an entry to get wrong starts: clear of those that tests send on. */
    STRAY_DSCP = 45,
    STRAY_PCP = 5,
    /* A new timer steps past up to this many others; past more, its place is searched for. */
    FEW_TIMERS = 12
};

/* Gives the first lossy entry from `first` on the lossless priority. */
static void spoil_table(const struct sim *sim, uint8_t *table, size_t size, size_t first)
{
    for (size_t i = first; i < first + size; i++) {
        if (!sim_is_lossless(sim, table[i % size])) {
            table[i % size] = (uint8_t)sim->wiring.lossless_priority;
            return;
        }
    }
}

static void fill_tables(struct sim *sim)
{
    const unsigned chosen = sim->config.lossless;
    sim->lossless = chosen != 0 ? chosen : sim->wiring.lossless_set;
    if (sim->wiring.link_pause)
        sim->lossless = (1U << PRIORITIES) - 1;
    memcpy(sim->priority_of_dscp, sim->wiring.priority_of_dscp, DSCP_VALUES);
    for (int pcp = 0; pcp < PRIORITIES; pcp++)
        sim->priority_of_pcp[pcp] = (uint8_t)pcp;
    if (sim_has_fault(sim, FAULT_WRONG_DSCP_MAP))
        spoil_table(sim, sim->priority_of_dscp, DSCP_VALUES, STRAY_DSCP);
    if (sim_has_fault(sim, FAULT_WRONG_PCP_MAP))
        spoil_table(sim, sim->priority_of_pcp, PRIORITIES, STRAY_PCP);
}

/* A plain switch has no ECN, ETS, LLDP or limit on lookups. Of the DUT's faults it has only those
 * of the gates. */
static void turn_off_data_centre_features(struct model_config *config)
{
    config->ecn.kmin_bytes = INT64_MAX;
    memset(config->share_ppm, 0, sizeof(config->share_ppm));
    config->lldp = LLDP_OFF;
    config->intake.pps = 0;
    for (int fault = 0; fault < MODEL_FAULTS; fault++)
        config->faults.planted[fault] &= !model_faults[fault].in_dut ||
                                         fault == FAULT_WRONG_WINDOW ||
                                         fault == FAULT_NO_GUARD_BAND;
}

void sim_init(struct sim *sim, const struct model_config *config, const struct model_wiring *wiring)
{
    *sim = (struct sim){.config = *config,
                        .wiring = *wiring,
                        .random = random_seeded(wiring->seed, RANDOM_FOR_MODEL),
                        .marking_random = random_seeded(wiring->seed, RANDOM_FOR_MARKING),
                        .jitter_random = random_seeded(wiring->seed, RANDOM_FOR_JITTER)};
    if (sim_is_plain(sim))
        turn_off_data_centre_features(&sim->config);
    fill_tables(sim);
}

int64_t sim_port_speed(const struct sim *sim, size_t port)
{
    const struct model_wiring *wiring = &sim->wiring;
    return wiring->speed_bps[port < wiring->port_count ? port : wiring->receiver];
}

uint8_t sim_classify(const struct sim *sim, const struct ethernet_frame *frame)
{
    if (frame->header.tagged)
        return sim->priority_of_pcp[frame->header.priority];
    const int dscp = ethernet_dscp(frame);
    return dscp < 0 ? 0 : sim->priority_of_dscp[dscp];
}

void sim_release(struct sim *sim)
{
    packet_pool_release(&sim->pool);
    free(sim->timers);
}

static void grow(struct sim *sim)
{
    sim->timer_capacity = 2 * sim->timer_capacity + 16;
    sim->timers = memory_resized(sim->timers, sim->timer_capacity, sizeof(*sim->timers));
}

/* The first place whose timer is due at or before `at`. */
static size_t place_of(const struct sim *sim, picos at)
{
    const struct timer_entry *first = sim->timers;
    size_t count = sim->timer_count;
    for (; count > 1; count -= count / 2)
        first += first[count / 2 - 1].at > at ? count / 2 : 0;
    return (size_t)(first - sim->timers) + (count == 1 && first->at > at);
}

void timer_set(struct sim *sim, struct timer *timer, picos at)
{
    at = max_i64(at, sim->now);
    if (timer_is_set(timer) && timer->at == at)
        return;
    timer_cancel(sim, timer);
    if (sim->timer_count == sim->timer_capacity)
        grow(sim);
    struct timer_entry *place = &sim->timers[sim->timer_count];
    if (sim->timer_count > FEW_TIMERS && place[-FEW_TIMERS].at <= at) {
        const size_t index = place_of(sim, at);
        place = &sim->timers[index];
        memmove(place + 1, place, (sim->timer_count - index) * sizeof(*place));
    } else {
        for (; place > sim->timers && place[-1].at <= at; place--)
            *place = place[-1];
    }
    sim->timer_count++;
    *place = (struct timer_entry){at, timer};
    timer->at = at;
    timer->is_set = true;
}

void timer_cancel(struct sim *sim, struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct timer_entry *place = &sim->timers[--sim->timer_count];
    for (struct timer_entry carried = *place; carried.timer != timer;) {
        const struct timer_entry next = *--place;
        *place = carried;
        carried = next;
    }
    timer->is_set = false;
}

void sim_run_until(struct sim *sim, picos time)
{
    while (sim_next(sim) <= time)
        sim_step(sim);
    sim->now = max_i64(sim->now, time);
}

bool intermittent_fault_strikes(struct intermittent_fault *intermittent, struct sim *sim)
{
    const int64_t place = intermittent->seen++ % sim->config.fault_period;
    if (place == 0)
        intermittent->strikes_at = random_below(&sim->random, sim->config.fault_period);
    return place == intermittent->strikes_at;
}
