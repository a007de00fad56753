/* evcoll's place among Open MPI's coll components. */
#ifndef EVCOLL_OPENMPI_PRIORITY_H
#define EVCOLL_OPENMPI_PRIORITY_H

#include "core/engine/algorithm.h"

/* What the component tells Open MPI. That is its parameter, unless it can pass coll/cuda without
 * passing any other. Once Open MPI has found which components can run. */
int evcoll_priority(evcoll_component_t component);

#endif
