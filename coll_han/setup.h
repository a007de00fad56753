/* Getting a context its shared memory, as an operation that runs before the call that needs it. */
#ifndef EVCOLL_HAN_SETUP_H
#define EVCOLL_HAN_SETUP_H

#include "coll_han/node.h"

void evcoll_setup_destroy(evcoll_setup_t *setup);

/* The set-up operation, if the calls up to this one make it worth its cost; otherwise NULL. Without
 * memory for it, the context fails. */
evcoll_operation_t *evcoll_setup_if_due(evcoll_operation_t *operation);

#endif
