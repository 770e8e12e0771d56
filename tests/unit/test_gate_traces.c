/* The estimators of gate-schedule, on the trace of a software gate whose timer is late. */
#include <math.h>
#include <stdlib.h>

#include "pfc_engine/measure/gate_cycle.h"
#include "pfc_engine/measure/gate_windows.h"
#include "tests/support/check.h"
#include "traffic/base/memory.h"
#include "traffic/base/random.h"

#define INTERVAL (500 * MICROSECOND)
#define CYCLE (100 * MILLISECOND + 7 * MICROSECOND)

/* Its two halves are nearly alike. */
static const struct span windows[] = {{15 * MILLISECOND, 40 * MILLISECOND},
                                      {65 * MILLISECOND, 85 * MILLISECOND}};

/* One opening in six is up to 8 ms late. */
static struct gate_trace *trace_late_gate(uint64_t seed, int cycles)
{
    struct gate_trace *trace = memory_zeroed(1, sizeof(*trace));
    struct random random = random_seeded(seed, 0);
    picos sent = 0;
    for (int i = 0; i < 2 * cycles; i++) {
        struct span open = span_shift(windows[i % 2], i / 2 * CYCLE);
        open.low +=
            random_below(&random, random_below(&random, 6) == 0 ? 8 * MILLISECOND : INTERVAL);
        for (; sent < open.high; sent += INTERVAL) {
            const picos left = max_i64(sent, open.low);
            gate_trace_add(trace, &(struct gated_frame){.start = {left, left + 10 * MICROSECOND},
                                                        .waited = left - sent,
                                                        .spacing = 2 * INTERVAL});
        }
    }
    gate_trace_break(trace);
    return trace;
}

TEST(late_openings_move_neither_the_cycle_nor_the_windows)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct gate_trace *trace = trace_late_gate(seed, 64);
        struct gate *gates = memory_zeroed(PRIORITIES, sizeof(*gates));
        struct gate_window found[MOST_ARCS];
        const struct gate_cycle cycle = gate_cycle_refine(trace, 1, CYCLE + MILLISECOND, INTERVAL);
        assert_between(cycle.length, CYCLE - 20 * MICROSECOND, CYCLE + 20 * MICROSECOND);
        for (int priority = 1; priority < PRIORITIES; priority++)
            gates[priority] = gate_exactly(&(struct arcs){.cycle = llround(cycle.length)});
        assert_true(gate_fold(trace, cycle.length, 0.25, gates));
        assert_int_equal(gate_windows(gates, found), COUNT_OF(windows));
        for (size_t i = 0; i < COUNT_OF(windows); i++) {
            const picos length = span_middle(found[i].closes) - span_middle(found[i].opens);
            assert_between(length, span_width(windows[i]) - 3 * INTERVAL,
                           span_width(windows[i]) + INTERVAL);
        }
        assert_true(gates_change_after(gates, CYCLE / 2) > 0.05);
        free(gates);
        free(trace);
    }
}

TEST(on_a_wire_every_late_opening_counts)
{
    struct gate_trace *trace = trace_late_gate(1, 64);
    struct gate gate;
    struct arcs declared = {.cycle = CYCLE};
    arcs_add(&declared, windows[0]);
    arcs_add(&declared, windows[1]);
    assert_true(gate_fold(trace, (double)CYCLE, 0, &gate));
    assert_between(gate_error(&gate, &declared).low, 4 * MILLISECOND, 8 * MILLISECOND);
    assert_true(gate_fold(trace, (double)CYCLE, 0.25, &gate));
    assert_between(gate_error(&gate, &declared).high, 0, 3 * INTERVAL);
    free(trace);
}

TEST(a_part_that_runs_over_the_cycles_end_is_one)
{
    struct arcs arcs = {.cycle = 100};
    arcs_add(&arcs, (struct span){10, 30});
    arcs_add(&arcs, (struct span){50, 65});
    for (picos by = -150; by <= 150; by += 5) {
        const struct arcs moved = arcs_shifted(&arcs, by);
        const struct arcs rest = arcs_complement(&moved);
        assert_int_equal(arcs_part_count(&moved), 2);
        assert_int_equal(arcs_total(&moved), 35);
        assert_int_equal(arcs_longest(&moved).low, (210 + by) % 100);
        assert_int_equal(span_width(arcs_longest(&moved)), 20);
        assert_int_equal(span_width(arcs_longest(&rest)), 45);
        assert_int_equal(arcs_within(&moved, &rest).count, 0);
    }
}

RUN_TESTS(CASE(late_openings_move_neither_the_cycle_nor_the_windows),
          CASE(on_a_wire_every_late_opening_counts),
          CASE(a_part_that_runs_over_the_cycles_end_is_one))
