/* A communicator's coll module. Where both components are selected, they offer the same one. */
#ifndef EVCOLL_OPENMPI_MODULE_H
#define EVCOLL_OPENMPI_MODULE_H

#include "core/openmpi/reduction.h"
#include "core/runtime/communicator.h"

/* Applies EVCOLL_SLOT to the collective's three slots in the coll table. */
#define EVCOLL_SLOTS(constant, name, ...)                                                          \
    EVCOLL_SLOT(name) EVCOLL_SLOT(i##name) EVCOLL_SLOT(name##_init)

/* What those slots held before. The communicator keeps these modules alive for as long as ours. */
typedef struct {
#define EVCOLL_SLOT(slot)                                                                          \
    mca_coll_base_module_##slot##_fn_t slot;                                                       \
    mca_coll_base_module_t *slot##_module;
    EVCOLL_EACH_COLLECTIVE(EVCOLL_SLOTS)
#undef EVCOLL_SLOT
} evcoll_fallback_t;

typedef struct {
    mca_coll_base_module_t super;
    ompi_communicator_t *comm;
    /* What the state was last brought up to date with. */
    size_t info_size;
    uint32_t overtaking; /* the value of `overtaking_bit` */
    uint32_t overtaking_bit;
    int counter_limit;
    evcoll_communicator_t state;

    int offers;          /* by components that have yet to enable it */
    unsigned subscribed; /* a bit for each of evcoll's info keys */
    bool keys_set;       /* one of those, since they were last read */
    /* The latest predefined operation and datatype that had a kernel. */
    const ompi_op_t *op;
    const ompi_datatype_t *type;
    evcoll_reduction_t reduction;
    _Atomic(opal_list_item_t *) spare_requests;
    void *team; /* of its shared results; NULL before the first */
    evcoll_fallback_t fallback;
} evcoll_module_t;

/* Without memory, a stand-in that has no `comm` and fails every call. Declining instead would leave
 * this rank alone with Open MPI's algorithms. */
evcoll_module_t *evcoll_module_create(ompi_communicator_t *comm);
/* The module that serves the communicator; NULL if there is none. */
evcoll_module_t *evcoll_module_of(const ompi_communicator_t *comm);

/* Whether the communicator has processes of another job, whose records this one has not seen. */
bool evcoll_spans_jobs(const ompi_communicator_t *comm);

/* False before the first call, and once Open MPI or the program has changed the communicator. */
static inline bool evcoll_module_is_current(const evcoll_module_t *module)
{
    const ompi_communicator_t *comm = module->comm;
    return module->overtaking == (comm->c_assertions & module->overtaking_bit) &&
           module->info_size == evcoll_info_size(comm) && comm->c_nbc_tag > module->counter_limit;
}

/* Makes it current, at the start of a call. Never waits. Returns a status. */
int evcoll_module_update(evcoll_module_t *module);

#endif
