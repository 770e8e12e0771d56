#include "app/audit/pools.h"

#include <stdlib.h>

#include "app/calc/calculation.h"
#include "app/text/text.h"
#include "pfc_engine/result/check.h"
#include "traffic/base/memory.h"

int64_t pools_oversubscription(struct database *database)
{
    const struct entry usual = database_first(database, "DEFAULT_LOSSLESS_BUFFER_PARAMETER");
    return max_i64(0, bytes_in(database, usual, "over_subscribe_ratio"));
}

static int neediest_first(const void *a, const void *b)
{
    const int64_t left = ((const struct count_range *)a)->high;
    const int64_t right = ((const struct count_range *)b)->high;
    return (left < right) - (left > right);
}

struct count_range pools_need_at_once(const struct pool_claims *claims, const json_t *pool,
                                      int64_t *ports)
{
    struct count_range *needs = memory_zeroed(claims->count, sizeof(*needs));
    const char *port = NULL;
    size_t count = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const struct pool_claim *claim = &claims->items[i];
        if (!claim->is_shared || claim->pool.fields != pool)
            continue;
        count += claim->port != port;
        port = claim->port;
        needs[count - 1].low += claim->need.low;
        needs[count - 1].high += claim->need.high;
    }
    qsort(needs, count, sizeof(*needs), neediest_first);
    *ports = min_i64(*ports, (int64_t)count);
    struct count_range sum = {0, 0};
    for (int64_t i = 0; i < *ports; i++)
        sum = (struct count_range){sum.low + needs[i].low, sum.high + needs[i].high};
    free(needs);
    return sum;
}

/* Pools are oversubscribed on purpose, so only --ports can make one fail. */
static void judge_shared_pool(const struct audit *audit, const struct pool_claims *claims,
                              const json_t *pool, int64_t bytes, struct result *result)
{
    const bool is_told = audit->options->given[OPTION_PORTS] != NULL;
    int64_t ports = options_or(audit->options, OPTION_PORTS, MOST_DATABASE_PORTS);
    const struct count_range need = pools_need_at_once(claims, pool, &ports);
    const struct check check = {.subject = "The headroom that ports need at once",
                                .bounds = bounds_between(is_told ? need.low : 0, need.high),
                                .unit = CHECK_BYTES,
                                .limit = AT_MOST(bytes),
                                .code = "oversubscribed-pool",
                                .remedy = ""};
    const enum verdict verdict = result_check(result, &check);
    if (result->verdict > verdict)
        return;
    result_conclude(result, verdict, verdict == VERDICT_PASS ? "within-limit" : check.code,
                    "The shared headroom pool has %s B, and %ld port%s at once need%s %s to %s B.",
                    grouped(bytes).text, (long)ports, ports == 1 ? " pausing" : "s pausing",
                    ports == 1 ? "s" : "", grouped(need.low).text, grouped(need.high).text);
    if (verdict == VERDICT_FAIL)
        calculation_say(result, "Raise xoff in BUFFER_POOL to %s B.", grouped(need.high).text);
    else if (verdict != VERDICT_PASS && !is_told)
        calculation_say(result, "Give --ports, for how many pause at once.");
    else if (verdict != VERDICT_PASS)
        calculation_say(result, "Give --local-delay, and --chip if the file names none.");
}

/* In the dynamic buffer model the file may give only a ratio. 0 if the pool has no shared headroom.
 */
static int64_t shared_bytes(struct database *database, const struct pool_claims *claims,
                            struct entry pool)
{
    const int64_t given = bytes_in(database, pool, "xoff");
    int64_t headroom = 0;
    for (size_t i = 0; i < claims->count; i++)
        if (claims->items[i].is_shared && claims->items[i].pool.fields == pool.fields)
            headroom += claims->items[i].headroom_bytes;
    if (headroom == 0)
        return 0;
    return given > 0 ? given : divide_up(headroom, max_i64(1, pools_oversubscription(database)));
}

/* Of the claims on one pool, or of all if that is NULL. It leaves shared_bytes at 0. */
static struct pool_totals add_up(const struct pool_claims *claims, const json_t *pool)
{
    struct pool_totals totals = {0};
    for (size_t i = 0; i < claims->count; i++) {
        const struct pool_claim *claim = &claims->items[i];
        if (pool && claim->pool.fields != pool)
            continue;
        totals.groups += claim->groups;
        totals.headroom_bytes += claim->headroom_bytes;
        totals.reserved_bytes += claim->reserved_bytes;
        totals.largest_reserve_bytes =
            max_i64(totals.largest_reserve_bytes, claim->reserved_bytes / claim->groups);
    }
    return totals;
}

static void judge_buffer(const struct audit *audit, const struct pool_totals *totals,
                         int64_t buffer, struct result *result)
{
    const int64_t reserved = totals->reserved_bytes + totals->shared_bytes;
    if (reserved <= buffer) {
        result_conclude_if_heavier(result, VERDICT_PASS, "within-limit",
                                   "The lossless groups reserve %s B of a buffer of %s B.",
                                   grouped(reserved).text, grouped(buffer).text);
        return;
    }
    const bool is_given = audit->options->given[OPTION_BUFFER] != NULL;
    const bool may_be_more = !is_given && reserves_outside_pool(audit_chip(audit)) &&
                             buffer >= totals->largest_reserve_bytes;
    if (may_be_more && result->verdict != VERDICT_PASS)
        return;
    result_conclude(
        result, may_be_more ? VERDICT_INCONCLUSIVE : VERDICT_FAIL, "buffer-too-small",
        "The buffer has %s B, but %ld lossless groups with %s B of headroom reserve %s B. %s",
        grouped(buffer).text, (long)totals->groups, grouped(totals->headroom_bytes).text,
        grouped(reserved).text,
        may_be_more ? "A Spectrum reserves that outside the pool, so give --buffer, the size of "
                      "its whole buffer."
        : is_given  ? "Make fewer ports or priorities lossless."
                    : "Raise the pool's size, or make fewer ports or priorities lossless.");
}

static void add_reading(struct readings *all, struct pool_reading reading)
{
    all->pools = memory_for_one_more(all->pools, all->pool_count, sizeof(reading));
    all->pools[all->pool_count++] = reading;
}

/* Each pool is judged alone, since a group can't draw on another's. --buffer stands for the sizes,
 * but does not make up for a pool of none. Returns the sum of the sizes that the file gives. */
static int64_t judge_pools(struct audit *audit, struct database *database,
                           const struct pool_claims *claims, struct pool_totals *totals,
                           struct result *result)
{
    int64_t sum = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const struct entry pool = claims->items[i].pool;
        size_t first = 0;
        while (claims->items[first].pool.fields != pool.fields)
            first++;
        if (first < i)
            continue;
        struct pool_totals own = add_up(claims, pool.fields);
        own.shared_bytes = shared_bytes(database, claims, pool);
        if (own.shared_bytes > 0)
            judge_shared_pool(audit, claims, pool.fields, own.shared_bytes, result);
        totals->shared_bytes += own.shared_bytes;
        const int64_t size = bytes_in(database, pool, "size");
        add_reading(&audit->readings,
                    (struct pool_reading){database, audit_chip(audit), pool, size, own});
        if (size == 0) {
            result_conclude(result, VERDICT_FAIL, "buffer-too-small",
                            "The lossless groups draw on %.80s, whose size is 0. Raise size in "
                            "BUFFER_POOL.",
                            pool.key);
        } else if (size > 0 && !audit->options->given[OPTION_BUFFER]) {
            judge_buffer(audit, &own, size, result);
        }
        sum += max_i64(0, size);
    }
    return sum;
}

void pools_judge(struct audit *audit, struct database *database, const struct pool_claims *claims)
{
    if (claims->count == 0)
        return;
    struct pool_totals totals = add_up(claims, NULL);
    struct result *result = results_add(&audit->switches, "switch");
    char *name = text_clean(database->namespace, true);
    text_append(result->subject, sizeof(result->subject), "%s", name);
    free(name);
    result_measured(result, "The file gives no size of a pool. --buffer would judge the total.");
    const int64_t buffer = options_or(audit->options, OPTION_BUFFER,
                                      judge_pools(audit, database, claims, &totals, result));
    calculation_count(result, "switch_bytes", "headroom of all ports", totals.headroom_bytes,
                      "the sum over %ld lossless group%s", (long)totals.groups,
                      totals.groups == 1 ? "" : "s");
    if (totals.shared_bytes > 0)
        calculation_count(result, "pool_bytes", "the shared headroom pool", totals.shared_bytes,
                          "xoff in BUFFER_POOL, or by over_subscribe_ratio");
    if (buffer <= 0)
        return;
    calculation_count(result, "switch_buffer_bytes", "the switch's buffer", buffer, "%s",
                      audit->options->given[OPTION_BUFFER] ? "--buffer" : "size in BUFFER_POOL");
    if (audit->options->given[OPTION_BUFFER])
        judge_buffer(audit, &totals, buffer, result);
}
