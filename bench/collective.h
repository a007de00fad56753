/* The kinds of collective that the tools treat alike. */
#ifndef EVCOLL_BENCH_COLLECTIVE_H
#define EVCOLL_BENCH_COLLECTIVE_H

#include "core/engine/algorithm.h"

static inline bool evcoll_reduces(evcoll_collective_t collective)
{
    return collective == EVCOLL_REDUCE || collective == EVCOLL_ALLREDUCE;
}

static inline bool evcoll_has_root(evcoll_collective_t collective)
{
    return collective == EVCOLL_BCAST || collective == EVCOLL_REDUCE;
}

#endif
