/* A call's blocks, for algorithms that take them one by one, whether or not their lengths differ.
 *
 * Where lengths are shared, the operation's `bytes` are those of the longest block, and it is cut
 * into segments by that. Where they are private, `bytes` is 1 and there is one segment. */
#ifndef EVCOLL_ENGINE_BLOCKS_H
#define EVCOLL_ENGINE_BLOCKS_H

#include "core/engine/inline.h"
#include "core/engine/steps.h"

static inline evcoll_stretch_t evcoll_stretch_at(const evcoll_operation_t *operation,
                                                 const evcoll_stretch_t *blocks, int index)
{
    const size_t bytes = operation->call.bytes;
    return blocks != NULL ? blocks[index] : (evcoll_stretch_t){(size_t) index * bytes, bytes};
}

static inline evcoll_stretch_t evcoll_input_stretch(const evcoll_operation_t *operation, int index)
{
    return evcoll_stretch_at(operation, operation->call.input_blocks, index);
}

static inline evcoll_stretch_t evcoll_output_stretch(const evcoll_operation_t *operation, int index)
{
    return evcoll_stretch_at(operation, operation->call.output_blocks, index);
}

/* For an operation of one segment. */
static inline evcoll_span_t evcoll_whole_stretch(evcoll_buffer_t *buffer, evcoll_stretch_t stretch)
{
    return (evcoll_span_t){.buffer = buffer,
                           .offset = stretch.bytes != 0 ? stretch.offset : 0,
                           .length = stretch.bytes};
}

/* Makes the stretch a buffer of its own, with segments of `piece` bytes, and as many as it needs.
 * The graph then has no search for its dependencies, however many blocks there are. So all steps
 * that use the block must get this one span, and uncut; their other spans must be cut alike.
 * An operation that goes in order has no use for that, and its blocks must be no longer than
 * `piece`. */
EVCOLL_INLINE evcoll_span_t evcoll_block_apart(evcoll_operation_t *operation,
                                               evcoll_buffer_t *buffer, evcoll_stretch_t stretch,
                                               size_t piece)
{
    evcoll_buffer_t *own =
        operation->in_order || stretch.bytes == 0 ? NULL : evcoll_allocate(operation, sizeof *own);
    if (own == NULL) {
        return evcoll_whole_stretch(buffer, stretch);
    }
    own->address = buffer->address + stretch.offset;
    own->pitch = evcoll_min(piece, stretch.bytes);
    own->segments = evcoll_divide_up(stretch.bytes, own->pitch);
    own->last_bytes = stretch.bytes - (own->segments - 1) * own->pitch;
    own->depth = buffer->depth;
    own->read_only = buffer->read_only;
    own->reader = buffer->reader;
    operation->pipelined |= own->segments > 1;
    return (evcoll_span_t){.buffer = own, .length = own->pitch};
}

/* The same for a block that travels as messages of `piece` bytes. In an open-ended operation the
 * last one is shorter than the rest, if need be empty, so that a receiver with room to spare knows
 * it. */
EVCOLL_INLINE evcoll_span_t evcoll_block_in_messages(evcoll_operation_t *operation,
                                                     evcoll_buffer_t *buffer,
                                                     evcoll_stretch_t stretch, size_t piece)
{
    const evcoll_span_t span = evcoll_block_apart(operation, buffer, stretch, piece);
    if (operation->open_ended && span.buffer != buffer && span.buffer->last_bytes == piece) {
        span.buffer->segments++;
        span.buffer->last_bytes = 0;
    }
    return span;
}

/* A span of an operation of one segment, in messages that are as long as they may be. */
static inline evcoll_span_t evcoll_in_long_messages(evcoll_operation_t *operation,
                                                    evcoll_span_t span)
{
    return operation->direct
               ? span
               : evcoll_block_in_messages(operation, span.buffer,
                                          (evcoll_stretch_t){span.offset, span.length},
                                          evcoll_longest_message(operation));
}

/* Blocks in the operation's own segments. */
EVCOLL_INLINE evcoll_span_t evcoll_input_block(evcoll_operation_t *operation, int index)
{
    return evcoll_block_apart(operation, &operation->input, evcoll_input_stretch(operation, index),
                              operation->segment_bytes);
}

EVCOLL_INLINE evcoll_span_t evcoll_output_block(evcoll_operation_t *operation, int index)
{
    return evcoll_block_apart(operation, &operation->output,
                              evcoll_output_stretch(operation, index), operation->segment_bytes);
}

#endif
