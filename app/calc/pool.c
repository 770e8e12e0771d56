/* What all the kinds of link take from one switch's buffer when they pause together. */
#include <math.h>
#include <stdlib.h>

#include "app/calc/calculation.h"
#include "app/calc/links.h"
#include "app/profile/links.h"
#include "app/profile/writer.h"
#include "app/render/document.h"
#include "pfc_engine/procedure/registry.h"
#include "pfc_engine/result/check.h"

enum {
    SHARE_STEP_PPM = WHOLE_PPM / 100
};

/* Of one kind of link. */
struct claim {
    struct sizing sizing;
    int64_t ports;
    int64_t ports_at_once; /* the most of them that production has pausing together */
    int64_t priorities;
    struct count_range bytes; /* of one port, with all its priorities */
    bool is_measured;
};

struct claims {
    struct claim items[MOST_LINKS]; /* the neediest first */
    size_t count;
    int64_t ports;
    int64_t configured_bytes; /* of all their priorities, as far as the profile says */
    bool limits_ports;        /* some kind says how many of its ports pause together */
};

static int neediest_first(const void *a, const void *b)
{
    const int64_t left = ((const struct claim *)a)->bytes.high;
    const int64_t right = ((const struct claim *)b)->bytes.high;
    return (left < right) - (left > right);
}

/* Of one priority; all zeros if no result has the figure. */
static struct count_range measured_share(const struct results *results, const char *link)
{
    struct count_range most = {0, 0};
    for (size_t i = 0; i < results->count; i++) {
        const struct estimate *share = result_find_metric(results->items[i], "pool_share_bytes");
        if (share && share->low <= share->high && share->high < 1e14 &&
            strcmp(results->items[i]->link, link) == 0)
            most = (struct count_range){max_i64(most.low, llround(fmax(0, share->low))),
                                        max_i64(most.high, llround(fmax(0, share->high)))};
    }
    return most;
}

static struct claim claim_of(const struct profile *whole, const struct profile_link *link,
                             const struct results *results)
{
    const struct setup *setup = &link->profile->setup;
    const struct measured measured = measured_on_link(results, link);
    struct count_range share = measured_share(results, link->name);
    struct claim claim = {.sizing = link_sizing(link, &measured),
                          .ports = (int64_t)link->interfaces.count,
                          .priorities = min_i64(setup->deployment.priorities,
                                                (int64_t)setup->declared.lossless.count),
                          .is_measured = share.high > 0};
    claim.ports_at_once =
        profile_origin(whole, &link->deployment.ports) ? setup->deployment.ports : claim.ports;
    if (!claim.is_measured)
        share = sizing_need_bounds(&claim.sizing);
    claim.bytes = (struct count_range){share.low * claim.priorities, share.high * claim.priorities};
    return claim;
}

static int64_t configured_on_port(const struct profile_link *link)
{
    const struct declared *declared = &link->profile->setup.declared;
    int64_t bytes = 0;
    for (size_t i = 0; i < declared->lossless.count; i++)
        bytes += max_i64(0, declared_headroom(declared, (int)declared->lossless.items[i]));
    return bytes;
}

/* A kind with a pool of its own is on another chip, and the headroom test has judged that pool. */
static void gather_claims(const struct profile *whole, const struct results *results,
                          struct claims *claims)
{
    for (const struct profile_link *link = whole->links; link < whole->links + whole->link_count;
         link++) {
        if (profile_origin(whole, &link->deployment.headroom_pool_bytes))
            continue;
        claims->items[claims->count++] = claim_of(whole, link, results);
        claims->ports += (int64_t)link->interfaces.count;
        claims->configured_bytes += (int64_t)link->interfaces.count * configured_on_port(link);
        claims->limits_ports |= profile_origin(whole, &link->deployment.ports) != NULL;
    }
    qsort(claims->items, claims->count, sizeof(claims->items[0]), neediest_first);
}

/* How many ports must fit. */
struct demand {
    int64_t ports;
    bool is_shared; /* else each port has its own headroom, whether it pauses or not */
};

static struct count_range need_of(const struct claims *claims, struct demand demand)
{
    struct count_range sum = {0, 0};
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        const int64_t ports =
            min_i64(demand.ports, demand.is_shared ? claim->ports_at_once : claim->ports);
        sum.low += ports * claim->bytes.low;
        sum.high += ports * claim->bytes.high;
        demand.ports -= ports;
    }
    return sum;
}

/* Whichever ports they are, and in the worst case. */
static int64_t ports_that_fit(const struct claims *claims, int64_t pool_bytes)
{
    int64_t count = 0;
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        const int64_t ports = min_i64(claim->ports, pool_bytes / max_i64(1, claim->bytes.high));
        count += ports;
        pool_bytes -= ports * claim->bytes.high;
        if (ports < claim->ports)
            break;
    }
    return count;
}

static bool fits_with_share(struct claims claims, struct demand demand, int64_t small_ppm,
                            int64_t bytes)
{
    for (struct claim *claim = claims.items; claim < claims.items + claims.count; claim++) {
        claim->sizing.storage.large_ppm = WHOLE_PPM - small_ppm;
        claim->bytes.high = sizing_need(&claim->sizing).bytes * claim->priorities;
    }
    qsort(claims.items, claims.count, sizeof(claims.items[0]), neediest_first);
    return need_of(&claims, demand).high <= bytes;
}

/* For bytes that are known not to hold the worst case. */
static void say_share_that_fits(const struct claims *claims, struct demand demand, int64_t bytes,
                                struct result *result)
{
    struct count_range percent = {-1, 100}; /* the low end fits, and the high end does not */
    while (percent.high - percent.low > 1) {
        const int64_t middle = (percent.low + percent.high) / 2;
        const bool fits = fits_with_share(*claims, demand, middle * SHARE_STEP_PPM, bytes);
        *(fits ? &percent.low : &percent.high) = middle;
    }
    if (percent.low < 0) {
        calculation_say(result, "Large frames alone would not fit either. Make fewer ports or "
                                "priorities lossless, or shorten the cables.");
        return;
    }
    result_count(result, "max_small_packets_percent", percent.low);
    calculation_say(result,
                    "It can hold up to %ld%% small frames. If production has no more, give that as "
                    "deployment.small_packets and run again.",
                    (long)percent.low);
}

/* Pools are oversubscribed on purpose, so only a given number of ports can make one fail. */
static void judge_shared_pool(const struct claims *claims, struct demand demand, bool is_asked,
                              int64_t pool_bytes, struct result *result)
{
    const struct count_range need = need_of(claims, demand);
    const int64_t fitting = ports_that_fit(claims, pool_bytes);
    result_count(result, "max_pausing_ports", fitting);
    result_count(result, "pool_bytes", pool_bytes);
    const enum verdict verdict =
        result_check(result, &(struct check){.subject = "The headroom that ports need at once",
                                             .bounds = bounds_between(need.low, need.high),
                                             .unit = CHECK_BYTES,
                                             .limit = AT_MOST(is_asked ? pool_bytes : UNSET),
                                             .code = "short-pool",
                                             .remedy = ""});
    result->reason[0] = '\0';
    text_append(result->reason, sizeof(result->reason),
                "At worst, %ld of the %ld ports can pause at once before the shared headroom pool "
                "of %s B runs out.",
                (long)fitting, (long)claims->ports, grouped(pool_bytes).text);
    if (!is_asked && fitting < claims->ports)
        calculation_say(result, "Give deployment.ports to judge that.");
    else if (verdict != VERDICT_PASS)
        calculation_say(result, "The ports that production has pausing at once need up to %s B.",
                        grouped(need.high).text);
}

/* The reason so far stays. */
static void doubt_buffer(enum verdict verdict, struct result *result)
{
    char reason[RESULT_TEXT_BYTES];
    memcpy(reason, result->reason, sizeof(reason));
    if (verdict >= result->verdict)
        result_conclude(result, verdict, "buffer-too-small", "%s", reason);
}

/* One port may have its headroom though not all can, so what is configured must fit too. */
static void judge_buffer(const struct claims *claims, struct demand demand, int64_t reserved_bytes,
                         int64_t buffer_bytes, struct result *result)
{
    const struct count_range need = need_of(claims, demand);
    if (need.low > buffer_bytes || reserved_bytes > buffer_bytes)
        doubt_buffer(VERDICT_FAIL, result);
    else if (need.high > buffer_bytes)
        doubt_buffer(VERDICT_INCONCLUSIVE, result);
    if (need.high > buffer_bytes) {
        calculation_say(result,
                        "The switch's buffer of %s B %s hold the worst case, which is %s B.",
                        grouped(buffer_bytes).text, need.low > buffer_bytes ? "can't" : "may not",
                        grouped(need.high).text);
        say_share_that_fits(claims, demand, buffer_bytes, result);
    } else if (reserved_bytes > buffer_bytes) {
        calculation_say(result,
                        "The switch is configured with %s B of headroom, and its buffer has only "
                        "%s B. Lower the headroom that is not needed, or correct device.buffer.",
                        grouped(reserved_bytes).text, grouped(buffer_bytes).text);
    }
}

static bool measures_headroom(const struct profile *profile)
{
    for (size_t i = 0; i < profile->test_count; i++)
        if (profile->tests[i].procedure->measures_headroom)
            return true;
    return false;
}

static void name_method(const struct claims *claims, struct result *result)
{
    bool all_measured = true;
    for (size_t i = 0; i < claims->count; i++)
        all_measured &= claims->items[i].is_measured;
    text_append(result->method, sizeof(result->method),
                "What the headroom test requires of each kind of link, summed with the neediest "
                "ports first. The pool and the buffer are declared, not measured.");
    if (!all_measured)
        calculation_say(result, "For the kinds that were not measured, this is calculated.");
}

void links_judge_pool(const struct profile *profile, struct results *results)
{
    const struct deployment *deployment = &profile->setup.deployment;
    const int64_t buffer_bytes = profile->setup.declared.buffer_bytes;
    struct demand demand = {.is_shared = deployment->headroom_pool_bytes != UNSET};
    struct claims claims = {0};
    gather_claims(profile, results, &claims);
    if (claims.count == 0 || !measures_headroom(profile) || !links_share_a_buffer(profile))
        return;
    const bool has_ports = profile_gives(profile, "deployment.ports");
    demand.ports =
        demand.is_shared && (has_ports || !claims.limits_ports) ? deployment->ports : claims.ports;
    const struct count_range need = need_of(&claims, demand);
    struct result *result = results_add(results, POOL_RESULT);
    result_count(result, "lossless_ports", claims.ports);
    result_metric(result, "pool_required_bytes",
                  (struct estimate){(double)need.high, (double)need.low, (double)need.high});
    if (demand.is_shared)
        judge_shared_pool(&claims, demand, has_ports || claims.limits_ports,
                          deployment->headroom_pool_bytes, result);
    else
        result_measured(result,
                        "There is no shared headroom pool, so every port can pause at once. "
                        "The switch needs %s B of headroom in all.",
                        grouped(need.high).text);
    if (buffer_bytes != UNSET)
        judge_buffer(&claims, demand,
                     demand.is_shared ? deployment->headroom_pool_bytes : claims.configured_bytes,
                     buffer_bytes, result);
    name_method(&claims, result);
}
