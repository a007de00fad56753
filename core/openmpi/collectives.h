/* The functions that evcoll puts in a communicator's coll table. */
#ifndef EVCOLL_OPENMPI_COLLECTIVES_H
#define EVCOLL_OPENMPI_COLLECTIVES_H

#include "core/openmpi/module.h"

typedef struct {
#define EVCOLL_FUNCTION(slot) mca_coll_base_module_##slot##_fn_t slot;
    EVCOLL_SLOTS(EVCOLL_FUNCTION)
#undef EVCOLL_FUNCTION
} evcoll_collectives_t;

extern const evcoll_collectives_t evcoll_collectives;

#endif
