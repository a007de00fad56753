/* What the checker runs: a job (the ranks and their calls), and the conditions of one run of it.
 * A job's results must not depend on the conditions. */
#ifndef EVCOLL_MODEL_SCENARIO_H
#define EVCOLL_MODEL_SCENARIO_H

#include <stdio.h>

#include "core/decision/names.h"
#include "core/runtime/hierarchy.h"
#include "core/runtime/learning/shortlist.h"
#include "tests/model/random.h"

enum {
    MODEL_USUAL_TICKS = 200000000,
    MODEL_MOST_RANKS = 384,
    MODEL_MOST_CALLS = 1000,
    MODEL_MOST_SUBJECTS = 3,
    MODEL_MOST_CONTEXTS = 4 /* the communicator's, and one for each persistent request */
};

/* The lengths of blocks, where they may differ. None is longer than the call's bytes. */
typedef enum {
    MODEL_EVEN,
    MODEL_RAGGED, /* anything, zero too */
    MODEL_SKEWED, /* one rank's are long, and the rest one element */
    MODEL_SPARSE, /* most are empty */
    MODEL_COUNTS
} model_counts_t;

/* Where they lie. */
typedef enum {
    MODEL_DENSE,
    MODEL_SHUFFLED, /* in any order, with gaps */
    MODEL_MIXED,    /* one way or the other, rank by rank */
    MODEL_DISPLACEMENTS
} model_displacements_t;

typedef struct {
    evcoll_choice_t choice;
    evcoll_order_t order;
    int root;
    size_t bytes;
    size_t element;
    bool in_place;
    model_counts_t counts;
    model_displacements_t displacements;
    uint64_t blocks_seed;
    size_t
        spare; /* room that receivers have beyond a private length, which is erroneous but usual */
    evcoll_mode_t mode;
    int context; /* nonzero exactly if persistent; calls with the same one are identical */
    int subject; /* from 1, if a lesson gives it its choice */
} model_call_t;

typedef struct {
    int ranks;
    uint32_t hosts[MODEL_MOST_RANKS];
    const char *topology; /* of every node, in hwloc's synthetic notation; NULL: no places */
    evcoll_place_t places[MODEL_MOST_RANKS];
    size_t staging_bytes; /* instead of EVCOLL_STAGING_BYTES, unless 0 */
    int calls;
    model_call_t call[MODEL_MOST_CALLS];
    int subjects; /* if there are any, their polls take the last context */
    evcoll_subject_t subject[MODEL_MOST_SUBJECTS];
} model_job_t;

typedef enum {
    MODEL_NO_MEMORY,  /* node stages travel as messages */
    MODEL_ATTACHED,   /* every context has its queues from the start */
    MODEL_SET_UP,     /* the ranks exchange them during the first call */
    MODEL_SET_UP_LATE /* or once it pays */
} model_sharing_t;

typedef enum {
    MODEL_NEVER,
    MODEL_SOMETIMES,
    MODEL_ALWAYS
} model_frequency_t;

typedef struct {
    uint64_t seed; /* of the schedule */
    model_sharing_t sharing;
    evcoll_geometry_t geometry; /* `hollow` also makes up the users' buffers */
    bool single_copy;
    /* Where the engine sets up: the ranks, if any, that have only one queue, and no single copy. */
    int cramped;
    int refused;

    model_frequency_t buffering; /* of sends that are not synchronous */
    model_frequency_t inlining;  /* of completions, where the transport could report one at once */
    model_frequency_t resting;   /* a rank with nothing outstanding stays out until all catch up */
    int calls_for_routine;       /* instead of EVCOLL_CALLS_FOR_ROUTINE, unless 0 */
    model_frequency_t viewing;   /* of buffers that the engine reaches only through a view */
    int preemption;              /* about one write in this many suspends the rank; 0: none */
    int network_bits;            /* delays are below 2^bits nanoseconds */
    int rank_bits;

    /* These ranks stay out of call `held_call` until nothing else can happen. */
    bool held[MODEL_MOST_RANKS];
    int held_call;

    int failing_step; /* the n-th send, receive, single copy or copy by a view fails; 0: none */
    int failing_allocation; /* likewise */
    size_t most_scratch;    /* per operation; 0: any amount */
    uint64_t most_ticks;    /* events and accesses after which the run counts as endless */
} model_conditions_t;

/* Narrows what is drawn. */
typedef struct {
    const evcoll_algorithm_t *const *algorithms;
    int count;
    int most_ranks;
    int most_calls;
} model_menu_t;

/* The registered algorithms whose label, such as "evhan:bcast:chain", contains `pattern`. Valid
 * until the next call. */
model_menu_t model_menu(const char *pattern);
evcoll_label_t model_full_name(const evcoll_algorithm_t *algorithm);

void model_draw_job(model_job_t *job, const model_menu_t *menu, model_random_t *random);
void model_draw_conditions(model_conditions_t *conditions, const model_job_t *job,
                           model_random_t *random);

/* Whether EVCOLL_LONG asks for the heavy cases. */
bool model_long_mode(void);

evcoll_shape_t model_shape(const model_call_t *call, const evcoll_layout_t *layout);
void model_describe(FILE *out, const model_job_t *job, const model_conditions_t *conditions);

static inline evcoll_collective_t model_collective(const model_call_t *call)
{
    return call->choice.algorithm->collective;
}

static inline bool model_is_uneven(const model_call_t *call)
{
    return evcoll_lengths(model_collective(call)) != EVCOLL_EQUAL_LENGTHS;
}

static inline bool model_overwrites(const model_call_t *call)
{
    return call->in_place && !evcoll_has_root(model_collective(call)) &&
           evcoll_descriptors[model_collective(call)]->input.block_per_rank;
}

static inline bool model_reduces(const model_call_t *call)
{
    return evcoll_reduces(model_collective(call));
}

#endif
