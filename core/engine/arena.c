#include "core/engine/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Holds the steps of most small operations. */
enum {
    SMALL_BLOCK = 4000
};

struct evcoll_block {
    evcoll_block_t *next;
    size_t size;
    alignas(max_align_t) char bytes[];
};

static evcoll_block_t *new_block(size_t bytes)
{
    const size_t size = bytes > SMALL_BLOCK ? bytes : SMALL_BLOCK;
    evcoll_block_t *block = malloc(sizeof *block + size);
    if (block != NULL) {
        block->next = NULL;
        block->size = size;
    }
    return block;
}

void *evcoll_arena_take(evcoll_arena_t *arena, size_t bytes)
{
    if (bytes > PTRDIFF_MAX) {
        return NULL;
    }
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    while (arena->current == NULL || arena->current->size - arena->used < bytes) {
        evcoll_block_t **next = arena->current != NULL ? &arena->current->next : &arena->first;
        if (*next == NULL) {
            *next = new_block(bytes);
        }
        if (*next == NULL) {
            return NULL;
        }
        arena->current = *next;
        arena->used = 0;
    }
    void *memory = arena->current->bytes + arena->used;
    arena->used += bytes;
    return memory;
}

void evcoll_arena_rewind(evcoll_arena_t *arena)
{
    arena->current = NULL;
    arena->used = 0;
}

static void free_from(evcoll_block_t **link)
{
    while (*link != NULL) {
        evcoll_block_t *block = *link;
        *link = block->next;
        free(block);
    }
}

void evcoll_arena_trim(evcoll_arena_t *arena)
{
    const bool keep = arena->first != NULL && arena->first->size == SMALL_BLOCK;
    free_from(keep ? &arena->first->next : &arena->first);
    evcoll_arena_rewind(arena);
}

void evcoll_arena_destroy(evcoll_arena_t *arena)
{
    free_from(&arena->first);
    evcoll_arena_rewind(arena);
}
