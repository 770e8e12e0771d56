#include "pfc_engine/formula/allowance.h"

#include <stddef.h>

#include "pfc_engine/formula/ratio.h"

struct allowance {
    int64_t speed_bps;
    int64_t device_quanta;
    int64_t peer_quanta;
};

static const struct allowance allowances[] = {
    {100 * MEGABIT, 1, 1},      {1 * GIGABIT, 2, 2},       {10 * GIGABIT, 67, 67},
    {25 * GIGABIT, 80, 80},     {40 * GIGABIT, 118, 118},  {50 * GIGABIT, 147, 147},
    {100 * GIGABIT, 394, 394},  {200 * GIGABIT, 453, 453}, {400 * GIGABIT, 905, 905},
    {800 * GIGABIT, 905, 1810},
};

/* A speed between rows takes the next row up. */
static const struct allowance *find_row(int64_t speed_bps)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(allowances) && allowances[i].speed_bps < speed_bps)
        i++;
    return &allowances[i];
}

int64_t allowance_listed_quanta(int64_t speed_bps)
{
    const struct allowance *row = find_row(speed_bps);
    return row->speed_bps == speed_bps ? row->device_quanta : 0;
}

/* A speed beyond the table gets the last row's time. */
picos allowance_for_device(int64_t speed_bps)
{
    const struct allowance *row = find_row(speed_bps);
    return quanta_time(row->device_quanta, min_i64(speed_bps, row->speed_bps));
}

/* Rounded down, so that it comes back to whole quanta of bytes at every speed. */
picos allowance_for_peer(int64_t speed_bps)
{
    const struct allowance *row = find_row(speed_bps);
    return ratio_down(row->peer_quanta * QUANTUM_BYTES * 8, SECOND,
                      min_i64(speed_bps, row->speed_bps));
}
