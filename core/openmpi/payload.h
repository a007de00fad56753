/* From the arguments of an MPI call to the engine's call over contiguous bytes. */
#ifndef EVCOLL_OPENMPI_PAYLOAD_H
#define EVCOLL_OPENMPI_PAYLOAD_H

#include "core/openmpi/pack.h"
#include "core/openmpi/reduction.h"

/* Bcast has its one buffer as `receive`. For alltoall, counts are those of one block. */
typedef struct {
    evcoll_collective_t collective;
    evcoll_typed_t send;
    evcoll_typed_t receive;
    ompi_op_t *op; /* NULL unless it is a reduction */
    int root;
} evcoll_arguments_t;

EVCOLL_INLINE size_t evcoll_bytes_of(const evcoll_arguments_t *arguments)
{
    if (arguments->collective == EVCOLL_BARRIER) {
        return 0;
    }
    return arguments->receive.count * arguments->receive.type->super.size;
}

/* All of the call but its buffers. Its order is the reproducible one. */
EVCOLL_INLINE evcoll_call_t evcoll_call_of(const evcoll_arguments_t *arguments)
{
    const bool reduces = evcoll_reduces(arguments->collective);
    const evcoll_reduction_t reduction =
        reduces ? evcoll_reduction(arguments->op, arguments->receive.type)
                : (evcoll_reduction_t){NULL, EVCOLL_ANY_ORDER};
    return (evcoll_call_t){.collective = arguments->collective,
                           .order = reduction.order,
                           .root = arguments->root,
                           .bytes = evcoll_bytes_of(arguments),
                           .element = reduces ? arguments->receive.type->super.size : 1,
                           .combine = reduction.kernel};
}

/* Gives the call the user's own buffers, if the engine can use them as they are. */
EVCOLL_INLINE bool evcoll_use_directly(evcoll_call_t *call, const evcoll_arguments_t *arguments,
                                       int rank)
{
    const evcoll_typed_t *send = &arguments->send;
    const evcoll_typed_t *receive = &arguments->receive;
    const bool in_place = send->address == MPI_IN_PLACE;
    switch (arguments->collective) {
    case EVCOLL_BCAST:
        call->input = call->output = evcoll_first_byte(receive->address, receive->type);
        return evcoll_is_contiguous(receive->type, receive->count);
    case EVCOLL_REDUCE:
    case EVCOLL_ALLREDUCE:
        /* Kernels are for predefined types without gaps. */
        call->input = in_place ? receive->address : send->address;
        call->output = arguments->collective == EVCOLL_ALLREDUCE || rank == arguments->root
                           ? receive->address
                           : NULL;
        return call->combine != NULL;
    case EVCOLL_ALLTOALL:
        if (in_place) {
            return false;
        }
        call->input = evcoll_first_byte(send->address, send->type);
        call->output = evcoll_first_byte(receive->address, receive->type);
        return evcoll_is_contiguous(send->type, SIZE_MAX) &&
               evcoll_is_contiguous(receive->type, SIZE_MAX) && call->input != call->output;
    default:
        return true;
    }
}

/* A call with whatever it needs besides the user's buffers. It must not move. */
typedef struct {
    evcoll_call_t call;
    evcoll_typed_t source; /* packed into the call's input, unless its type is NULL */
    evcoll_typed_t target; /* unpacked from its output, likewise */
    void *staging;
    evcoll_combiner_t combiner;
} evcoll_payload_t;

/* False without memory. Either way, it is to be destroyed. */
bool evcoll_payload_init(evcoll_payload_t *payload, const evcoll_call_t *call,
                         const evcoll_arguments_t *arguments, const ompi_communicator_t *comm);
void evcoll_payload_destroy(evcoll_payload_t *payload);
/* Before and after each run of the call. */
void evcoll_payload_load(const evcoll_payload_t *payload);
void evcoll_payload_store(const evcoll_payload_t *payload);

#endif
