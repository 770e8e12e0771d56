#include "app/patch/mend.h"

#include <stdlib.h>
#include <string.h>

#include "app/audit/pools.h"
#include "app/patch/edit.h"
#include "app/profile/writer.h"
#include "traffic/base/memory.h"

/* The same pool before the change. NULL if no lossless group drew on it then. */
static const struct pool_reading *earlier_pool(const struct readings *before,
                                               const struct pool_reading *pool)
{
    for (const struct pool_reading *each = before->pools;
         each != END_OF(before->pools, before->pool_count); each++)
        if (strcmp(each->database->namespace, pool->database->namespace) == 0 &&
            strcmp(each->pool.key, pool->pool.key) == 0)
            return each;
    return NULL;
}

/* A shared headroom pool is oversubscribed on purpose, so it grows only if deployment.ports can't
 * pause at once. */
static int64_t shared_need(const struct designs *designs, const struct pool_claims *claims,
                           const struct pool_reading *pool)
{
    const struct profile *first = designs->items->profile;
    const struct profile *whole = first->whole ? first->whole : first;
    int64_t ports = whole->setup.deployment.ports;
    for (size_t i = 0; i < designs->count; i++)
        if (designs->items[i].ports_at_once != UNSET && !profile_gives(whole, "deployment.ports"))
            ports = MOST_DEVICE_PORTS;
    return pools_need_at_once(claims, pool->pool.fields, &ports).high;
}

/* The chip's buffer does not grow, so a pool gives up whatever more is set aside beside it. */
static void fit_pool(const struct pool_reading *old, const struct pool_reading *pool,
                     int64_t shared_bytes, int64_t buffer_bytes, struct mending *mending)
{
    const int64_t reserved = pool->totals.reserved_bytes;
    const int64_t more_shared = shared_bytes - old->totals.shared_bytes;
    const int64_t more_reserved = reserved - old->totals.reserved_bytes;
    const bool is_outside = reserves_outside_pool(pool->chip);
    const int64_t given_up = more_shared + (is_outside ? more_reserved : 0);
    const int64_t wanted = reserved + shared_bytes;
    bool fits = buffer_bytes == UNSET || wanted <= buffer_bytes;
    if (more_shared <= 0 && more_reserved <= 0)
        return;
    if (shared_bytes > pool->totals.shared_bytes)
        edit_number(pool->pool.fields, "xoff", shared_bytes);
    if (pool->size_bytes != UNSET) {
        const int64_t size = pool->size_bytes - max_i64(0, given_up);
        /* Each group must still be able to queue a frame before it pauses. */
        const int64_t least = pool->totals.groups * JUMBO_FRAME_BYTES +
                              (is_outside ? pool->totals.largest_reserve_bytes : wanted);
        fits &= size >= least;
        if (given_up > 0)
            edit_number(pool->pool.fields, "size", size);
    }
    if (fits || !mending_fits(mending))
        return;
    text_append(mending->tight_pool, sizeof(mending->tight_pool), "%s%s%s",
                pool->database->namespace, pool->database->namespace[0] != '\0' ? " " : "",
                pool->pool.key[0] != '\0' ? pool->pool.key : "the buffer");
    mending->wanted_bytes = wanted;
    mending->present_bytes = old->totals.reserved_bytes + old->totals.shared_bytes;
}

int mend(const struct designs *designs, const struct audit *before, int64_t small_ppm,
         struct mending *mending, struct error *error)
{
    const struct readings *readings = &before->readings;
    struct pool_claims claims = {memory_zeroed(readings->group_count, sizeof(*claims.items)),
                                 readings->group_count};
    *mending = (struct mending){.root = json_deep_copy(readings->root)};
    for (size_t i = 0; i < readings->group_count; i++) {
        const struct group_reading *reading = &readings->groups[i];
        const struct group_need need = group_need(designs, reading, small_ppm);
        const int64_t share = need.pool_share_bytes * __builtin_popcount(reading->priorities);
        if (need.must_grow && reading->within_size_bytes < need.bytes)
            edit_headroom(mending->root, readings, reading, need.bytes);
        claims.items[i] = (struct pool_claim){.port = reading->groups.port,
                                              .pool = reading->pool,
                                              .is_shared = reading->is_shared,
                                              .need = {share, share}};
    }
    struct audit after = audit_like(before);
    const int status = audit_tables(&after, json_incref(mending->root), error);
    for (size_t i = 0; status == 0 && i < after.readings.pool_count; i++) {
        const struct pool_reading *pool = &after.readings.pools[i];
        const struct pool_reading *old = earlier_pool(readings, pool);
        if (old)
            fit_pool(old, pool,
                     max_i64(pool->totals.shared_bytes, shared_need(designs, &claims, old)),
                     designs->items->profile->setup.declared.buffer_bytes, mending);
    }
    audit_release(&after);
    free(claims.items);
    return status;
}
