/* GPUs as Open MPI knows them. */
#ifndef EVCOLL_OPENMPI_ACCELERATOR_H
#define EVCOLL_OPENMPI_ACCELERATOR_H

#include "core/runtime/census.h"

/* In MPI_Init: chooses whom to ask about addresses (core/runtime/device/device.h), and notes
 * what the other ranks must know of that. */
void evcoll_find_gpus(evcoll_process_t *process);

#endif
