/* A rank's region, shared out: a queue for each context, and blocks for longer payloads, which all
 * its contexts borrow. Any thread may call these; none waits for another rank. */
#ifndef EVCOLL_HAN_POOL_H
#define EVCOLL_HAN_POOL_H

#include "coll_han/shm/fifo.h"

const evcoll_geometry_t *evcoll_pool_geometry(const evcoll_pool_t *pool);

/* A cleared queue for rank `me` of `size`, whose header is the only one filled in. NULL if none is
 * free, or without memory. The last quarter is kept for communicators. */
evcoll_fifos_t *evcoll_pool_take_queue(evcoll_pool_t *pool, int size, int me, bool persistent);
/* The queue is reused once its count of users is zero. */
void evcoll_pool_give_back(evcoll_fifos_t *fifos);

/* A block for `bytes`, which returns to the pool by itself once the slot at `position` is sealed
 * and `readers` have passed it. NULL if all are lent. */
char *evcoll_pool_borrow(evcoll_fifos_t *fifos, evcoll_channel_t channel, uint64_t position,
                         evcoll_ranks_t readers, size_t bytes);
/* Returns the block that is likely to be lent next, and takes it back if its readers have left, so
 * that lending it will be quick. */
const char *evcoll_pool_ready_next(evcoll_pool_t *pool);

#endif
