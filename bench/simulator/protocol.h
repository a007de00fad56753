/* What passes between evcoll and the simulator's helper program: a line of JSON each way per run.
 */
#ifndef EVCOLL_SIMULATOR_PROTOCOL_H
#define EVCOLL_SIMULATOR_PROTOCOL_H

#include "bench/simulator/simulator.h"

typedef struct {
    evcoll_simulated_t machine;
    evcoll_simulated_case_t simulated;
    /* Nonzero for a probe: instead of a collective, rank 0 sends this many messages to rank 1. */
    int messages;
} evcoll_simulation_t;

/* Lines end with a newline. The caller frees them; NULL without memory. */
char *evcoll_encode_simulation(const evcoll_simulation_t *simulation);
char *evcoll_encode_simulated_time(const evcoll_simulated_time_t *time);
char *evcoll_encode_simulation_failure(const evcoll_error_t *error);

/* What `simulation` points to is never freed: a process simulates once. */
bool evcoll_decode_simulation(const char *line, evcoll_simulation_t *simulation,
                              evcoll_error_t *error);
/* False if the line is a failure. */
bool evcoll_decode_simulated_time(const char *line, evcoll_simulated_time_t *time,
                                  evcoll_error_t *error);

#endif
