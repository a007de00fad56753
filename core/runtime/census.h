/* Finds out what is true of the job's ranks, from the record that each has published.
 *
 * Reading a record takes the launcher up to half a millisecond. So a rank reads only those of its
 * parent and two children in a tree over the job, to learn whether it may send them messages. The
 * records then go up the tree, rank 0 sums them up, and the sum comes down. A second tree, over
 * each node, gives its ranks each other's records.
 *
 * A rank that lacks the plugins, or has others, cuts the tree into pieces. Each piece has a member
 * that has seen the cut, and its topmost member stands in for rank 0. So all pieces find by
 * themselves that evcoll cannot serve the job. */
#ifndef EVCOLL_RUNTIME_CENSUS_H
#define EVCOLL_RUNTIME_CENSUS_H

#include "core/decision/select.h"
#include "core/engine/layout.h"
#include "core/engine/transport.h"
#include "core/runtime/region.h"

#define EVCOLL_NO_RANK UINT32_MAX

enum {
    EVCOLL_MOST_NODES = UINT16_MAX + 1,
    EVCOLL_MOST_LOOK_UPS = 9 /* in two trees, and to find a speaker; in a sound job, 3 */
};

/* What may be true of a rank. Its record has a bit for each that it can know itself. */
typedef enum {
    EVCOLL_MISSING,
    EVCOLL_OTHER_BUILD, /* than the findings' first rank, as in the next */
    EVCOLL_OTHER_CHOICES,
    EVCOLL_HAS_HIDDEN_GPU,
    EVCOLL_HAS_REACHABLE_GPU,
    EVCOLL_HAS_GPU_COLLECTIVES,
    EVCOLL_HAS_UNKNOWN_GPU,
    EVCOLL_TOLERATES_FAULTS,
    EVCOLL_HAS_ERROR,
    EVCOLL_WANTS_REPORT,
    EVCOLL_WANTS_NO_REPORT,
    EVCOLL_WANTS_NO_SHARED_MEMORY,
    EVCOLL_HAS_NO_REGION,
    EVCOLL_TRAITS
} evcoll_trait_t;

typedef struct {
    uint64_t build;   /* version, components and priorities: ranks that differ cannot cooperate */
    uint64_t choices; /* all that a choice depends on */
    uint64_t host;
    evcoll_region_key_t region;
    evcoll_network_t network;
    evcoll_place_t place;
    uint32_t rank;
    int32_t region_error;
    uint32_t traits; /* zero only where a record is not known */
} evcoll_rank_record_t;

/* The same on all ranks, unless one is missing or has another build. Then all know that, but they
 * may name different ranks. */
typedef struct {
    uint32_t lowest[EVCOLL_TRAITS]; /* rank of which each is true, or EVCOLL_NO_RANK */
    uint32_t first;                 /* the lowest whose record is known */
    int32_t region_error;           /* of lowest[EVCOLL_HAS_NO_REGION] */
    uint32_t nodes;
    evcoll_network_t network; /* the slowest */
} evcoll_findings_t;

/* What the MPI library knows about this process, and its way of publishing a record. */
typedef struct {
    uint32_t rank;
    uint32_t ranks;
    uint32_t ranks_on_node;
    const char *host_name;
    uint64_t architecture;   /* differs where data is represented differently */
    void *(*topology)(void); /* NULL if there is none */
    evcoll_gpus_t gpus;
    bool has_unknown_gpu; /* nobody can say which memory is its */
    bool tolerates_faults;
    bool (*put)(const void *record, size_t bytes);
    /* False if that rank published nothing of that size, which may take seconds. */
    bool (*get)(uint32_t rank, void *record, size_t bytes);
    /* Whether the launcher has put that rank on this one's node. Asks nobody. */
    bool (*is_local)(uint32_t rank);
} evcoll_process_t;

typedef struct {
    evcoll_findings_t findings;
    bool speaks;       /* for the job: rank 0, if it has the plugins */
    uint16_t *node_of; /* [ranks] */
    /* In the end, those of this rank's node come first, in rank order. */
    evcoll_rank_record_t *records;
    uint32_t neighbours; /* how many those are; 0 if the ranks cannot cooperate */

    /* For its own use. */
    const evcoll_process_t *process;
    const evcoll_rank_record_t *own;
    uint32_t *scratch; /* [2 * ranks] */
    uint32_t absent[EVCOLL_MOST_LOOK_UPS];
    size_t absences;
} evcoll_census_t;

/* Sets aside all that one census needs, most of which most ranks never touch. It keeps both
 * pointers. NULL without memory. */
evcoll_census_t *evcoll_census_create(const evcoll_process_t *process,
                                      const evcoll_rank_record_t *own);
/* NULL is allowed. */
void evcoll_census_free(evcoll_census_t *self);

/* All ranks that have published a record call this, and wait for each other. `transport` numbers
 * the ranks as the job does. False if a message failed. */
bool evcoll_census_take(evcoll_census_t *self, evcoll_transport_t *transport, int tag);
/* Finds the same without a message, by reading every record. */
void evcoll_census_take_alone(evcoll_census_t *self);

/* Adds a rank's traits, and the error with which its region failed, if any. */
void evcoll_findings_add(evcoll_findings_t *findings, uint32_t rank, uint32_t traits, int error);

static inline bool evcoll_found(const evcoll_findings_t *findings, evcoll_trait_t trait)
{
    return findings->lowest[trait] != EVCOLL_NO_RANK;
}

#endif
