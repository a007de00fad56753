/* The message half of the simulated transport. */
#ifndef EVCOLL_SIMULATOR_SIMGRID_MESSAGES_H
#define EVCOLL_SIMULATOR_SIMGRID_MESSAGES_H

#include "bench/simulator/simgrid/core.h"

/* Completes the transports of all the ranks' cores. */
void evcoll_messages_connect(evcoll_core_t *all);

#endif
