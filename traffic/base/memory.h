/* Memory that is always there: no caller has a better answer to its running out than to end. */
#pragma once

#include <stddef.h>

enum {
    CACHE_LINE_BYTES = 64
};

#define NEVER_NULL __attribute__((returns_nonnull))
/* Just past the last item. An array that never grew is NULL, and C lets nothing be added to that.
 */
#define END_OF(items, count) ((count) > 0 ? (items) + (count) : (items))

/* Called in place of abort() when there is no memory. It must not return. */
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);

/* The caller frees what these return. */
void *memory_zeroed(size_t count, size_t size) NEVER_NULL;
/* Zeroed, on cache lines of its own so that two cores never write to one, and already touched so
 * that a poll loop takes no page fault. */
void *memory_on_own_lines(size_t count, size_t size) NEVER_NULL;
void *memory_resized(void *items, size_t count, size_t size) NEVER_NULL;
/* For an array of `count` items that has only ever grown by this call. */
void *memory_for_one_more(void *items, size_t count, size_t size) NEVER_NULL;
char *memory_copy_of(const char *text) NEVER_NULL;

/* For what a library has allocated. */
void *memory_checked(void *allocated) NEVER_NULL;
