/* The one simulation that a process runs. SimGrid's actors take turns on one thread, and change
 * over only inside its calls, so they share all this without locks. */
#ifndef EVCOLL_SIMULATOR_SIMGRID_WORLD_H
#define EVCOLL_SIMULATOR_SIMGRID_WORLD_H

#include <simgrid/host.h>
#include <stdio.h>

#include "bench/simulator/protocol.h"

typedef struct {
    evcoll_simulation_t simulation;
    sg_host_t *hosts; /* by node */
    double floor;
} evcoll_world_t;

extern evcoll_world_t evcoll_world;

/* Starts SimGrid, and fills in the rest of the world from its `simulation`. Ends the process with
 * a refusal if that is too large. */
void evcoll_world_open(void);
/* Runs the actors that exist by now, until they end the process. */
_Noreturn void evcoll_world_run(void);

/* A rank has left its call, so many seconds after the common start. When all have, this answers
 * and ends the process: taking down thousands of actors would only cost time. */
void evcoll_world_leave(int rank, double seconds);
__attribute__((format(printf, 1, 2))) _Noreturn void evcoll_world_fail(const char *format, ...);

/* Cleared memory, or else the simulation fails. */
void *evcoll_world_allocate(size_t count, size_t size);
/* Addresses for the largest buffer of the call, with `protection` as for mmap. All ranks may use
 * the same ones, since no payload is looked at. */
char *evcoll_world_buffer(int protection);

/* Starts an actor, which finds `data` with sg_actor_self_get_data. */
void evcoll_world_spawn(void (*code)(int, char **), void *data);

/* SimGrid reads platforms and deployments only from files. Write the inside of a <platform> to the
 * stream that the first returns; the second closes it and has `load` read it. */
FILE *evcoll_world_begin_xml(void);
void evcoll_world_load_xml(FILE *xml, void (*load)(const char *path));

#endif
