/* Times collectives on a simulated cluster. SimGrid runs in a helper program, so callers do not
 * link it; without that program these functions fail with a message. Results are deterministic:
 * one run of a case is enough. */
#ifndef EVCOLL_SIMULATOR_SIMULATOR_H
#define EVCOLL_SIMULATOR_SIMULATOR_H

#include "core/decision/names.h"

/* In seconds and bytes per second. Ranks fill the nodes in blocks. */
typedef struct {
    int nodes;
    int ranks_per_node;
    const char *platform;  /* a SimGrid platform file, or NULL for one switch with: */
    double rate;           /* of each node's link, each way */
    double latency;        /* from node to node */
    double overhead;       /* of a core, to send or receive one message */
    double shared_latency; /* from a store to another core's seeing it */
    double copy_rate;      /* of one core */
    double reduce_rate;    /* of one core, in bytes of the result */
} evcoll_simulated_t;

/* The default machine, of 100 Gbit/s and 1 microsecond, from "128x32". */
bool evcoll_parse_simulated(const char *text, evcoll_simulated_t *machine, evcoll_error_t *error);
/* "128x32, 100 Gbit/s, 1 us", or with the platform file's name. */
evcoll_label_t evcoll_simulated_label(const evcoll_simulated_t *machine);

/* One call, with rank 0 as its root, on a communicator that has been set up. */
typedef struct {
    /* It takes the first `ranks_per_node` ranks of each of the machine's first `nodes` nodes. */
    evcoll_shape_t shape;
    evcoll_choice_t choice; /* stock is SMPI's Open MPI selector */
    const double *delays;   /* [shape.ranks]: when each rank enters; NULL if all are punctual */
} evcoll_simulated_case_t;

typedef struct {
    double span;            /* from the common start to the last exit */
    double in_call;         /* the mean over ranks */
    double after_last;      /* from the last entry to the last exit */
    double floor;           /* the larger of the wire's time and one core's least copying */
    double cost;            /* real seconds that simulating it took */
    evcoll_error_t refusal; /* empty, or why the case was too large; then only `floor` is set */
} evcoll_simulated_time_t;

/* Gets each case's times as they come, in order. Returning false ends the run, successfully. */
typedef bool evcoll_simulated_fn(void *user, size_t index, const evcoll_simulated_time_t *time);

/* Starts the helper once for all the cases, so give it many, with equal shapes side by side. */
bool evcoll_simulate(const evcoll_simulated_t *machine, const evcoll_simulated_case_t *cases,
                     size_t count, evcoll_simulated_fn *take, void *user, evcoll_error_t *error);

/* About how many real seconds the case will take to simulate; for budgets. */
double evcoll_simulation_cost(const evcoll_simulated_case_t *simulated);

/* The caller sets `link` and `bytes`; the rest means what it does in evcoll_machine_t. */
typedef struct {
    evcoll_link_t link;
    size_t bytes;
    double latency;
    double gap;
    double send_overhead;
    double receive_overhead;
} evcoll_simulated_probe_t;

/* Times messages between two simulated ranks, whatever the machine's size. */
bool evcoll_simulate_probes(const evcoll_simulated_t *machine, evcoll_simulated_probe_t *probes,
                            size_t count, evcoll_error_t *error);

#endif
