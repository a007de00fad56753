/* Forming groups of the nodes' leaders as they arrive, when nobody knows beforehand who they are.
 */
#ifndef EVCOLL_HAN_ROUTE_H
#define EVCOLL_HAN_ROUTE_H

#include "coll_adapt/group.h"

/* The root hears from every node, and ranks may be thousands of operations apart on their tags. */
#define EVCOLL_ROUTED_LIMITS .most_nodes = 64, .most_ranks = 4096

typedef void evcoll_routed_fn(evcoll_operation_t *operation, const evcoll_group_t *group,
                              void *state);

/* For the call's root, and for one leader on every other node. Each leader is called back once,
 * with a group that is rooted at the root; the root is called for each group. Where the order of
 * combining is fixed there is one group, which waits for all. */
void evcoll_route(evcoll_operation_t *operation, evcoll_routed_fn *routed, void *state);

#endif
