/* Sits between evcoll and Open MPI's PML, to count, slow down or fail evcoll's own messages. */
#ifndef EVCOLL_TESTS_MPI_TAP_H
#define EVCOLL_TESTS_MPI_TAP_H

#include "tests/mpi/support/harness.h"

typedef struct {
    bool synchronous;     /* no send finishes before its receive is posted */
    size_t failing_after; /* if nonzero, the posts from this one on fail */
    size_t posts;         /* sends and receives */
    size_t failures;
    size_t cancelled_sends; /* counted only where posts are to fail */
    int lowest_tag;
    int highest_tag;
    size_t bytes_to[EVCOLL_MOST_TEST_RANKS]; /* by rank in the message's communicator */
} evcoll_tap_t;

/* After MPI_Init, and for one thread only. The caller may change the tap between calls. */
evcoll_tap_t *evcoll_tap_insert(void);
void evcoll_tap_remove(void);

/* Sets the PML's largest tag, and returns what it was. No rank may have a call under way. */
int evcoll_tap_limit_tags(int largest);
/* The counter from which Open MPI's nonblocking collectives draw their tags. */
volatile int32_t *evcoll_tap_tag_counter(MPI_Comm comm);
/* The last tag that it gives. Deeper ones belong to other collectives. */
int evcoll_tap_last_counted_tag(void);
/* Whether MPI_Wait and its relatives go straight to Open MPI's own functions. */
bool evcoll_tap_waits_are_stock(void);
/* Changes when any of them does. */
uintptr_t evcoll_tap_waits(void);

#endif
