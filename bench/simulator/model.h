/* What the simulator assumes of every machine, and what follows without simulating. */
#ifndef EVCOLL_SIMULATOR_MODEL_H
#define EVCOLL_SIMULATOR_MODEL_H

#include "bench/simulator/simulator.h"

enum {
    /* Shorter messages leave at once and free their sender; longer ones wait for their receive.
     * This is the limit of Open MPI's TCP transport. */
    EVCOLL_SIMULATED_EAGER_LIMIT = 64 << 10,
    /* Bytes that SMPI adds to every message. */
    EVCOLL_SIMULATED_ENVELOPE = 16
};

/* Seconds, beside those for its bytes, that a core takes to copy, combine or publish anything. */
#define EVCOLL_SIMULATED_STEP 10e-9
/* Likewise to copy from another process, which is a system call. */
#define EVCOLL_SIMULATED_SYSTEM_CALL 1e-6

/* `rate` is that of the machine's links, which only SimGrid can read from a platform file. */
double evcoll_simulated_floor(const evcoll_simulated_t *machine, const evcoll_shape_t *shape,
                              double rate);

/* False, with the reason, if the case is past the simulator's limits. */
bool evcoll_simulation_fits(const evcoll_simulated_case_t *simulated, evcoll_error_t *refusal);

#endif
