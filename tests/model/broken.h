/* Algorithms with one deliberate fault each, and the sound ones that they are made from. */
#ifndef EVCOLL_MODEL_BROKEN_H
#define EVCOLL_MODEL_BROKEN_H

#include "tests/model/checker.h"

typedef struct {
    evcoll_algorithm_t algorithm;
    model_fault_t fault; /* that the checker must find; MODEL_NO_FAULT: it must find none */
} model_specimen_t;

extern const model_specimen_t model_specimens[];
extern const size_t model_specimen_count;

/* These two need limits that only a directed run sets. */
extern const evcoll_algorithm_t model_greedy_reduce;
extern const evcoll_algorithm_t model_endless_barrier;

/* Before each job, which must have one call. */
void model_reset_specimens(void);

#endif
