/* Has the timing program, or the simulator, time trials. Both take the same requests
 * (bench/launch/protocol.h), from `evcoll bench` and from the tuner. The first sets the program up:
 *
 *   {"threads", "plugins", "must_yield", "variables", "tuning", "keep_memory"}, or the simulated
 *   machine
 *       -> {"job": {"ranks", "nodes", "ranks_per_node", "node_ranks", "crowded", "roaming",
 *                   "yielding", "description", "host", "processor", "network"}}
 *   {"probe": the sizes, up to 1 MiB}
 *       -> {"probe": as in a measurements file}, after {"alive": true} now and then
 *   {"trial", "entrants", "rounds", "seconds", "first_round", "nodes", "ranks_per_node", "again",
 *    "spread", "index"}
 *       -> {"timings": one for each entrant, "calls" or "floor", "wrong", "index"}
 *
 * In the last, the entrants take turns at the trial for so many rounds, and until so many seconds
 * are spent. They run on the first nodes' first ranks, or on ranks that are "spread" over those
 * nodes, or else on the whole job. An entrant
 * has a "mode", and a "choice" for evcoll. Without a choice it is the MPI library's own collective,
 * under its MPI_T "variables" if it has any. With "calls", the length of a loop from an earlier
 * answer, it skips the warm-up. "again" says that the trial is the last request's. Wrong data is
 * an error, except while "tuning". */
#ifndef EVCOLL_BENCH_TIMING_MEASURE_H
#define EVCOLL_BENCH_TIMING_MEASURE_H

#include "bench/timing/results.h"

/* Describes the job, and times the first `count` trials. After a failure the results that are
 * `done` still stand. Leaves this process's environment as the ranks of later launches need it. */
bool evcoll_measure(evcoll_bench_t *bench, size_t count);

/* Runs another program once, and appends each value of its answers to the array that `figures` has
 * under the same key. */
bool evcoll_collect_figures(evcoll_bench_t *bench, const evcoll_launch_t *launch, json_t *figures);
/* The same with and without the plugins in turn, into figures[contender], for so many rounds and
 * until so many seconds are spent. */
bool evcoll_collect_in_turns(evcoll_bench_t *bench, evcoll_launch_t launch, size_t rounds,
                             double seconds, json_t *const figures[EVCOLL_FIRST_CHOICE]);
evcoll_estimate_t evcoll_figure(const json_t *figures, const char *key);

#endif
