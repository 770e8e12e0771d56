#include "pfc_engine/model/dut/gates.h"

enum {
    RANDOM_FOR_GATES = 0x716276
};

/* The first change of the gates comes late, by half of the entry that it begins. */
static void misplace_first_change(struct gate_entries *entries)
{
    for (size_t i = 1; i < entries->count; i++) {
        if (entries->items[i].open == entries->items[i - 1].open)
            continue;
        const picos delay = entries->items[i].duration / 2;
        entries->items[i - 1].duration += delay;
        entries->items[i].duration -= delay;
        return;
    }
}

void gates_init(struct gates *gates, const struct sim *sim)
{
    struct random random = random_seeded(sim->wiring.seed, RANDOM_FOR_GATES);
    *gates = (struct gates){sim->config.gates,
                            .has_guard_band = !sim_has_fault(sim, FAULT_NO_GUARD_BAND)};
    struct gate_entries *entries = &gates->list.entries;
    if (sim_has_fault(sim, FAULT_WRONG_WINDOW))
        misplace_first_change(entries);
    for (size_t i = 0; i < entries->count; i++) {
        const picos gain = entries->items[i].duration * sim->config.gate_clock_ppm / WHOLE_PPM;
        entries->items[i].duration -= gain;
        entries->cycle -= gain;
    }
    gates->phase = random_below(&random, entries->cycle);
}

/* Three cycles hold every window whole, wherever in the first of them `from` lies. */
picos gates_next_start(const struct gates *gates, int priority, picos from, picos slot)
{
    const struct gate_entries *entries = &gates->list.entries;
    const picos needed = gates->has_guard_band ? slot : 1;
    picos end = from - (from + gates->phase) % entries->cycle;
    picos start = from;
    for (size_t i = 0; i < 3 * entries->count; i++) {
        end += entries->items[i % entries->count].duration;
        if (!gate_list_opens(&gates->list, i % entries->count, priority))
            start = max_i64(from, end);
        else if (end - start >= min_i64(needed, entries->cycle))
            return start;
    }
    return NEVER;
}
