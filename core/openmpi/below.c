/* Turns evcoll's one description of a call back into the fifteen signatures of the coll table. */
#include "core/openmpi/below.h"

/* Calls the collective in the right form. The leading arguments are the same in all three. */
#define CALL(name, ...)                                                                            \
    (form->mode == EVCOLL_BLOCKING ? below->name(__VA_ARGS__, below->name##_module)                \
     : form->mode == EVCOLL_NONBLOCKING                                                            \
         ? below->i##name(__VA_ARGS__, form->request, below->i##name##_module)                     \
         : below->name##_init(__VA_ARGS__, form->info, form->request, below->name##_init_module))

int evcoll_call_below(const evcoll_module_t *module, const evcoll_arguments_t *arguments,
                      const evcoll_form_t *form)
{
    const evcoll_below_t *below = &module->below;
    ompi_communicator_t *comm = module->comm;
    const evcoll_typed_t *in = &arguments->send;
    const evcoll_typed_t *out = &arguments->receive;
    const int count = (int) out->count;
    switch (arguments->collective) {
    case EVCOLL_BCAST:
        return CALL(bcast, out->address, count, out->type, arguments->root, comm);
    case EVCOLL_REDUCE:
        return CALL(reduce, in->address, out->address, count, out->type, arguments->op,
                    arguments->root, comm);
    case EVCOLL_ALLREDUCE:
        return CALL(allreduce, in->address, out->address, count, out->type, arguments->op, comm);
    case EVCOLL_ALLTOALL:
        return CALL(alltoall, in->address, (int) in->count, in->type, out->address, count,
                    out->type, comm);
    default:
        return CALL(barrier, comm);
    }
}
