/* Which ranks of a communicator share a node. At most 12 bytes per rank. */
#ifndef EVCOLL_ENGINE_LAYOUT_H
#define EVCOLL_ENGINE_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* Nodes are numbered in the order of their lowest ranks. The same on every rank, so ranks that
 * live in one process may share one. */
typedef struct {
    int ranks;
    int nodes;
    int most_per_node;
    int least_per_node;
    bool contiguous; /* every node holds consecutive ranks */
    int *node_of;    /* [ranks] */
    int *by_node;    /* [ranks]: node 0's ranks in ascending order, then node 1's, ... */
    int *first;      /* [nodes + 1]: where each node starts in `by_node` */
} evcoll_layout_t;

/* Where a rank is bound inside its node, outermost level first: package, NUMA node, L3 cache.
 * Equal numbers mean the same object; -1 means that the rank spans several. */
enum {
    EVCOLL_PLACE_LEVELS = 3
};
typedef struct {
    int32_t level[EVCOLL_PLACE_LEVELS];
} evcoll_place_t;

/* `hosts[rank]` is any number that is equal exactly for ranks on one node. False without memory. */
bool evcoll_layout_init(evcoll_layout_t *layout, const uint32_t *hosts, int ranks);
void evcoll_layout_destroy(evcoll_layout_t *layout);

static inline int evcoll_layout_node_size(const evcoll_layout_t *layout, int node)
{
    return layout->first[node + 1] - layout->first[node];
}

/* The position of `rank` among the ranks of its node. */
int evcoll_layout_local_index(const evcoll_layout_t *layout, int rank);

#endif
