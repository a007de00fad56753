/* Copies that beat the C library's memcpy for the engine's uses. Any alignment; no overlap. */
#ifndef EVCOLL_ENGINE_COPY_H
#define EVCOLL_ENGINE_COPY_H

#include <stddef.h>

/* For a chunk on its way from one core to another. */
void evcoll_copy_cached(void *to, const void *from, size_t bytes);

/* Past the caches, where the processor can: neither reads the old bytes of `to`, nor evicts
 * anything for the new ones. */
void evcoll_copy_uncached(void *to, const void *from, size_t bytes);

#endif
