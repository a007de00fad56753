/* What a context knows about its own node. Ranks are named by their index in the node. */
#ifndef EVCOLL_HAN_NODE_H
#define EVCOLL_HAN_NODE_H

#include "coll_han/cluster.h"
#include "coll_han/ring.h"

typedef struct evcoll_setup evcoll_setup_t;

struct evcoll_node {
    evcoll_context_t *context;
    int size;
    int me;
    bool shared; /* the rings are there, on all of the node's ranks */
    evcoll_rings_t rings;
    const int *ranks;           /* in the communicator */
    evcoll_clusters_t by_place; /* the whole node */
    evcoll_clusters_t by_rank;  /* this rank's run of consecutive ranks, in order */
    evcoll_hierarchy_options_t options;
    size_t traffic;        /* so far without shared memory */
    evcoll_setup_t *setup; /* NULL until it is due */
    int everyone[];        /* 0, 1, ..., size */
};

static inline evcoll_ranks_t evcoll_all_ranks(const evcoll_node_t *node)
{
    return (evcoll_ranks_t){node->everyone, node->size};
}

static inline int evcoll_ballot_count(const evcoll_node_t *node)
{
    return node->by_place.ballots + node->size;
}

/* The clusters along which the operation may combine. */
static inline const evcoll_clusters_t *evcoll_clusters_for(const evcoll_operation_t *operation)
{
    const evcoll_node_t *node = operation->context->node;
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

/* Whether the operation's node stages use the rings; if not, they use messages. */
static inline bool evcoll_uses_rings(const evcoll_operation_t *operation)
{
    const evcoll_node_t *node = operation->context->node;
    return node->shared && operation->call.element <= node->rings.geometry.slot_bytes;
}

#endif
