/* The inside of operations and contexts, for the engine and for code that adds kinds of steps. */
#ifndef EVCOLL_ENGINE_OPERATION_H
#define EVCOLL_ENGINE_OPERATION_H

#include "core/engine/algorithm.h"
#include "core/engine/arena.h"
#include "core/engine/layout.h"
#include "core/engine/numbers.h"
#include "core/engine/transport.h"

enum {
    /* Enough that one operation's pipeline fills while the one before it drains. */
    EVCOLL_MOST_ACTIVE = 4,
    EVCOLL_LEASED_CHANNELS = 2,
    EVCOLL_LONGEST_RING = 4096
};

typedef struct evcoll_access evcoll_access_t;
typedef struct evcoll_edge evcoll_edge_t;
typedef struct evcoll_habit evcoll_habit_t;
typedef struct evcoll_stage evcoll_stage_t;
typedef struct evcoll_step evcoll_step_t;
typedef struct evcoll_transfer evcoll_transfer_t;

typedef struct {
    char *address;
    size_t pitch;              /* from one segment to the next */
    size_t depth;              /* scratch is reused after this many segments; 0 if it never is */
    bool read_only;            /* no step writes it, so its readers need no order */
    evcoll_reader_t reader;    /* of what is copied into it */
    evcoll_access_t *accesses; /* the latest, which leads to the others */
    /* For a block that is cut by its own length (core/engine/blocks.h); otherwise 0. */
    size_t segments;
    size_t last_bytes;
} evcoll_buffer_t;

/* Some bytes of a buffer, in the first segment, and so the same bytes in each later one. */
typedef struct {
    evcoll_buffer_t *buffer;
    size_t offset;
    size_t length;
    size_t start; /* where in the segment it belongs, which says how a short last one cuts it */
} evcoll_span_t;

/* Works on the step's segments below `allowed`, without waiting, and counts them in `finished`.
 * Returns EVCOLL_PENDING to be polled again, EVCOLL_OK to rest until `allowed` grows, or an error.
 */
typedef int evcoll_advance_fn(evcoll_operation_t *operation, evcoll_step_t *step, size_t allowed);

/* Something has happened; the function may add steps. */
typedef void evcoll_event_fn(evcoll_operation_t *operation, void *state);

struct evcoll_step {
    evcoll_advance_fn *advance;
    size_t segments;
    size_t finished;
    size_t weight; /* the bytes that one turn may take the processor through */
    evcoll_edge_t *needs;
    evcoll_edge_t *wakes;
    evcoll_event_fn *done;
    void *state;
    evcoll_step_t *next;
    evcoll_step_t *next_awake;
    bool awake;
};

/* Kept by the context's extension: the positions in shared memory that an operation has taken, and
 * its steps that use them. */
typedef struct {
    struct {
        uint64_t first;
        size_t per_segment;
    } channel[EVCOLL_LEASED_CHANNELS];
    evcoll_stage_t *stages;
} evcoll_lease_t;

struct evcoll_operation {
    evcoll_context_t *context;
    evcoll_call_t call;
    evcoll_choice_t choice;
    evcoll_buffer_t input;
    evcoll_buffer_t output;
    size_t segment_bytes;
    size_t segments;
    size_t window;
    size_t longest_block;      /* of this rank's */
    size_t partners;           /* the most ranks that it sends blocks to, or gets them from */
    size_t total_bytes;        /* of one block for each rank, unless lengths are private */
    bool open_ended;           /* a receiver may have room to spare (coll_adapt/pairwise.c) */
    bool pipelined;            /* some step has several segments */
    bool in_order;             /* steps may be run in the order of their list */
    bool direct;               /* they are, and as they are added */
    evcoll_transfer_t *posted; /* by those, newest first; NULL after they have all finished */
    int status;
    size_t root_bytes; /* the call's, unless the root has turned out to have another count */
    evcoll_lease_t lease;

    /* See core/engine/staging.h. With a view, the call's `combine` is one that knows of it. */
    char *batches; /* two, for bytes that go from a view or to one without another place between */
    size_t batch_bytes;
    evcoll_combine_fn *real_combine;
    void *real_operand;
    const evcoll_stretch_t *given_blocks; /* of an alltoall that overwrites */
    bool own_block_stays; /* its algorithm has said so, and will not read that block */

    /* The graph. */
    evcoll_arena_t arena;
    size_t scratch_bytes;
    evcoll_step_t *steps;
    evcoll_step_t *last_step;
    evcoll_step_t *awake;
    evcoll_step_t **awake_end;
    evcoll_transfer_t **transfers; /* hashed by peer */
    size_t unfinished;
    bool grows;            /* running it adds steps, so a repeat must build it again */
    bool built;            /* the steps are there from an earlier run */
    bool is_routine;       /* see core/engine/routine.h; `awake` is then its next step */
    evcoll_habit_t *habit; /* that it is kept for; may be NULL */

    /* Its place in the context. */
    evcoll_operation_t *next;
    uint64_t sequence;
    int open_tag; /* for messages from any peer */
    /* It runs alone and takes no number in the sequence, so only some ranks need run it. */
    bool exclusive;
    evcoll_finished_fn *finished;
    void *owner;
};

/* The first member of whatever a component keeps for a context. */
typedef struct {
    /* The operation is about to be queued: returns one that must go before it, or NULL. May be
     * NULL. */
    evcoll_operation_t *(*precede)(evcoll_operation_t *operation);
    /* Its steps are about to be built or, if it is `built`, repeated. */
    void (*begin)(evcoll_operation_t *operation);
    /* Steps have moved. May be NULL. */
    void (*settle)(evcoll_context_t *context);
    void (*destroy)(evcoll_context_t *context);
} evcoll_extension_t;

struct evcoll_context {
    evcoll_transport_t *transport;
    const evcoll_layout_t *layout;
    int rank;
    int first_tag;
    bool persistent;
    int status;

    evcoll_extension_t *extension; /* may be NULL */

    evcoll_operation_t *active; /* oldest first */
    evcoll_operation_t *queue;
    evcoll_operation_t **queue_end;
    uint64_t sequence;
    uint64_t tolerant_sequence;

    /* What the current pass has done, and what its steps are waiting for. */
    bool moved;
    size_t allowance; /* of the steps' weights, until evcoll_advance_briefly returns */
    evcoll_idle_t *idle;

    /* Kept from operations that have been freed, for the next ones. */
    evcoll_operation_t *spares;
    evcoll_arena_t spare_arena;
    evcoll_habit_t *habits; /* NULL until a call could have one */

    size_t peak_scratch;
    evcoll_operation_t blocking;
    uint8_t unconfirmed[]; /* per rank: messages sent since the last synchronous one */
};

static inline char *evcoll_span_address(const evcoll_span_t *span, size_t segment)
{
    const evcoll_buffer_t *buffer = span->buffer;
    const size_t turn = buffer->depth != 0 ? segment % buffer->depth : segment;
    return buffer->address + turn * buffer->pitch + span->offset;
}

static inline size_t evcoll_span_segments(const evcoll_operation_t *operation,
                                          const evcoll_span_t *span)
{
    return span->buffer->segments != 0 ? span->buffer->segments : operation->segments;
}

static inline size_t evcoll_span_length(const evcoll_operation_t *operation,
                                        const evcoll_span_t *span, size_t segment)
{
    if (segment == 0 || segment + 1 < evcoll_span_segments(operation, span)) {
        return span->length;
    }
    if (span->buffer->segments != 0) {
        return span->buffer->last_bytes;
    }
    const size_t end = operation->call.bytes - segment * operation->segment_bytes;
    return span->start < end ? evcoll_min(span->length, end - span->start) : 0;
}

/* Operations that are active together have different numbers below EVCOLL_MOST_ACTIVE. */
static inline size_t evcoll_epoch(const evcoll_operation_t *operation)
{
    return operation->context->persistent ? 0 : operation->sequence % EVCOLL_MOST_ACTIVE;
}

/* Tell the context's extension that the operation begins, and that its steps have moved. */
static inline void evcoll_begin(evcoll_operation_t *operation)
{
    const evcoll_extension_t *extension = operation->context->extension;
    operation->root_bytes = operation->call.bytes;
    if (extension != NULL) {
        extension->begin(operation);
    }
}

static inline void evcoll_settle(const evcoll_operation_t *operation)
{
    const evcoll_extension_t *extension = operation->context->extension;
    if (extension != NULL && extension->settle != NULL && operation->status == EVCOLL_OK) {
        extension->settle(operation->context);
    }
}

/* What the caller is told. Unlike the status, it does not concern later operations. */
static inline int evcoll_outcome_of(const evcoll_operation_t *operation)
{
    return operation->status == EVCOLL_OK && operation->root_bytes > operation->call.bytes
               ? EVCOLL_TRUNCATED
               : operation->status;
}

/* A peer has sent `theirs` bytes for `span`, which has another length: the ranks' counts differ.
 * `one_piece`: both lengths travel as one message or chunk. Returns whether the ranks are still in
 * step; if not, the operation has failed. */
bool evcoll_counts_differ(evcoll_operation_t *operation, const evcoll_span_t *span, size_t theirs,
                          bool one_piece);

/* Appends a step, cleared, of `size` bytes that begin with an evcoll_step_t. NULL once the
 * operation has failed. */
void *evcoll_step_add(evcoll_operation_t *operation, size_t size, evcoll_advance_fn *advance);
/* Order the step after the earlier ones whose use of these bytes conflicts with its own. */
void evcoll_step_reads(evcoll_operation_t *operation, evcoll_step_t *step, evcoll_span_t span);
void evcoll_step_writes(evcoll_operation_t *operation, evcoll_step_t *step, evcoll_span_t span);
/* Lets the step work on segment i once `earlier` has finished segment i - lag, or all of them. */
#define EVCOLL_ALL_SEGMENTS SIZE_MAX
void evcoll_step_follows(evcoll_operation_t *operation, evcoll_step_t *step, evcoll_step_t *earlier,
                         size_t lag);

/* Memory for payload that lasts as long as the steps; NULL once the operation has failed. */
void *evcoll_take_scratch(evcoll_operation_t *operation, size_t bytes);
/* How many pieces of `length` bytes the operation can afford as scratch, from one to `wish`. */
size_t evcoll_affordable_depth(const evcoll_operation_t *operation, size_t length, size_t wish);

/* Forgets all steps. */
void evcoll_graph_clear(evcoll_operation_t *operation);
/* Makes the steps ready to run again. */
void evcoll_graph_rewind(evcoll_operation_t *operation);
/* Gives each step that can use one a turn. */
void evcoll_graph_pass(evcoll_operation_t *operation);

int evcoll_operation_first_tag(const evcoll_operation_t *operation);
/* Gives a tolerant operation its tag for messages from any peer. */
void evcoll_transfers_take_open_tag(evcoll_operation_t *operation);
/* In a direct operation, a message is awaited only when another step needs its bytes, or at the
 * end: with a NULL span. */
void evcoll_transfers_await(evcoll_operation_t *operation, const evcoll_span_t *span, bool writes);
/* Whoever waits in one tests them all, so that a failure shows. Says whether any is unfinished. */
bool evcoll_transfers_poll(evcoll_operation_t *operation);

/* Whether a direct step may now use the span; false once the operation has failed. */
static inline bool evcoll_direct_access(evcoll_operation_t *operation, evcoll_span_t span,
                                        bool writes)
{
    if (operation->posted != NULL) {
        const evcoll_span_t copy = span; /* so that callers can keep theirs in registers */
        evcoll_transfers_await(operation, &copy, writes);
    }
    return operation->status == EVCOLL_OK;
}

/* Gives up the messages that a failed operation has in flight. */
void evcoll_transfers_abandon(evcoll_operation_t *operation);

#endif
