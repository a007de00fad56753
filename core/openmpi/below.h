/* Hands a call to the module below, unchanged. */
#ifndef EVCOLL_OPENMPI_BELOW_H
#define EVCOLL_OPENMPI_BELOW_H

#include "core/openmpi/module.h"
#include "core/openmpi/payload.h"

/* How a call is made. Blocking calls have no request, and only persistent ones have an info. */
typedef struct {
    evcoll_mode_t mode;
    ompi_request_t **request;
    ompi_info_t *info;
} evcoll_form_t;

int evcoll_call_below(const evcoll_module_t *module, const evcoll_arguments_t *arguments,
                      const evcoll_form_t *form);

#endif
