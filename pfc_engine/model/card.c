#include "pfc_engine/model/card.h"

/* The card fetches this far ahead of the wire, so two ports don't wait for each other's frames. */
#define PREFETCH MICROSECOND

static picos bus_time(const struct model_tester *tester, int64_t frame_bytes)
{
    return tester->bus_bps > 0 ? slot_time(frame_bytes, tester->bus_bps) : 0;
}

static picos period(int64_t pps)
{
    return pps > 0 ? SECOND / pps : 0;
}

picos card_send(struct card *card, const struct world *world, int64_t frame_bytes)
{
    const struct model_tester *tester = &world->config.tester;
    const picos now = world->sim.now;
    card->fetched_at = max_i64(card->fetched_at, now) + bus_time(tester, frame_bytes);
    return max_i64(now + period(tester->send_pps), card->fetched_at - PREFETCH);
}

picos card_receive(struct card *card, const struct world *world, int64_t frame_bytes)
{
    const struct model_tester *tester = &world->config.tester;
    const picos turn = max_i64(card->delivered_at, world->sim.now);
    const picos service = max_i64(period(tester->receive_pps), bus_time(tester, frame_bytes));
    if (service > 0 && turn - world->sim.now >= tester->fifo_frames * service)
        return NEVER;
    card->delivered_at = turn + service;
    return turn;
}
