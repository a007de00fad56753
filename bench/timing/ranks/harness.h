/* The ranks that time something together: their common clock, and ways to wait for each other that
 * use none of evcoll's collectives and leave the cores to ranks that are still being timed.
 *
 * Like all of this folder, this uses public MPI only, and ends the job on failure. Functions that
 * take a harness are collective over its ranks unless they say otherwise. */
#ifndef EVCOLL_BENCH_TIMING_RANKS_HARNESS_H
#define EVCOLL_BENCH_TIMING_RANKS_HARNESS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "bench/launch/protocol.h"
#include "core/decision/words.h"

typedef struct {
    MPI_Comm control; /* a stock communicator, for all traffic that is not timed */
    int rank;
    int ranks;
    int node; /* by host name, numbered in the order of their lowest ranks */
    int nodes;
    int *node_ranks;    /* [nodes] */
    int place;          /* among its node's ranks */
    int ranks_per_node; /* on the fullest node */
    bool crowded;       /* somewhere, threads share a core */
    bool roaming;       /* somewhere, ranks share a machine and may move between its cores */
    int *clock_of;      /* [ranks]: the lowest rank that reads the same clock */
    double offset;      /* the local clock plus this is rank 0's */
    double clock_error; /* bound on the difference between any two ranks' common times */
    double notice;      /* how far ahead a start must lie for every rank to learn of it in time */
    bool missed;        /* this rank learnt of the last start too late */
} evcoll_harness_t;

/* Each rank will call from so many threads. */
void evcoll_harness_init(evcoll_harness_t *harness, MPI_Comm comm, int threads);
void evcoll_harness_destroy(evcoll_harness_t *harness);

/* A duplicate of `comm` that evcoll's plugins stay out of. */
MPI_Comm evcoll_stock_communicator(MPI_Comm comm);
/* `ranks_per_node` ranks of each of the first `nodes` nodes: its first ones, or with `spread` its
 * first and others at even steps. MPI_COMM_NULL on the rest. */
MPI_Comm evcoll_harness_split(const evcoll_harness_t *harness, int nodes, int ranks_per_node,
                              bool spread);

/* Clocks of different machines drift, so repeat this every few seconds. Free on one machine. */
void evcoll_harness_synchronise(evcoll_harness_t *harness);

/* A barrier that sleeps where cores are shared. */
void evcoll_harness_barrier(const evcoll_harness_t *harness);
/* Not collective: completes a request in the same manner. */
void evcoll_harness_wait(const evcoll_harness_t *harness, MPI_Request *request);
/* An allreduce in place, for when no rank is being timed. */
void evcoll_harness_combine(const evcoll_harness_t *harness, double *values, int count, MPI_Op op);
/* The largest of the ranks' values, so that all take the same decision. */
double evcoll_harness_most(const evcoll_harness_t *harness, double value);
/* A moment shortly ahead, the same for all ranks, on the local clock. */
double evcoll_harness_start(evcoll_harness_t *harness);

/* Rank 0 gives the answer. All ranks give it up. */
void evcoll_harness_answer(const evcoll_harness_t *harness, json_t *answer);
/* Collective over the whole job: unless `fine` holds on all ranks, rank 0 answers with its error,
 * and all exit. A failing status would bury the message under the launcher's, so it is zero. */
void evcoll_harness_require(const evcoll_harness_t *harness, bool fine,
                            const evcoll_error_t *error);

/* Not collective. Says why on stderr and ends the job. */
_Noreturn void evcoll_abort_job(const char *reason);
/* Not collective. Zeroed, page-aligned and touched; for free(). */
void *evcoll_job_allocate(size_t count, size_t size);

#endif
