/* The processor core of a simulated rank: its time, its sleep, and its node's doorbell.
 *
 * Handing control to SimGrid takes microseconds of real time, far more than a step of an algorithm.
 * So a core has a clock of its own, which may run ahead of SimGrid's by one quantum. What it sends
 * leaves at the time on that clock, but a flag that it sets can be seen up to a quantum early, and
 * a sleeper is woken up to a quantum late. */
#ifndef EVCOLL_SIMULATOR_SIMGRID_CORE_H
#define EVCOLL_SIMULATOR_SIMGRID_CORE_H

#include <simgrid/semaphore.h>

#include "bench/simulator/simgrid/world.h"
#include "core/engine/call.h"
#include "core/engine/transport.h"

typedef struct {
    evcoll_transport_t transport; /* first, so that its functions find the core */
    int rank;
    int node;
    double clock;
    double alarm; /* the earliest that something is known to happen; see evcoll_core_expect */
    sg_sem_t bed;
    bool asleep;
    bool listening; /* asleep, and waiting for shared memory */
    bool poked;     /* something has happened since it last began to look */
} evcoll_core_t;

/* One for each rank, by rank, with all of the transport but its messages. `ring_bytes` is what a
 * ring in shared memory holds, or 0 without any. */
evcoll_core_t *evcoll_cores_create(size_t ring_bytes);

/* Only a core's own actor calls these. */
double evcoll_core_now(evcoll_core_t *core);
void evcoll_core_spend(evcoll_core_t *core, double seconds);
/* Lets SimGrid catch up if the core is more than a quantum ahead. */
void evcoll_core_keep_pace(evcoll_core_t *core);
/* Its next sleep ends at `time` at the latest. */
void evcoll_core_expect(evcoll_core_t *core, double time);
/* The `combine` of a call whose operand is the core. */
evcoll_combine_fn evcoll_core_combine;

/* Makes a core look again. Other actors may run meanwhile. */
void evcoll_core_poke(evcoll_core_t *core);

#endif
