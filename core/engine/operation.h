/* The inside of operations and contexts, for the engine and for code that adds kinds of steps. */
#ifndef EVCOLL_ENGINE_OPERATION_H
#define EVCOLL_ENGINE_OPERATION_H

#include "core/engine/arena.h"
#include "core/engine/engine.h"
#include "core/engine/numbers.h"

typedef struct evcoll_access evcoll_access_t;
typedef struct evcoll_edge evcoll_edge_t;
typedef struct evcoll_step evcoll_step_t;
typedef struct evcoll_transfer evcoll_transfer_t;
typedef struct evcoll_node evcoll_node_t;
typedef struct evcoll_stage evcoll_stage_t;

typedef struct {
    char *address;
    size_t pitch;           /* from one segment to the next */
    size_t depth;           /* scratch is reused after this many segments; 0 if it never is */
    bool read_only;         /* no step writes it, so its readers need no order */
    evcoll_reader_t reader; /* of what is copied into it */
    evcoll_access_t *accesses;
    size_t accessed; /* no access so far reaches past this offset */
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
    evcoll_edge_t *needs;
    evcoll_edge_t *wakes;
    evcoll_event_fn *done;
    void *state;
    evcoll_step_t *next;
    evcoll_step_t *next_awake;
    bool awake;
};

/* A node's shared memory has two channels: contributions go up, and results come down. An
 * operation that needs only one may borrow the other. */
typedef enum {
    EVCOLL_UP,
    EVCOLL_DOWN,
    EVCOLL_CHANNELS
} evcoll_channel_t;

/* The positions that an operation takes in one channel. */
typedef struct {
    uint64_t first;
    size_t per_segment;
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
    evcoll_lease_t lease[EVCOLL_CHANNELS];
    bool direct; /* steps run as they are added */
    int status;

    /* The graph. */
    evcoll_arena_t arena;
    size_t scratch_bytes;
    evcoll_step_t *steps;
    evcoll_step_t *last_step;
    evcoll_step_t *awake;
    evcoll_step_t **awake_end;
    evcoll_transfer_t **transfers; /* hashed by peer */
    evcoll_stage_t *stages;        /* the steps that use shared memory */
    size_t unfinished;
    bool grows;   /* running it adds steps, so a repeat must build it again */
    bool planned; /* the steps are there from an earlier run */

    /* Its place in the context. */
    evcoll_operation_t *next;
    uint64_t sequence;
    int open_tag;   /* for messages from any peer */
    bool exclusive; /* runs alone */
    evcoll_finished_fn *finished;
    void *owner;
};

/* How the node's shared memory follows the context's operations. */
typedef struct {
    /* The operation is about to be queued: returns one that must go before it, or NULL. */
    evcoll_operation_t *(*precede)(evcoll_operation_t *operation);
    /* Steps have moved. */
    void (*settle)(evcoll_node_t *node);
    void (*destroy)(evcoll_node_t *node);
} evcoll_node_hooks_t;

struct evcoll_context {
    evcoll_transport_t *transport;
    const evcoll_layout_t *layout;
    int rank;
    int first_tag;
    bool persistent;
    int status;

    evcoll_node_t *node;
    const evcoll_node_hooks_t *hooks;
    uint64_t unleased[EVCOLL_CHANNELS]; /* the first position that no operation has taken */

    evcoll_operation_t *active; /* oldest first */
    evcoll_operation_t *queue;
    evcoll_operation_t **queue_end;
    uint64_t sequence;
    uint64_t tolerant_sequence;

    /* What the current pass has done, and what its steps are waiting for. */
    bool moved;
    evcoll_idle_t *idle;

    /* Kept from operations that have been freed, for the next ones. */
    evcoll_operation_t *spares;
    evcoll_arena_t spare_arena;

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

static inline size_t evcoll_span_length(const evcoll_operation_t *operation,
                                        const evcoll_span_t *span, size_t segment)
{
    if (segment == 0 || segment + 1 < operation->segments) {
        return span->length;
    }
    const size_t end = operation->call.bytes - segment * operation->segment_bytes;
    return span->start < end ? evcoll_min(span->length, end - span->start) : 0;
}

/* Appends a step, cleared, of `size` bytes that begin with an evcoll_step_t. NULL once the
 * operation has failed. */
void *evcoll_step_add(evcoll_operation_t *operation, size_t size, evcoll_advance_fn *advance);
/* Order the step after the earlier ones whose use of these bytes conflicts with its own. */
void evcoll_step_reads(evcoll_operation_t *operation, evcoll_step_t *step, evcoll_span_t span);
void evcoll_step_writes(evcoll_operation_t *operation, evcoll_step_t *step, evcoll_span_t span);

/* Forgets all steps. */
void evcoll_graph_clear(evcoll_operation_t *operation);
/* Makes the steps ready to run again. */
void evcoll_graph_rewind(evcoll_operation_t *operation);
/* Gives each step that can use one a turn. */
void evcoll_graph_pass(evcoll_operation_t *operation);

enum {
    EVCOLL_LONGEST_RING = 4096
};

/* Tags that one operation may use between two of `ranks` ranks: enough for a ring, which sends to
 * its neighbour twice per member. */
int evcoll_operation_tags(int ranks);
int evcoll_operation_first_tag(const evcoll_operation_t *operation);
/* Gives up the messages that a failed operation has in flight. */
void evcoll_transfers_abandon(evcoll_operation_t *operation);

#endif
