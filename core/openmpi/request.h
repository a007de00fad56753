/* The requests of nonblocking and persistent collectives. */
#ifndef EVCOLL_OPENMPI_REQUEST_H
#define EVCOLL_OPENMPI_REQUEST_H

#include "core/openmpi/below.h"
#include "core/openmpi/plan.h"

/* Sets the form's request, and starts it unless it is persistent. Returns an MPI error code. */
int evcoll_request_create(evcoll_module_t *module, const evcoll_plan_t *plan,
                          const evcoll_call_t *call, const evcoll_arguments_t *arguments,
                          const evcoll_form_t *form);

/* Frees the requests that the module has kept to use again. */
void evcoll_requests_forget(evcoll_module_t *module);

/* The lane of a request that is evcoll's; NULL for any other. */
evcoll_lane_t *evcoll_request_lane(const ompi_request_t *request);

#endif
