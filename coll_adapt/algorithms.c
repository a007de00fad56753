#include "coll_adapt/algorithms.h"

#define ADDRESS(name) &(name),

const evcoll_algorithm_t *const evcoll_adapt_algorithms[] = {EVCOLL_ADAPT_ALGORITHMS(ADDRESS) NULL};
