/* What is timed, and how: the terms that the commands, the timing programs and the simulator share.
 * Plain values only, so that a trial can be copied between processes. */
#ifndef EVCOLL_BENCH_TIMING_TRIAL_H
#define EVCOLL_BENCH_TIMING_TRIAL_H

#include "bench/launch/protocol.h"
#include "bench/timing/skew.h"
#include "bench/timing/statistics.h"

typedef enum {
    EVCOLL_LOOP,       /* per call, back to back, the root rotating, the send buffer rewritten */
    EVCOLL_SPAN,       /* from a common start to the last rank's exit */
    EVCOLL_IN_CALL,    /* the mean over ranks of the time inside the call */
    EVCOLL_AFTER_LAST, /* the last exit minus the last entry */
    EVCOLL_TRANSFER,   /* receiving a message whose sender waits in the call */
    EVCOLL_METRICS     /* in a request: whichever suits each trial */
} evcoll_metric_t;

/* From about so many bytes one call between nodes is long against the scatter of a common start. */
#define EVCOLL_SPAN_FROM ((size_t) 64 * 1024)

/* Reductions are sums. A size that is no multiple of 4 travels as bytes, reduced with xor. */
typedef enum {
    EVCOLL_FLOATS,
    EVCOLL_INTEGERS,
    EVCOLL_DATA_KINDS
} evcoll_data_t;

/* The lengths of the blocks in a v or w form. Other collectives ignore this. */
typedef enum {
    EVCOLL_EVEN_COUNTS,
    EVCOLL_SKEWED_COUNTS, /* all blocks give half of their bytes to one */
    EVCOLL_SPARSE_COUNTS, /* all blocks but two are empty */
    EVCOLL_COUNT_PATTERNS
} evcoll_count_pattern_t;

/* What a rank does between starting a call and waiting for it. */
typedef enum {
    EVCOLL_OVERLAP_NONE,
    EVCOLL_OVERLAP_PAUSE,
    EVCOLL_OVERLAP_BUSY,
    EVCOLL_OVERLAPS
} evcoll_overlap_t;

/* Zero is the plain case for every field after `metric`. */
typedef struct {
    evcoll_collective_t collective;
    size_t bytes; /* in one block; 0 for a collective without data */
    evcoll_metric_t metric;
    evcoll_mode_t mode;
    evcoll_data_t data;
    evcoll_count_pattern_t counts;
    int root;           /* unless it rotates */
    evcoll_skew_t skew; /* delays each sample's first call */
    bool noise;         /* each rank stops for 0 to 10 ms, ten times a second */
    bool kernels;       /* loop: a compute-bound and a memory-bound kernel in turn between calls */
    evcoll_overlap_t overlap;
    int in_flight;   /* operations of `bytes` each that are started before any is waited for */
    int threads;     /* each with a communicator and buffers of its own */
    size_t transfer; /* bytes of the message that EVCOLL_TRANSFER times */
    bool energy;     /* CPU time and joules are measured too */
} evcoll_trial_t;

/* In place of a choice, it stands for the collectives of <evcoll/shared.h>. */
#define EVCOLL_SHARED_CHOICE "shared"
/* NULL is allowed. */
bool evcoll_means_shared(const char *choice);
/* Whether the collective has that choice, or that form. */
bool evcoll_can_time(const char *choice, evcoll_collective_t collective, evcoll_error_t *error);

const char *evcoll_metric_name(evcoll_metric_t metric);               /* "in-call" */
const char *evcoll_data_name(evcoll_data_t data);                     /* "float" */
const char *evcoll_overlap_name(evcoll_overlap_t overlap);            /* "pause" */
const char *evcoll_count_pattern_name(evcoll_count_pattern_t counts); /* "skewed" */

/* The bytes in an element: those of a float or an int if the size allows, and otherwise 1. */
size_t evcoll_trial_element(const evcoll_trial_t *trial);
/* Whether its blocks differ in length. Such a trial has no floor. */
bool evcoll_trial_is_uneven(const evcoll_trial_t *trial);
/* The bytes in the block at `place`, of a buffer with one block for each rank. */
size_t evcoll_trial_length(const evcoll_trial_t *trial, int place, int ranks);

/* The metric that suits the trial's other fields on so many nodes. */
evcoll_metric_t evcoll_usual_metric(const evcoll_trial_t *trial, int nodes);

/* How many operations one call of the trial stands for. All times but the transfer's are divided
 * by it. */
int evcoll_trial_operations(const evcoll_trial_t *trial);
/* At least 1. */
int evcoll_trial_threads(const evcoll_trial_t *trial);

/* The trial's call as the decision layer sees it, under the default settings; but its bytes are
 * the mean block's even where the ranks cannot know them. */
evcoll_shape_t evcoll_trial_shape(const evcoll_trial_t *trial, int ranks, int nodes,
                                  int ranks_per_node);
/* Refuses a root, or a late rank or node, that the job does not have. */
bool evcoll_check_trial(const evcoll_trial_t *trial, int ranks, int nodes, evcoll_error_t *error);

/* A timing is one contender's result in one trial: a JSON object with its estimates, in seconds,
 * and with such keys of docs/benchmarking.md as "algorithm" and "note". */
void evcoll_timing_put(json_t *timing, evcoll_metric_t metric, evcoll_estimate_t estimate);
/* All zero if the timing is NULL or lacks the metric. */
evcoll_estimate_t evcoll_timing_get(const json_t *timing, evcoll_metric_t metric);

#endif
