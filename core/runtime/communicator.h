/* evcoll's state for one communicator. Until the first collective it is only this structure.
 *
 * One thread at a time makes calls on a communicator, and that thread owns all that is not marked
 * otherwise. Functions that return an int give one of the engine's statuses. */
#ifndef EVCOLL_RUNTIME_COMMUNICATOR_H
#define EVCOLL_RUNTIME_COMMUNICATOR_H

#include "core/runtime/agreement.h"
#include "core/runtime/job.h"
#include "core/runtime/learner.h"
#include "core/runtime/report/tally.h"
#include "core/runtime/stream.h"
#include "core/runtime/tags.h"

/* What a communicator's info keys say. */
typedef struct {
    evcoll_table_t *forced;
    evcoll_table_t *table; /* NULL without one */
} evcoll_keys_t;

/* What a decision depends on, besides the collective, the size and the communicator. */
typedef struct {
    evcoll_mode_t mode;
    evcoll_order_t order; /* that the call needs in order to be reproducible */
    bool stock_is_wrong;  /* Open MPI's own arithmetic would give a wrong result */
    bool symmetric;       /* as in evcoll_subject_t; only learning depends on it */
} evcoll_call_kind_t;

/* Of one collective's polls; see core/openmpi/device_poll.c. */
typedef struct {
    bool suited;     /* a call of this rank's would have been better left to Open MPI */
    bool agreed;     /* and all ranks know of one */
    uint8_t skipped; /* calls between the last poll and the next */
    uint8_t to_skip; /* of those, still to come */
} evcoll_device_history_t;

/* A decision, kept for the calls that follow. */
typedef struct evcoll_cached_decision evcoll_cached_decision_t;
struct evcoll_cached_decision {
    evcoll_call_kind_t kind;
    /* The kind's, or EVCOLL_MODES where the communicator learns or the call polls the devices. So
     * other calls never pay for a look at those. */
    evcoll_mode_t plain_mode;
    size_t least;
    size_t span;          /* sizes go up to least + span */
    evcoll_order_t order; /* that the calls get */
    bool explicit;        /* a key or a parameter made it, as opposed to a table */
    bool deferred;        /* a nonblocking call gets its choice only when its turn has come */
    evcoll_source_t source;
    evcoll_tally_t *tally;            /* NULL without a report */
    evcoll_lesson_t *lesson;          /* may be NULL; if not, a blocking call's choice follows it */
    evcoll_device_history_t *devices; /* NULL unless the ranks poll those */
    evcoll_choice_t choice;
    evcoll_cached_decision_t *next;
};

typedef struct {
    evcoll_voter_t voter; /* also says which communicator this is */
    evcoll_stream_t *stream;
    evcoll_cached_decision_t *decisions[EVCOLL_COLLECTIVES]; /* most recently used first */
    /* Any thread may set the next two. */
    _Atomic(const evcoll_choice_t *) last_choice;
    _Atomic uint64_t stock_calls[EVCOLL_COLLECTIVES];
    uint64_t repeated_stock_calls[EVCOLL_COLLECTIVES]; /* more of those, counted without a lock */
    uint64_t served_calls[EVCOLL_COLLECTIVES];

    unsigned components;
    int status;                  /* once a call could not be started, the ranks are out of step */
    const char *disabled_reason; /* why every call goes to the fallback; NULL if none has to */
    const evcoll_job_t *job;     /* NULL until the first call */
    bool wildcards;              /* they have been allowed */
    evcoll_layout_t layout;
    evcoll_place_t *places; /* of this node's ranks, as is the next */
    evcoll_mapping_t *mappings;
    evcoll_tag_pool_t tags;
    /* The streams of the first blocks of tags outlive their requests. All ranks reuse a block
     * together, so a short-lived request finds its shared memory ready. */
    evcoll_stream_t *kept[EVCOLL_FIRST_BLOCKS];
    uint64_t identity; /* for the report: the same on all ranks, and unique in the job */
    evcoll_tally_t *tallies;
    evcoll_learner_t *learner; /* NULL unless it learns */
    evcoll_device_history_t devices[EVCOLL_COLLECTIVES];

    /* Info keys; each NULL for none, and to be used with the stream held. */
    evcoll_keys_t *proposed; /* the latest, while their ballot is open */
    evcoll_keys_t *agreed;
    evcoll_keys_t *settled; /* what had been agreed at the last call that could wait */
    bool unsettled;         /* there has been a ballot since that call */
    bool provisional;       /* the cached decisions go by `proposed` */
} evcoll_communicator_t;

/* NULL is allowed. */
void evcoll_keys_free(evcoll_keys_t *keys);

/* For a zeroed one. */
void evcoll_communicator_init(evcoll_communicator_t *self, void *comm, uint64_t id, int rank,
                              int ranks);
void evcoll_communicator_destroy(evcoll_communicator_t *self);
/* Local, in the first call, once `components` and `disabled_reason` are set. `eager` is as in
 * core/runtime/hierarchy.h. */
int evcoll_communicator_open(evcoll_communicator_t *self, const evcoll_job_t *job, bool eager);
void evcoll_communicator_forget_decisions(evcoll_communicator_t *self);
/* For a call that could not be started here, though it may have been on other ranks: all later
 * ones fail too. Returns the status. */
int evcoll_communicator_fail(evcoll_communicator_t *self, int status);

/* Collective: opens a stream for the persistent request that has that block of tags. The caller
 * closes it unless it is kept, even after a failure. */
int evcoll_communicator_new_stream(evcoll_communicator_t *self, size_t block,
                                   const evcoll_choice_t *choice, evcoll_stream_t **stream);
/* All zero unless evhan has served the communicator. */
evcoll_hierarchy_facts_t evcoll_communicator_facts(const evcoll_communicator_t *self);

/* For the report. Takes a hash of a communicator's id and members, which a later one may share. */
uint64_t evcoll_unique_identity(uint64_t id, uint64_t hash);
/* When MPI ends: frees what the report has kept about them. */
void evcoll_communicators_forget(void);

#endif
