/* The one simulation that a process runs. SimGrid's actors take turns on one thread, and change
 * over only inside its calls, so they share all this without locks. */
#ifndef EVCOLL_SIMULATOR_SIMGRID_WORLD_H
#define EVCOLL_SIMULATOR_SIMGRID_WORLD_H

#include <simgrid/host.h>
#include <stdio.h>

#include "bench/simulator/simulator.h"
#include "bench/timing/blocks.h"

/* One call, with rank 0 as its root, on a communicator that has been set up. */
typedef struct {
    /* It takes the first `ranks_per_node` ranks of each of the machine's first `nodes` nodes. */
    evcoll_shape_t shape;
    evcoll_trial_t trial;
    evcoll_choice_t choice;
    bool shared_result;
    double *delays; /* [shape.ranks]: when each rank enters */
} evcoll_simulated_case_t;

/* What a simulation leaves for the process that forked it. */
typedef struct {
    double span;
    double in_call;
    double after_last;
    double latency[EVCOLL_LINKS]; /* of messages inside a node and between two, if there are two */
    double rate[EVCOLL_LINKS];
    evcoll_error_t failure; /* empty if all went well */
} evcoll_simulated_result_t;

typedef struct {
    evcoll_simulated_t machine;
    evcoll_simulated_case_t simulated;
    double floor;
    evcoll_simulated_result_t *result; /* in shared memory */
    sg_host_t *hosts;                  /* by rank */
    bool running;
    bool ring_alltoall; /* in place of SMPI's own choice */
} evcoll_world_t;

extern evcoll_world_t evcoll_world;

/* Runs the actors that exist by now, until they end the process. */
_Noreturn void evcoll_world_run(void);

/* A rank has left its call, so many seconds after the common start. When all have, this ends
 * the process: taking down thousands of actors would only cost time. */
void evcoll_world_leave(int rank, double seconds);
__attribute__((format(printf, 1, 2))) _Noreturn void evcoll_world_fail(const char *format, ...);

/* Cleared memory, or else the simulation fails. */
void *evcoll_world_allocate(size_t count, size_t size);
/* The same, but pages cost nothing until they are used. `protection` is as for mmap. */
void *evcoll_world_map(size_t bytes, int protection);

/* The length of a rank's buffer. Where the call has only one, that is the output. */
size_t evcoll_world_bytes(evcoll_side_name_t side, int rank);
/* The blocks that `rank` has in the call; none on a side that only the root has for all. */
evcoll_blocks_t evcoll_world_blocks(evcoll_side_name_t side, int rank);

/* Starts an actor, which finds `data` with sg_actor_self_get_data. */
void evcoll_world_spawn(void (*code)(int, char **), void *data);

/* SimGrid reads platforms and deployments only from files. Write the inside of a <platform> to the
 * stream that the first returns; the second closes it and has `load` read it. */
FILE *evcoll_world_begin_xml(void);
void evcoll_world_load_xml(FILE *xml, void (*load)(const char *path));

#endif
