/* The analysis of a capture takes 20 MB, of which a small input touches a few pages. ASan would
 * spend nearly all the time on poisoning them, so the linker sends such blocks here instead, and
 * they lie between guard pages. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names */
void *__real_calloc(size_t count, size_t size);
void __real_free(void *bytes);
void *__wrap_calloc(size_t count, size_t size);
void __wrap_free(void *bytes);
void __wrap_explicit_bzero(void *bytes, size_t length);
/* So that what a block points to is no leak. */
void __lsan_register_root_region(const void *bytes, size_t length);
void __lsan_unregister_root_region(const void *bytes, size_t length);

enum {
    SMALLEST_BYTES = 1 << 20,
    ALIGNMENT = 16,
    MOST_BLOCKS = 8
};

static struct block {
    uint8_t *bytes; /* NULL for none */
    size_t length;
    uint8_t *mapping;
    size_t mapped;
} blocks[MOST_BLOCKS];

static struct block *block_at(const void *bytes)
{
    for (struct block *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (block->bytes == bytes)
            return block;
    return NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    struct block *block = block_at(NULL);
    if (count * size < SMALLEST_BYTES || !block)
        return __real_calloc(count, size);
    const size_t page = (size_t)getpagesize();
    const size_t length = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    const size_t inner = (length + page - 1) / page * page;
    uint8_t *mapping = mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mapping != MAP_FAILED && mprotect(mapping + page, inner, PROT_READ | PROT_WRITE) == 0);
    *block = (struct block){mapping + page + inner - length, length, mapping, inner + 2 * page};
    __lsan_register_root_region(block->bytes, length);
    return block->bytes;
}

void __wrap_free(void *bytes)
{
    struct block *block = bytes ? block_at(bytes) : NULL;
    if (!block) {
        __real_free(bytes);
        return;
    }
    __lsan_unregister_root_region(block->bytes, block->length);
    munmap(block->mapping, block->mapped);
    block->bytes = NULL;
}

/* The analysis calls it on parts of a new block, only to take their page faults early. */
void __wrap_explicit_bzero(void *bytes, size_t length)
{
    for (const struct block *block = blocks; block < blocks + MOST_BLOCKS; block++)
        if (block->bytes && (uintptr_t)bytes - (uintptr_t)block->bytes < block->length)
            return;
    memset(bytes, 0, length);
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */
