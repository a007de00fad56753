/* Who serves what. Open MPI stacks a communicator's modules by priority, and the topmost that
 * offers a call gets it. That may be hcoll or UCC for some calls, and evcoll for others. */
#ifndef EVCOLL_OPENMPI_STACK_H
#define EVCOLL_OPENMPI_STACK_H

#include "core/openmpi/module.h"
#include "core/runtime/report/rows.h"

typedef struct {
    const char *name; /* empty if it is not known */
    int priority;
    bool is_evcoll;
} evcoll_server_t;

/* `collective` is below EVCOLL_REPORTED. A component that passes all calls on does not count. */
evcoll_server_t evcoll_server_of(const ompi_communicator_t *comm, unsigned collective,
                                 evcoll_mode_t mode);
/* As in evcoll_library_t. */
const char *evcoll_component_below(const void *comm, evcoll_collective_t collective,
                                   evcoll_mode_t mode);
/* Two sentences: who gets calls that evcoll could serve, and how to change that. Or nothing. */
evcoll_error_t evcoll_outranked(const ompi_communicator_t *comm);

/* Once the module has its fallbacks. Where 4.1's han cannot serve a call, as on uneven nodes, it
 * makes the call again through the communicator's table. From below evcoll that would never end.
 * So evcoll goes round it; or, on a communicator that it does not serve, leaves it on top. */
void evcoll_pass_over_old_han(evcoll_module_t *module);

#endif
