/* The engine's heap: counted per rank, filled with garbage, and refused on demand. */
#include <string.h>

#include "tests/model/hooks.h"
#include "tests/model/payload.h"
#include "tests/model/world.h"

enum {
    MOST_SPOILED_BYTES = 16384 /* of one block, so that huge scratch stays untouched */
};

typedef struct {
    void *address;
    size_t bytes;
    int number; /* among the run's allocations */
} block_t;

typedef struct {
    block_t *blocks;
    size_t count;
    size_t capacity;
    size_t bytes;
} heap_t;

static model_world_t *const world = &model_world;
static heap_t heaps[MODEL_MOST_RANKS];
static int heaps_in_use;
static int allocations;

void model_heap_reset(void)
{
    for (heap_t *heap = heaps; heap < heaps + heaps_in_use; heap++) {
        while (heap->count > 0) {
            free(heap->blocks[--heap->count].address);
        }
        heap->bytes = 0;
    }
    heaps_in_use = world->job->ranks;
    allocations = 0;
}

static void spoil(void *block, size_t bytes)
{
    /* Through a volatile pointer, or the compiler drops the stores that precede a free. */
    static void *(*const volatile fill)(void *, int, size_t) = memset;
    fill(block, MODEL_GARBAGE, bytes < MOST_SPOILED_BYTES ? bytes : MOST_SPOILED_BYTES);
}

static void record(void *block, size_t bytes)
{
    heap_t *heap = &heaps[world->running->rank];
    if (heap->count == heap->capacity) {
        heap->capacity = 2 * heap->capacity + 16;
        heap->blocks = model_resize(heap->blocks, heap->capacity * sizeof *heap->blocks);
    }
    heap->blocks[heap->count++] = (block_t){block, bytes, allocations};
    heap->bytes += bytes;
    if (heap->bytes > world->outcome.peak_heap) {
        world->outcome.peak_heap = heap->bytes;
    }
}

static block_t *find(const void *address)
{
    const heap_t *heap = &heaps[world->running->rank];
    for (size_t i = heap->count; i-- > 0;) {
        if (heap->blocks[i].address == address) {
            return &heap->blocks[i];
        }
    }
    model_fail(MODEL_MEMORY, "frees a block that it does not hold");
    abort();
}

void *model_allocate(size_t alignment, size_t bytes, bool zeroed)
{
    model_rank_t *self = world->running;
    if (self != NULL && !self->may_allocate) {
        model_fail(MODEL_MEMORY, "a persistent request allocates %zu bytes once prepared", bytes);
    }
    if (self != NULL && ++allocations == world->conditions->failing_allocation) {
        MODEL_TRACE("is refused %zu bytes", bytes);
        self->starved = true;
        return NULL;
    }
    void *block = alignment == 0 ? malloc(bytes) : aligned_alloc(alignment, bytes);
    if (block == NULL) {
        return NULL;
    }
    if (zeroed) {
        memset(block, 0, bytes);
    } else {
        spoil(block, bytes);
    }
    if (self != NULL) {
        record(block, bytes);
    }
    return block;
}

void model_free(void *block)
{
    if (block != NULL && world->running != NULL) {
        heap_t *heap = &heaps[world->running->rank];
        block_t *entry = find(block);
        model_check_unclaimed(block, entry->bytes);
        spoil(block, entry->bytes);
        heap->bytes -= entry->bytes;
        *entry = heap->blocks[--heap->count];
    }
    free(block);
}

/* Always moves the block, to expose pointers into the old one. */
void *model_reallocate(void *block, size_t bytes)
{
    if (world->running == NULL) {
        return realloc(block, bytes);
    }
    void *moved = model_allocate(0, bytes, false);
    if (moved != NULL && block != NULL) {
        const size_t old_bytes = find(block)->bytes;
        memcpy(moved, block, old_bytes < bytes ? old_bytes : bytes);
        model_free(block);
    }
    return moved;
}

void model_check_no_leak(void)
{
    const heap_t *heap = &heaps[world->running->rank];
    if (heap->count > 0) {
        model_fail(MODEL_MEMORY, "leaks %zu bytes in %zu blocks", heap->bytes, heap->count);
    }
}

evcoll_label_t model_heap_label(const void *address)
{
    evcoll_label_t label = {"memory outside its heap"};
    const heap_t *heap = &heaps[world->running->rank];
    for (const block_t *block = heap->blocks; block != heap->blocks + heap->count; block++) {
        const size_t offset = (uintptr_t) address - (uintptr_t) block->address;
        if (offset < block->bytes) {
            snprintf(label.text, sizeof label.text, "block %d+%zu", block->number, offset);
        }
    }
    return label;
}
