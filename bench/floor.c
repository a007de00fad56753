/* Lower bounds on the bytes that cross a node's link. */
#include "bench/floor.h"

static double other_nodes_share(const evcoll_shape_t *shape)
{
    return (double) (shape->nodes - 1) / shape->nodes;
}

double evcoll_floor_bytes(const evcoll_shape_t *shape)
{
    if (shape->nodes < 2) {
        return 0;
    }
    const double bytes = (double) shape->bytes;
    switch (shape->collective) {
    case EVCOLL_ALLREDUCE:
        return 2 * bytes * other_nodes_share(shape);
    case EVCOLL_ALLTOALL:
        return bytes * shape->ranks_per_node * (shape->ranks - shape->ranks_per_node);
    default:
        return bytes;
    }
}

double evcoll_rotating_floor_bytes(const evcoll_shape_t *shape)
{
    return evcoll_floor_bytes(shape) *
           (evcoll_has_root(shape->collective) ? other_nodes_share(shape) : 1);
}
