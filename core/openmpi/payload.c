/* Puts behind a view the buffers that the engine cannot use as they are. That is a local matter:
 * ranks may differ in their datatypes and kinds of memory, and none can tell what the others do. */
#include "core/openmpi/payload.h"

#include <string.h>

#include "core/openmpi/pml.h"

enum {
    INPUT,
    OUTPUT,
    SIDES
};

static evcoll_typed_t block_of(const evcoll_typed_t *side, int index, int blocks)
{
    const size_t count = side->count / (size_t) blocks;
    const ptrdiff_t offset = index * (ptrdiff_t) count * evcoll_extent(side->type);
    return (evcoll_typed_t){evcoll_displace(side->address, offset), count, side->type};
}

static char *address_for(evcoll_staging_t *staging, const evcoll_typed_t *data)
{
    return evcoll_bytes_in(data) != 0 && evcoll_needs_view(data)
               ? evcoll_parts_add(&staging->view, *data, evcoll_bytes_in(data))
               : evcoll_first_byte(data);
}

/* A root whose own block is not as long as the room that it gives each one goes by the block, as
 * the other ranks will. */
static void stage_uneven(evcoll_staging_t *staging, evcoll_call_t *call,
                         const evcoll_buffers_t *buffers)
{
    const int blocks = buffers->descriptor->output.block_per_rank ? buffers->ranks : 1;
    call->input = address_for(staging, &buffers->input);
    for (int i = 0; i < blocks; i++) {
        const evcoll_typed_t block = block_of(&buffers->output, i, blocks);
        char *address = evcoll_parts_add(&staging->view, block, call->bytes);
        call->output = i == 0 ? address : call->output;
        staging->truncated = call->bytes > evcoll_bytes_in(&block);
    }
}

/* For blocks that follow each other. An input that lies in the output stays there. */
static void stage_sides(evcoll_staging_t *staging, evcoll_call_t *call,
                        const evcoll_buffers_t *buffers)
{
    const evcoll_descriptor_t *descriptor = buffers->descriptor;
    const evcoll_typed_t *input = &buffers->input;
    const evcoll_typed_t *output = &buffers->output;
    const bool overwrites = evcoll_would_overwrite(buffers, call);
    if (overwrites && evcoll_has_root(call->collective)) { /* which MPI forbids, but programs do */
        staging->own_block = block_of(input, buffers->rank, buffers->ranks);
        staging->own_room = *output;
        call->input = address_for(staging, input);
        call->output = NULL;
    } else if (buffers->uneven) {
        stage_uneven(staging, call, buffers);
    } else if (overwrites || descriptor->one_buffer ||
               (descriptor->reduces && call->input == call->output)) {
        call->overwrites = overwrites;
        call->input = call->output = address_for(staging, input->type != NULL ? input : output);
    } else if (buffers->arguments->send == MPI_IN_PLACE && descriptor->output.block_per_rank &&
               output->type != NULL) {
        call->output = address_for(staging, output);
        call->input = (char *) call->output + (size_t) buffers->rank * call->bytes;
    } else {
        call->input = address_for(staging, input);
        call->output = address_for(staging, output);
    }
}

/* One side of a v or w form, as the program gave it. */
typedef struct {
    evcoll_typed_t whole;
    EVCOLL_COUNTS counts; /* 0 if it is one block */
    EVCOLL_DISPLACEMENTS displacements;
    ompi_datatype_t *const *types; /* NULL if the blocks have one */
    size_t blocks;
    size_t own; /* the block that stays on this rank */
    evcoll_stretch_t *stretches;
} counted_side_t;

static inline evcoll_typed_t block_at(const counted_side_t *side, size_t index)
{
    if (side->counts == 0) {
        return side->whole;
    }
    const size_t count = EVCOLL_COUNT_AT(side->counts, index);
    if (count == 0) {
        return (evcoll_typed_t){0}; /* its type may well be MPI_DATATYPE_NULL */
    }
    ompi_datatype_t *type = side->types != NULL ? side->types[index] : side->whole.type;
    const ptrdiff_t unit = side->types != NULL ? 1 : evcoll_extent(type);
    const ptrdiff_t place = EVCOLL_DISPLACEMENT_AT(side->displacements, index) * unit;
    return (evcoll_typed_t){evcoll_displace(side->whole.address, place), count, type};
}

static void describe_sides(const evcoll_buffers_t *buffers, counted_side_t sides[SIDES])
{
    const evcoll_arguments_t *given = buffers->arguments;
    const evcoll_side_t kinds[SIDES] = {buffers->descriptor->input, buffers->descriptor->output};
    sides[INPUT] =
        (counted_side_t){{(void *) given->send, (size_t) given->send_count, given->send_type},
                         given->send_counts,
                         given->send_displacements,
                         .types = given->send_types};
    sides[OUTPUT] =
        (counted_side_t){{given->receive, (size_t) given->receive_count, given->receive_type},
                         given->receive_counts,
                         given->receive_displacements,
                         .types = given->receive_types};
    if (given->send == MPI_IN_PLACE && kinds[OUTPUT].block_per_rank) {
        const counted_side_t own = {.whole = block_at(&sides[OUTPUT], (size_t) buffers->rank)};
        sides[INPUT] = kinds[INPUT].block_per_rank ? sides[OUTPUT] : own;
    }
    for (int side = INPUT; side < SIDES; side++) {
        sides[side].blocks =
            evcoll_side_blocks(kinds[side], buffers->rank, given->root, buffers->ranks);
        sides[side].own = kinds[side].block_per_rank ? (size_t) buffers->rank : 0;
    }
    if (given->receive == MPI_IN_PLACE && !kinds[OUTPUT].block_per_rank) {
        sides[OUTPUT].blocks = 0;
    }
}

/* The engine copies a rank's own block, so its two lengths must be the same even if the program's
 * are not. Other ranks may know one of them. */
static void match_own_block(evcoll_staging_t *staging, const counted_side_t sides[SIDES],
                            bool shared)
{
    size_t *sent = &sides[INPUT].stretches[sides[INPUT].own].bytes;
    size_t *room = &sides[OUTPUT].stretches[sides[OUTPUT].own].bytes;
    staging->truncated = *sent > *room;
    *sent = *room = shared ? *room : evcoll_min(*sent, *room);
}

/* Until now, the offsets have been addresses. Returns the lowest. */
static char *make_relative(const counted_side_t *side)
{
    static char nothing;
    uintptr_t lowest = UINTPTR_MAX;
    for (size_t i = 0; i < side->blocks; i++) {
        lowest =
            side->stretches[i].bytes > 0 ? evcoll_min(lowest, side->stretches[i].offset) : lowest;
    }
    for (size_t i = 0; i < side->blocks; i++) {
        side->stretches[i].offset =
            side->stretches[i].bytes > 0 ? side->stretches[i].offset - lowest : 0;
    }
    return side->blocks == 0 ? NULL : lowest != UINTPTR_MAX ? (char *) lowest : &nothing;
}

static void measure_side(const counted_side_t *side)
{
    for (size_t i = 0; i < side->blocks; i++) {
        const evcoll_typed_t block = block_at(side, i);
        side->stretches[i].bytes = block.count > 0 ? evcoll_bytes_in(&block) : 0;
    }
}

/* Sets the offsets to addresses. */
static void locate_side(evcoll_staging_t *staging, const counted_side_t *side)
{
    for (size_t i = 0; i < side->blocks; i++) {
        evcoll_stretch_t *stretch = &side->stretches[i];
        if (stretch->bytes == 0) {
            continue;
        }
        const evcoll_typed_t block = block_at(side, i);
        const bool viewed = stretch->bytes > evcoll_bytes_in(&block) || evcoll_needs_view(&block);
        stretch->offset =
            (uintptr_t) (viewed ? evcoll_parts_add(&staging->view, block, stretch->bytes)
                                : evcoll_first_byte(&block));
    }
}

/* For blocks that lie wherever the program says. Only those that need it go behind the view. */
static void stage_blocks(evcoll_staging_t *staging, evcoll_call_t *call,
                         const evcoll_buffers_t *buffers, evcoll_stretch_t *stretches)
{
    const evcoll_descriptor_t *descriptor = buffers->descriptor;
    counted_side_t sides[SIDES];
    describe_sides(buffers, sides);
    for (int side = INPUT; side < SIDES; stretches += sides[side++].blocks) {
        sides[side].stretches = stretches;
        measure_side(&sides[side]);
    }
    const bool has_both = sides[INPUT].blocks > 0 && sides[OUTPUT].blocks > 0;
    if (has_both) {
        match_own_block(staging, sides, descriptor->lengths == EVCOLL_SHARED_LENGTHS);
    }
    locate_side(staging, &sides[OUTPUT]);
    if (has_both && buffers->arguments->send == MPI_IN_PLACE) {
        call->overwrites = descriptor->input.block_per_rank;
        memcpy(sides[INPUT].stretches,
               sides[OUTPUT].stretches + (call->overwrites ? 0 : sides[OUTPUT].own),
               sides[INPUT].blocks * sizeof *stretches);
    } else {
        locate_side(staging, &sides[INPUT]);
    }
    call->input = make_relative(&sides[INPUT]);
    call->output = make_relative(&sides[OUTPUT]);
    call->input_blocks = sides[INPUT].blocks > 0 ? sides[INPUT].stretches : NULL;
    call->output_blocks = sides[OUTPUT].blocks > 0 ? sides[OUTPUT].stretches : NULL;
}

static bool stage(evcoll_staging_t *staging, evcoll_call_t *call, const evcoll_buffers_t *buffers)
{
    const evcoll_descriptor_t *descriptor = buffers->descriptor;
    if (descriptor->lengths == EVCOLL_EQUAL_LENGTHS) {
        stage_sides(staging, call, buffers);
        return true;
    }
    const size_t count =
        evcoll_side_blocks(descriptor->input, buffers->rank, call->root, buffers->ranks) +
        evcoll_side_blocks(descriptor->output, buffers->rank, call->root, buffers->ranks);
    evcoll_stretch_t *stretches = staging->few_stretches;
    if (count > EVCOLL_FEW_STRETCHES) {
        stretches = staging->stretches = malloc(count * sizeof *stretches);
    }
    if (stretches == NULL) {
        return false;
    }
    if (descriptor->reduces) {
        evcoll_cut_by_counts(call, buffers, stretches);
        stage_sides(staging, call, buffers);
    } else {
        stage_blocks(staging, call, buffers, stretches);
    }
    return true;
}

bool evcoll_staging_init(evcoll_staging_t *staging, evcoll_call_t *call,
                         const evcoll_buffers_t *buffers)
{
    evcoll_parts_init(&staging->view);
    staging->own_block.type = staging->own_room.type = NULL;
    staging->truncated = false;
    staging->combiner.memory = NULL;
    staging->stretches = NULL;
    if (buffers->descriptor->reduces && call->combine == NULL) {
        call->combine = evcoll_combine;
        call->operand = &staging->combiner;
        if (!evcoll_combiner_init(&staging->combiner, buffers->arguments->op, buffers->input.type,
                                  buffers->input.count)) {
            return false;
        }
    }
    const bool staged = stage(staging, call, buffers);
    call->view = staging->view.count > 0 ? &staging->view.super : NULL;
    return staged && !staging->view.starved;
}

void evcoll_staging_destroy(evcoll_staging_t *staging)
{
    if (staging->view.count > 0) {
        evcoll_parts_destroy(&staging->view);
    }
    free(staging->stretches);
    free(staging->combiner.memory);
}

int evcoll_staging_finish(const evcoll_staging_t *staging, int status)
{
    const evcoll_typed_t *own = &staging->own_block;
    const evcoll_typed_t *room = &staging->own_room;
    if (staging->view.device != NULL && !evcoll_parts_finish(&staging->view) &&
        status == EVCOLL_OK) {
        status = EVCOLL_COPY_FAILED;
    }
    if (status != EVCOLL_OK) {
        return evcoll_mpi_error(status);
    }
    if (own->type != NULL && (own->address != room->address || own->type != room->type)) {
        return ompi_datatype_sndrcv(own->address, own->count, own->type, room->address, room->count,
                                    room->type);
    }
    return staging->truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

static void hold_type(ompi_datatype_t *type, bool hold)
{
    if (type != NULL && hold) {
        OBJ_RETAIN(type);
    } else if (type != NULL) {
        OBJ_RELEASE(type);
    }
}

void evcoll_staging_hold_types(evcoll_staging_t *staging, bool hold)
{
    for (size_t i = 0; i < staging->view.count; i++) {
        hold_type(staging->view.parts[i].typed.type, hold);
    }
    hold_type(staging->own_block.type, hold);
    hold_type(staging->own_room.type, hold);
}
