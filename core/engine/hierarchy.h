/* How a host readies a context for evhan's algorithms. Defined in coll_han/.
 *
 * Those algorithms always work: until a node's shared memory is there, or if it cannot be had,
 * their node stages travel as messages and combine in the same order. */
#ifndef EVCOLL_ENGINE_HIERARCHY_H
#define EVCOLL_ENGINE_HIERARCHY_H

#include "core/engine/engine.h"

struct hwloc_topology;
struct hwloc_bitmap_s;

/* Where a process bound to `cpus` is. NULL `cpus` means the calling process's own binding. */
evcoll_place_t evcoll_locate(struct hwloc_topology *topology, const struct hwloc_bitmap_s *cpus);

/* This process's share of the node's shared memory; one for all its contexts, and thread-safe. */
typedef struct {
    const char *directory; /* a tmpfs, in which files are made that never have a name */
    bool single_copy;      /* whether to try copying straight between processes */
    size_t limit;          /* the node's budget divided by the job's ranks on the node */
    _Atomic size_t used;
    /* Called on every rank of a context that stays without shared memory for another reason than
     * a spent budget. `rank` is the lowest that failed, and `error` its errno. May be NULL. */
    void (*failed)(evcoll_transport_t *transport, int rank, int error);
} evcoll_budget_t;

typedef struct {
    const evcoll_place_t *places; /* of this node's ranks, in rank order; NULL if unknown */
    evcoll_budget_t *budget;      /* NULL: never set up shared memory */
    bool eager;                   /* set it up in the first call, instead of once it pays */
    size_t largest_call;          /* bytes in a call's larger buffer, if known; otherwise 0 */
} evcoll_hierarchy_options_t;

/* Local, and ends with the context. `eager` and whether there is a budget must be the same on all
 * ranks. False without memory. */
bool evcoll_hierarchy_join(evcoll_context_t *context, const evcoll_hierarchy_options_t *options);

/* For the report and the doctor. */
typedef struct {
    size_t shared_bytes; /* of this node's region; 0 without one */
    bool single_copy;
    int levels; /* of this node's tree; 1 if it is flat */
} evcoll_hierarchy_facts_t;
evcoll_hierarchy_facts_t evcoll_hierarchy_facts(const evcoll_context_t *context);

/* For hosts whose ranks live in one process, which provide the shared memory themselves. */
typedef struct {
    size_t slots;      /* per ring: a power of two, at least 2 */
    size_t slot_bytes; /* payload per slot */
    bool hollow;       /* leave no room for payload: the transport never touches it */
    bool single_copy;  /* `copy_from` works; its `process` is the rank */
} evcoll_geometry_t;

/* What set-up picks when each rank can spend `affordable` bytes; false if that is too little. The
 * first communicator of a job may spend half of a rank's `limit`. */
bool evcoll_hierarchy_geometry(size_t affordable, size_t largest_call, evcoll_geometry_t *geometry);

/* After evcoll_hierarchy_join. The same on all ranks of a node. */
size_t evcoll_hierarchy_region_bytes(const evcoll_context_t *context,
                                     const evcoll_geometry_t *geometry);
/* `region` is zeroed, aligned to 128 bytes, one per node, and starts with the node's doorbell. All
 * ranks of a node attach before their first operation. False without memory. */
bool evcoll_hierarchy_attach(evcoll_context_t *context, void *region,
                             const evcoll_geometry_t *geometry);

#endif
