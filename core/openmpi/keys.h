/* The MPI_Info keys that set the table or an algorithm for one communicator.
 *
 * All ranks give them, but a file may be missing on one host, so the ranks compare what they made
 * of the keys before they use them. The comparison is an operation on the communicator's lane, and
 * closes the lane's gate until it is done. */
#ifndef EVCOLL_OPENMPI_KEYS_H
#define EVCOLL_OPENMPI_KEYS_H

#include "core/openmpi/module.h"

typedef enum {
    EVCOLL_KEYS_SET,       /* by the user, and not yet read */
    EVCOLL_KEYS_READ,      /* and not yet compared */
    EVCOLL_KEYS_COMPARING, /* or compared, but other ranks may not know that yet */
    EVCOLL_KEYS_SETTLED
} evcoll_keys_state_t;

struct evcoll_keys {
    evcoll_keys_state_t state;
    bool agreed; /* the outcome of the latest comparison; read it with the lane held */
    evcoll_table_t *forced;
    evcoll_table_t *table; /* NULL without one */
    evcoll_error_t error;  /* empty if all keys were good */
};

/* Reads the keys if they have been set since the last time. False without memory. */
bool evcoll_keys_read(evcoll_module_t *module);
/* Starts the comparison, if it is due; never waits. Returns an MPI error code. */
int evcoll_keys_compare(evcoll_module_t *module);
/* Also waits for its outcome. */
int evcoll_keys_settle(evcoll_module_t *module);
void evcoll_keys_free(evcoll_keys_t *keys);

static inline bool evcoll_keys_unsettled(const evcoll_keys_t *keys)
{
    return keys != NULL && keys->state != EVCOLL_KEYS_SETTLED;
}

#endif
