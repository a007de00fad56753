/* Memory for one operation's steps and scratch, all given back at once. */
#ifndef EVCOLL_ENGINE_ARENA_H
#define EVCOLL_ENGINE_ARENA_H

#include <stddef.h>

typedef struct evcoll_block evcoll_block_t;

/* All zero when empty. */
typedef struct {
    evcoll_block_t *first;
    evcoll_block_t *current;
    size_t used; /* of the current block */
} evcoll_arena_t;

/* Aligned for any type, and not cleared; NULL without memory. */
void *evcoll_arena_take(evcoll_arena_t *arena, size_t bytes);
/* Forgets what was taken and keeps the memory, so that the same requests need no more. */
void evcoll_arena_rewind(evcoll_arena_t *arena);
/* Forgets what was taken, and keeps one small block at most. */
void evcoll_arena_trim(evcoll_arena_t *arena);
void evcoll_arena_destroy(evcoll_arena_t *arena);

#endif
