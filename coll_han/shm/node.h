/* What a context knows about its own node. Ranks are named by their index in the node. */
#ifndef EVCOLL_HAN_NODE_H
#define EVCOLL_HAN_NODE_H

#include "coll_han/shm/fifo.h"
#include "core/engine/operation.h"

_Static_assert((int) EVCOLL_CHANNELS == (int) EVCOLL_LEASED_CHANNELS,
               "a lease covers all channels");

typedef struct {
    evcoll_extension_t extension; /* first, so that the context's pointer leads here */
    int size;
    int me;
    evcoll_fifos_t *fifos; /* NULL until all of the node's ranks have their queues */
    size_t block_bytes;    /* 0 until then */
    bool single_copy;
    const int *ranks;           /* in the communicator */
    evcoll_clusters_t by_place; /* the whole node */
    evcoll_clusters_t by_rank;  /* this rank's run of consecutive ranks, in order */
    evcoll_hierarchy_options_t options;
    int *list; /* room for a builder to list the node's ranks in */

    /* Getting the queues; see coll_han/setup.c. */
    size_t calls_until_due;
    bool attempted;
    evcoll_fifos_t *offered;
    uint32_t *offers; /* one per rank */
    int everyone[];   /* 0, 1, ..., size */
} evcoll_node_t;

static inline evcoll_node_t *evcoll_node(const evcoll_operation_t *operation)
{
    return (evcoll_node_t *) operation->context->extension;
}

/* Where the operation starts in the channel. */
static inline uint64_t evcoll_first_position(const evcoll_operation_t *operation,
                                             evcoll_channel_t channel)
{
    return operation->lease.channel[channel].first;
}

static inline evcoll_ranks_t evcoll_all_ranks(const evcoll_node_t *node)
{
    return (evcoll_ranks_t){node->everyone, node->size};
}

/* The rank `offset` places on, round the node; `offset` is at most its size. */
static inline int evcoll_local_after(const evcoll_node_t *node, int offset)
{
    return node->me + offset < node->size ? node->me + offset : node->me + offset - node->size;
}

/* The clusters along which the operation may combine. */
static inline const evcoll_clusters_t *evcoll_clusters_for(const evcoll_operation_t *operation)
{
    const evcoll_node_t *node = evcoll_node(operation);
    return operation->call.order == EVCOLL_RANK_ORDER ? &node->by_rank : &node->by_place;
}

static inline bool evcoll_is_root(const evcoll_operation_t *operation)
{
    return operation->context->rank == operation->call.root;
}

/* The index of the call's root in this node; negative if it is on another. */
static inline int evcoll_local_root(const evcoll_operation_t *operation)
{
    const evcoll_layout_t *layout = operation->context->layout;
    const int root = operation->call.root;
    if (layout->nodes == 1) {
        return root;
    }
    const bool here = layout->node_of[root] == layout->node_of[operation->context->rank];
    return here ? evcoll_layout_local_index(layout, root) : -1;
}

/* Whether the operation's node stages use the FIFOs; if not, they use messages. */
static inline bool evcoll_uses_fifos(const evcoll_operation_t *operation)
{
    return operation->call.element <= evcoll_node(operation)->block_bytes;
}

#endif
