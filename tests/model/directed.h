/* Jobs and conditions that a test spells out instead of drawing. */
#ifndef EVCOLL_MODEL_DIRECTED_H
#define EVCOLL_MODEL_DIRECTED_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/model/checker.h"

enum {
    MODEL_KIB = 1024,
    MODEL_MIB = 1024 * 1024
};

/* A job without calls. `hosts` has a letter for each rank: "aabb" is two nodes in blocks. */
model_job_t *model_job(const char *hosts);
/* Likewise, for `nodes` blocks of `ranks_per_node`. */
model_job_t *model_block_job(int nodes, int ranks_per_node);

/* Fails the test unless exactly this label, such as "evhan:bcast:chain", is registered. */
const evcoll_algorithm_t *model_algorithm(const char *label);
/* Appends a blocking call with the algorithm's usual parameters. */
model_call_t *model_add_call(model_job_t *job, const evcoll_algorithm_t *algorithm, size_t bytes);

/* Appends a blocking call of whatever the built-in table chooses. */
model_call_t *model_add_default(model_job_t *job, evcoll_collective_t collective,
                                evcoll_order_t order, size_t bytes);

/* Hollow buffers, the rings that an ample budget buys, no send buffered, and nobody late. */
model_conditions_t model_calm(uint64_t seed);

/* Fails the test on a fault. */
const model_outcome_t *model_run_cleanly(const model_job_t *job,
                                         const model_conditions_t *conditions);

/* Fails the test, and says what was run, unless `value` is within the bounds. */
void model_expect(const char *what, size_t value, size_t least, size_t most);

#endif
