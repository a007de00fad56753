/* Stages the buffers that the engine cannot use as they are. That is a local matter: ranks may
 * describe the same bytes with different datatypes, and none can tell what the others do. */
#include "core/openmpi/payload.h"

static bool stage_bcast(evcoll_payload_t *payload, const evcoll_arguments_t *arguments, int rank)
{
    *(rank == arguments->root ? &payload->source : &payload->target) = arguments->receive;
    payload->staging = malloc(payload->call.bytes);
    payload->call.input = payload->call.output = payload->staging;
    return payload->staging != NULL;
}

static bool stage_reduction(evcoll_payload_t *payload, const evcoll_arguments_t *arguments,
                            int rank)
{
    evcoll_call_t *call = &payload->call;
    const evcoll_typed_t *result = &arguments->receive;
    const evcoll_typed_t *own = arguments->send.address == MPI_IN_PLACE ? result : &arguments->send;
    const bool receives = call->collective == EVCOLL_ALLREDUCE || rank == call->root;
    call->combine = evcoll_combine;
    call->operand = &payload->combiner;
    if (!evcoll_combiner_init(&payload->combiner, arguments->op, result->type, result->count)) {
        return false;
    }
    if (evcoll_is_contiguous(result->type, result->count)) {
        call->input = evcoll_first_byte(own->address, own->type);
        call->output = receives ? evcoll_first_byte(result->address, result->type) : NULL;
        return true;
    }
    payload->source = *own;
    if (receives) {
        payload->target = *result;
    }
    payload->staging = malloc(call->bytes);
    call->input = payload->staging;
    call->output = receives ? payload->staging : NULL;
    return payload->staging != NULL;
}

static bool stage_alltoall(evcoll_payload_t *payload, const evcoll_arguments_t *arguments,
                           size_t ranks)
{
    evcoll_call_t *call = &payload->call;
    const bool in_place = arguments->send.address == MPI_IN_PLACE;
    evcoll_typed_t source = in_place ? arguments->receive : arguments->send;
    evcoll_typed_t target = arguments->receive;
    source.count *= ranks;
    target.count *= ranks;
    call->input = evcoll_first_byte(source.address, source.type);
    call->output = evcoll_first_byte(target.address, target.type);
    const bool pack =
        call->input == call->output || !evcoll_is_contiguous(source.type, source.count);
    const bool unpack = !evcoll_is_contiguous(target.type, target.count);

    const size_t bytes = call->bytes * ranks;
    char *staging = malloc(pack && unpack ? 2 * bytes : bytes);
    if (staging == NULL) {
        return false;
    }
    payload->staging = staging;
    if (pack) {
        payload->source = source;
        call->input = staging;
    }
    if (unpack) {
        payload->target = target;
        call->output = pack ? staging + bytes : staging;
    }
    return true;
}

bool evcoll_payload_init(evcoll_payload_t *payload, const evcoll_call_t *call,
                         const evcoll_arguments_t *arguments, const ompi_communicator_t *comm)
{
    const int rank = comm->c_my_rank;
    payload->call = *call;
    payload->source.type = NULL;
    payload->target.type = NULL;
    payload->staging = NULL;
    payload->combiner.memory = NULL;
    if (evcoll_use_directly(&payload->call, arguments, rank)) {
        return true;
    }
    if (call->collective == EVCOLL_BCAST) {
        return stage_bcast(payload, arguments, rank);
    }
    if (call->collective == EVCOLL_ALLTOALL) {
        return stage_alltoall(payload, arguments, (size_t) comm->c_local_group->grp_proc_count);
    }
    return stage_reduction(payload, arguments, rank);
}

void evcoll_payload_destroy(evcoll_payload_t *payload)
{
    free(payload->staging);
    payload->staging = NULL;
    evcoll_combiner_destroy(&payload->combiner);
}

void evcoll_payload_load(const evcoll_payload_t *payload)
{
    if (payload->source.type != NULL) {
        evcoll_pack((void *) payload->call.input, &payload->source);
    }
}

void evcoll_payload_store(const evcoll_payload_t *payload)
{
    if (payload->target.type != NULL) {
        evcoll_unpack(&payload->target, payload->call.output);
    }
}
