/* The least time that the links between nodes allow a collective. */
#ifndef EVCOLL_BENCH_FLOOR_H
#define EVCOLL_BENCH_FLOOR_H

#include "core/engine/algorithm.h"

/* The bytes that must cross the busiest node's link in one direction; 0 on one node. Divided by
 * the link's rate, this is the floor of one call's span. */
double evcoll_floor_bytes(const evcoll_shape_t *shape);

/* The same per call when every rank is the root in turn, which spares each node some calls. */
double evcoll_rotating_floor_bytes(const evcoll_shape_t *shape);

#endif
