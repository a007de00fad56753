/* Binds a job's ranks inside hwloc's synthetic machines. */
#ifndef EVCOLL_MODEL_PLACES_H
#define EVCOLL_MODEL_PLACES_H

#include "tests/model/scenario.h"

typedef enum {
    MODEL_PACKED,    /* to consecutive cores */
    MODEL_SPREAD,    /* to cores, evenly over the machine */
    MODEL_SCATTERED, /* to any core */
    MODEL_UNEVEN,    /* to any object at any depth, the whole machine included */
    MODEL_UNBOUND,
    MODEL_BINDINGS
} model_binding_t;

/* NULL past the last. */
const char *model_topology_at(int index);
/* Sets the job's topology, which must be one of the above, and its places. */
void model_bind(model_job_t *job, const char *topology, model_binding_t binding,
                model_random_t *random);

#endif
