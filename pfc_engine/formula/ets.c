#include "pfc_engine/formula/ets.h"

struct ets_shares ets_shares(const int64_t weights[PRIORITIES], unsigned idle)
{
    struct ets_shares shares = {0};
    for (int priority = 0; priority < PRIORITIES; priority++)
        if (!(idle >> priority & 1))
            shares.active_weight += weights[priority];
    for (int priority = 0; priority < PRIORITIES && shares.active_weight > 0; priority++)
        if (!(idle >> priority & 1))
            shares.percent[priority] =
                100 * (double)weights[priority] / (double)shares.active_weight;
    return shares;
}
