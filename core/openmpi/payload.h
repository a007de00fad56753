/* From the arguments of an MPI call to the engine's call. */
#ifndef EVCOLL_OPENMPI_PAYLOAD_H
#define EVCOLL_OPENMPI_PAYLOAD_H

#include "core/openmpi/reduction.h"
#include "core/openmpi/view.h"

/* After Open MPI's own headers, as it includes mpi.h. */
#include "core/collective/arguments.h"
#include "core/engine/engine.h"
#include "core/engine/numbers.h"
#include "core/runtime/device/device.h"

/* This rank's part in a call. A side that it does not have has no type, and nor has one whose
 * blocks lie wherever the program says. */
typedef struct {
    const evcoll_descriptor_t *descriptor;
    const evcoll_arguments_t *arguments;
    int rank;
    int ranks;
    evcoll_typed_t input;
    evcoll_typed_t output;
    size_t block_bytes; /* by which the call is decided */
    bool uneven;        /* the program gave the two sides blocks of different sizes */
} evcoll_buffers_t;

/* For blocks whose lengths all ranks know. A reduction's follow each other. */
EVCOLL_INLINE void evcoll_measure_counts(evcoll_buffers_t *buffers)
{
    const evcoll_arguments_t *arguments = buffers->arguments;
    ompi_datatype_t *type = arguments->receive_type;
    size_t total = 0;
    for (int rank = 0; rank < buffers->ranks; rank++) {
        total += EVCOLL_COUNT_AT(arguments->receive_counts, rank);
    }
    buffers->block_bytes = evcoll_divide_up(total * type->super.size, (size_t) buffers->ranks);
    if (buffers->descriptor->reduces) {
        const void *input = arguments->send == MPI_IN_PLACE ? arguments->receive : arguments->send;
        const size_t own = EVCOLL_COUNT_AT(arguments->receive_counts, buffers->rank);
        buffers->input = (evcoll_typed_t){(void *) input, total, type};
        buffers->output = (evcoll_typed_t){arguments->receive, own, type};
    }
}

/* In `arguments`, the send side repeats whatever MPI has only once. */
EVCOLL_INLINE evcoll_buffers_t evcoll_buffers_of(evcoll_collective_t collective,
                                                 const evcoll_arguments_t *arguments, int rank,
                                                 int ranks)
{
    const evcoll_descriptor_t *descriptor = evcoll_descriptors[collective];
    evcoll_buffers_t buffers = {descriptor, arguments, rank, .ranks = ranks};
    if (descriptor->lengths == EVCOLL_SHARED_LENGTHS && arguments->receive_counts != 0 &&
        arguments->receive_type != NULL) {
        evcoll_measure_counts(&buffers);
    }
    if (descriptor->lengths != EVCOLL_EQUAL_LENGTHS || !evcoll_has_data(collective)) {
        return buffers;
    }
    const size_t inputs = evcoll_side_blocks(descriptor->input, rank, arguments->root, ranks);
    const size_t outputs = evcoll_side_blocks(descriptor->output, rank, arguments->root, ranks);
    evcoll_typed_t in = {(void *) arguments->send, (size_t) arguments->send_count,
                         arguments->send_type};
    const evcoll_typed_t out = {arguments->receive, (size_t) arguments->receive_count,
                                arguments->receive_type};
    if (inputs > 0 && in.address == MPI_IN_PLACE) {
        in = out;
        if (outputs > inputs && out.type != NULL) { /* this rank's block of the output */
            in.address = evcoll_displace(out.address,
                                         rank * (ptrdiff_t) out.count * evcoll_extent(out.type));
        }
    }
    if (outputs > 0 && out.address != MPI_IN_PLACE && !(descriptor->one_buffer && inputs > 0)) {
        buffers.output = (evcoll_typed_t){out.address, out.count * outputs, out.type};
        buffers.block_bytes = evcoll_bytes_in(&out);
    }
    if (inputs > 0) {
        buffers.input = (evcoll_typed_t){in.address, in.count * inputs, in.type};
        buffers.uneven = buffers.output.type != NULL && buffers.block_bytes != evcoll_bytes_in(&in);
        buffers.block_bytes = evcoll_bytes_in(&in);
    }
    return buffers;
}

/* With the program's own buffers, and the order that is reproducible. */
EVCOLL_INLINE evcoll_call_t evcoll_call_of(evcoll_collective_t collective,
                                           const evcoll_arguments_t *arguments,
                                           const evcoll_buffers_t *buffers,
                                           evcoll_reduction_t reduction)
{
    evcoll_call_t call = {.collective = collective,
                          .order = reduction.order,
                          .root = arguments->root,
                          .bytes = buffers->block_bytes,
                          .element = arguments->op != NULL ? arguments->send_type->super.size : 1,
                          .input = evcoll_first_byte(&buffers->input),
                          .output = evcoll_first_byte(&buffers->output),
                          .combine = reduction.kernel};
    if (buffers->descriptor->one_buffer) {
        call.input = call.output = call.output != NULL ? call.output : (void *) call.input;
    }
    return call;
}

/* In place, results would overwrite blocks that have yet to be sent. */
EVCOLL_INLINE bool evcoll_would_overwrite(const evcoll_buffers_t *buffers,
                                          const evcoll_call_t *call)
{
    return buffers->descriptor->input.block_per_rank && call->input == call->output &&
           buffers->input.type != NULL && buffers->output.type != NULL;
}

EVCOLL_INLINE bool evcoll_has_holes(const evcoll_typed_t *data)
{
    return data->type != NULL && !evcoll_is_contiguous(data->type, data->count);
}

/* Whether the engine cannot use the data where it lies. */
EVCOLL_INLINE bool evcoll_needs_view(const evcoll_typed_t *data)
{
    return evcoll_has_holes(data) || evcoll_on_device(evcoll_first_byte(data));
}

/* For blocks that follow each other: whether the call is not yet fit for the engine. */
EVCOLL_INLINE bool evcoll_needs_staging(const evcoll_buffers_t *buffers, const evcoll_call_t *call)
{
    return buffers->uneven || evcoll_would_overwrite(buffers, call) ||
           evcoll_has_holes(&buffers->input) || evcoll_has_holes(&buffers->output) ||
           (evcoll_devices.gpu != NULL &&
            (evcoll_on_device(call->input) ||
             (call->output != call->input && evcoll_on_device(call->output))));
}

enum {
    EVCOLL_FEW_STRETCHES = 16
};

/* For a reduce_scatter. It takes one stretch more than there are ranks. */
EVCOLL_INLINE void evcoll_cut_by_counts(evcoll_call_t *call, const evcoll_buffers_t *buffers,
                                        evcoll_stretch_t *stretches)
{
    size_t offset = 0;
    for (int rank = 0; rank < buffers->ranks; offset += stretches[rank++].bytes) {
        stretches[rank] = (evcoll_stretch_t){
            offset, EVCOLL_COUNT_AT(buffers->arguments->receive_counts, rank) * call->element};
    }
    stretches[buffers->ranks] = (evcoll_stretch_t){0, stretches[buffers->rank].bytes};
    call->input_blocks = stretches;
    call->output_blocks = stretches + buffers->ranks;
}

/* One side for evcoll_take_as_is. A single block has `count`, and several have `counts`. */
EVCOLL_INLINE bool evcoll_list_blocks(evcoll_stretch_t *stretches, size_t blocks,
                                      EVCOLL_COUNT count, EVCOLL_COUNTS counts,
                                      EVCOLL_DISPLACEMENTS displacements,
                                      const ompi_datatype_t *type)
{
    if (blocks == 0 || type == NULL) { /* a w form's blocks have their own */
        return blocks == 0;
    }
    const size_t size = type->super.size;
    bool plain = evcoll_is_contiguous(type, 0) && type->super.true_lb == 0;
    stretches[0] = (evcoll_stretch_t){0, (size_t) count * size};
    for (size_t i = 0; blocks > 1 && i < blocks; i++) {
        const ptrdiff_t place = EVCOLL_DISPLACEMENT_AT(displacements, i);
        stretches[i] = (evcoll_stretch_t){(size_t) place * size, EVCOLL_COUNT_AT(counts, i) * size};
        plain &= place >= 0;
    }
    return plain;
}

static inline bool evcoll_any_on_device(const void *base, const evcoll_stretch_t *blocks,
                                        size_t count)
{
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        found = blocks[i].bytes != 0 && evcoll_on_device((const char *) base + blocks[i].offset);
    }
    return found;
}

/* A short cut round staging, for a v form with a few blocks that are plain arrays, and not in
 * place. False if the call is not such a one. It must have got past evcoll_needs_staging. */
EVCOLL_INLINE bool evcoll_take_as_is(evcoll_call_t *call, const evcoll_buffers_t *buffers,
                                     evcoll_stretch_t stretches[EVCOLL_FEW_STRETCHES])
{
    const evcoll_descriptor_t *descriptor = buffers->descriptor;
    const evcoll_arguments_t *given = buffers->arguments;
    if (descriptor->reduces && buffers->ranks < EVCOLL_FEW_STRETCHES) {
        evcoll_cut_by_counts(call, buffers, stretches);
        return true;
    }
    const size_t inputs =
        evcoll_side_blocks(descriptor->input, buffers->rank, call->root, buffers->ranks);
    const size_t outputs =
        evcoll_side_blocks(descriptor->output, buffers->rank, call->root, buffers->ranks);
    evcoll_stretch_t *received = stretches + EVCOLL_FEW_STRETCHES / 2;
    if (buffers->ranks > EVCOLL_FEW_STRETCHES / 2 || given->send == MPI_IN_PLACE ||
        given->receive == MPI_IN_PLACE || (inputs > 0 && given->send == MPI_BOTTOM) ||
        (outputs > 0 && given->receive == MPI_BOTTOM) ||
        !evcoll_list_blocks(stretches, inputs, given->send_count, given->send_counts,
                            given->send_displacements, given->send_type) ||
        !evcoll_list_blocks(received, outputs, given->receive_count, given->receive_counts,
                            given->receive_displacements, given->receive_type)) {
        return false;
    }
    if (inputs > 0 && outputs > 0 &&
        stretches[inputs > 1 ? buffers->rank : 0].bytes !=
            received[outputs > 1 ? buffers->rank : 0].bytes) {
        return false;
    }
    if (evcoll_devices.gpu != NULL && (evcoll_any_on_device(given->send, stretches, inputs) ||
                                       evcoll_any_on_device(given->receive, received, outputs))) {
        return false;
    }
    call->input = inputs > 0 ? given->send : NULL;
    call->output = outputs > 0 ? given->receive : NULL;
    call->input_blocks = inputs > 0 ? stretches : NULL;
    call->output_blocks = outputs > 0 ? received : NULL;
    return true;
}

/* What a call needs besides the program's buffers. It must not move. */
typedef struct {
    evcoll_parts_t view;
    /* Where a scatter's root has given one address for both buffers: its own block, which moves at
     * the end. Otherwise it has no type. */
    evcoll_typed_t own_block;
    evcoll_typed_t own_room;
    bool truncated; /* this rank has too little room for its own block */
    evcoll_combiner_t combiner;
    evcoll_stretch_t *stretches; /* NULL if the next has room for them */
    evcoll_stretch_t few_stretches[EVCOLL_FEW_STRETCHES];
} evcoll_staging_t;

/* Points the call at whatever it needs, after which the program's arrays are not read again. False
 * without memory; either way, it is to be destroyed. */
bool evcoll_staging_init(evcoll_staging_t *staging, evcoll_call_t *call,
                         const evcoll_buffers_t *buffers);
void evcoll_staging_destroy(evcoll_staging_t *staging);
/* After each run of the call. Returns the MPI error code. */
int evcoll_staging_finish(const evcoll_staging_t *staging, int status);
/* Keeps the datatypes alive that the call goes on using, or lets them go. */
void evcoll_staging_hold_types(evcoll_staging_t *staging, bool hold);

#endif
