/* How a host readies a context for evhan's algorithms. Defined in coll_han/.
 *
 * Those algorithms always work: until a context has its queues in shared memory, or if it cannot
 * have them, their node stages travel as messages and combine in the same order. */
#ifndef EVCOLL_RUNTIME_HIERARCHY_H
#define EVCOLL_RUNTIME_HIERARCHY_H

#include "core/engine/engine.h"
#include "core/runtime/region.h"

/* hwloc's objects are passed as void pointers, since Open MPI's private copy renames their types.
 */

/* Where a process bound to `cpus` is. NULL `cpus` means the calling process's own binding. */
evcoll_place_t evcoll_locate(void *topology, const void *cpus);
/* The same from a few files under `sysfs`, with no topology to load. */
evcoll_place_t evcoll_locate_in_sysfs(const char *sysfs, const void *cpus);

/* What a region holds. The first three are the same on all ranks of a node. */
typedef struct {
    size_t slots;       /* per FIFO: a power of two, at least 2 */
    size_t block_bytes; /* the most payload that a slot can stand for */
    bool hollow;        /* leave no room for payload: the transport never touches it */
    size_t queues;      /* a context takes one */
    size_t blocks;      /* that the queues borrow */
} evcoll_geometry_t;

enum {
    EVCOLL_USUAL_REGION_BYTES = 16 << 20, /* half for blocks, and half for about 100 queues */
    EVCOLL_MOST_REGION_BYTES = 1 << 30
};

/* What the plugins make of a region of that size; no queues if it is too small. */
evcoll_geometry_t evcoll_geometry_within(size_t bytes);
size_t evcoll_region_bytes(const evcoll_geometry_t *geometry);

/* Shares out a rank's region among all of its contexts. */
typedef struct evcoll_pool evcoll_pool_t;

/* `region` is aligned to 128 bytes, and zeroed but for its first 128, which the pool leaves alone.
 * No context has more than `most_ranks` on this node. `*threads` says whether several may use its
 * contexts at once, which a later session can make true; NULL means never. NULL without memory. */
evcoll_pool_t *evcoll_pool_create(void *region, const evcoll_geometry_t *geometry, int most_ranks,
                                  const bool *threads);
/* After the last use of its contexts. */
void evcoll_pool_destroy(evcoll_pool_t *pool);

/* The arrays are of this node's ranks, in rank order. */
typedef struct {
    const evcoll_place_t *places;     /* NULL if unknown */
    const evcoll_mapping_t *mappings; /* outlives the context; NULL on all ranks: never share */
    evcoll_pool_t *pool;              /* NULL if this rank has none */
    bool eager; /* on all ranks: take queues in the first call, instead of once that pays */
} evcoll_hierarchy_options_t;

/* Local, and ends with the context. False without memory. */
bool evcoll_hierarchy_join(evcoll_context_t *context, const evcoll_hierarchy_options_t *options);

/* From here on, as if it had joined eagerly. All ranks call it between the same two operations. */
void evcoll_hierarchy_hasten(evcoll_context_t *context);

/* Gets a persistent context its queues, before its operation is prepared. This is a blocking call,
 * by all ranks, on `communicator`, which has joined with the same options. Returns its outcome. */
int evcoll_hierarchy_share(evcoll_context_t *context, evcoll_context_t *communicator);
/* The same without a message, for hosts whose ranks have one geometry, and all attach the same
 * contexts in the same order before any runs. False if there is no room or no memory. */
bool evcoll_hierarchy_attach(evcoll_context_t *context);

typedef struct {
    size_t shared_bytes; /* that the context can use on this node; 0 while it has no queues */
    bool single_copy;
    int levels; /* of this node's tree; 1 if it is flat, and 0 before the context has joined */
    evcoll_doorbell_t *bell; /* NULL without queues */
} evcoll_hierarchy_facts_t;
evcoll_hierarchy_facts_t evcoll_hierarchy_facts(const evcoll_context_t *context);

#endif
