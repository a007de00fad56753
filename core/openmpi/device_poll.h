/* Finds out whether a call's buffers are on devices, between which Open MPI copies directly. */
#ifndef EVCOLL_OPENMPI_DEVICE_POLL_H
#define EVCOLL_OPENMPI_DEVICE_POLL_H

#include "core/openmpi/module.h"
#include "core/openmpi/payload.h"

/* Whether this rank has a block that Open MPI would move faster. */
bool evcoll_suits_open_mpi(const evcoll_staging_t *staging, const evcoll_call_t *call);

/* Makes a blocking call on the module's communicator, and returns its MPI error code. */
typedef int evcoll_collective_fn(evcoll_module_t *module, evcoll_collective_t collective,
                                 const evcoll_arguments_t *arguments);

/* Collective, before a call that may wait. All ranks get the same answer. Returns an MPI error
 * code. */
int evcoll_poll_devices(evcoll_module_t *module, evcoll_mode_t mode,
                        const evcoll_buffers_t *buffers, evcoll_call_t call,
                        evcoll_collective_fn *make_call, bool *for_open_mpi);

#endif
