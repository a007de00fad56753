/* The coll table's fifteen signatures, each reduced to one description of the call. */
#include "core/openmpi/collectives.h"

#include "core/openmpi/dispatch.h"

/* Defines a collective's three forms, from its arguments and the parameters that they share. */
#define DEFINE_FORMS(name, arguments, ...)                                                         \
    static int name(__VA_ARGS__, mca_coll_base_module_t *module)                                   \
    {                                                                                              \
        (void) comm;                                                                               \
        return evcoll_dispatch_blocking((evcoll_module_t *) module, arguments);                    \
    }                                                                                              \
    static int i##name(__VA_ARGS__, ompi_request_t **request, mca_coll_base_module_t *module)      \
    {                                                                                              \
        (void) comm;                                                                               \
        const evcoll_arguments_t given = arguments;                                                \
        const evcoll_form_t form = {EVCOLL_NONBLOCKING, request, NULL};                            \
        return evcoll_dispatch((evcoll_module_t *) module, &given, &form);                         \
    }                                                                                              \
    static int name##_init(__VA_ARGS__, ompi_info_t *info, ompi_request_t **request,               \
                           mca_coll_base_module_t *module)                                         \
    {                                                                                              \
        (void) comm;                                                                               \
        const evcoll_arguments_t given = arguments;                                                \
        const evcoll_form_t form = {EVCOLL_PERSISTENT, request, info};                             \
        return evcoll_dispatch((evcoll_module_t *) module, &given, &form);                         \
    }

EVCOLL_INLINE evcoll_typed_t buffer(const void *address, int count, ompi_datatype_t *type)
{
    return (evcoll_typed_t){(void *) address, (size_t) count, type};
}

EVCOLL_INLINE evcoll_arguments_t describe(evcoll_collective_t collective, evcoll_typed_t send,
                                          evcoll_typed_t receive, ompi_op_t *op, int root)
{
    return (evcoll_arguments_t){collective, send, receive, op, root};
}

DEFINE_FORMS(bcast,
             describe(EVCOLL_BCAST, buffer(NULL, 0, NULL), buffer(data, count, type), NULL, root),
             void *data, int count, ompi_datatype_t *type, int root, ompi_communicator_t *comm)

DEFINE_FORMS(reduce,
             describe(EVCOLL_REDUCE, buffer(in, count, type), buffer(out, count, type), op, root),
             const void *in, void *out, int count, ompi_datatype_t *type, ompi_op_t *op, int root,
             ompi_communicator_t *comm)

DEFINE_FORMS(allreduce,
             describe(EVCOLL_ALLREDUCE, buffer(in, count, type), buffer(out, count, type), op, 0),
             const void *in, void *out, int count, ompi_datatype_t *type, ompi_op_t *op,
             ompi_communicator_t *comm)

DEFINE_FORMS(alltoall,
             describe(EVCOLL_ALLTOALL, buffer(in, in_count, in_type),
                      buffer(out, out_count, out_type), NULL, 0),
             const void *in, int in_count, ompi_datatype_t *in_type, void *out, int out_count,
             ompi_datatype_t *out_type, ompi_communicator_t *comm)

DEFINE_FORMS(barrier,
             describe(EVCOLL_BARRIER, buffer(NULL, 0, NULL), buffer(NULL, 0, NULL), NULL, 0),
             ompi_communicator_t *comm)

#define NAME(slot) .slot = (slot),
const evcoll_collectives_t evcoll_collectives = {EVCOLL_SLOTS(NAME)};
