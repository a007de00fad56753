/* Waiting on a real machine: spin, then yield, then sleep. A transport's `idle` and `wake`. */
#ifndef EVCOLL_ENGINE_WAIT_H
#define EVCOLL_ENGINE_WAIT_H

#include "core/engine/transport.h"

typedef enum {
    EVCOLL_WAIT_AUTO,
    EVCOLL_WAIT_SPIN,
    EVCOLL_WAIT_YIELD,
    EVCOLL_WAIT_SLEEP
} evcoll_wait_policy_t;

typedef enum {
    EVCOLL_WOKEN,
    EVCOLL_TIMED_OUT,
    EVCOLL_NO_SOCKETS
} evcoll_nap_t;

typedef struct {
    evcoll_wait_policy_t policy;
    /* Moves the process's other traffic once, without yielding; true if it knows that some moved.
     */
    bool (*progress)(void);
    /* Sleeps until a socket is ready or the time is up. May be NULL. */
    evcoll_nap_t (*sleep_on_sockets)(uint64_t nanoseconds);
    bool saves_energy; /* only with EVCOLL_WAIT_AUTO */
    /* Called now and then, once a wait has outlasted its spinning. May be NULL. */
    void (*stalled)(uint64_t now);
    /* Whether the job is known to have more ranks than cores. May be NULL. */
    bool (*oversubscribed)(void);
} evcoll_waiter_t;

/* Waits a little, and never for more than a millisecond. Any thread may call it. */
void evcoll_wait(const evcoll_waiter_t *waiter, evcoll_idle_t *idle);
/* As far as recent waits have shown. */
bool evcoll_core_is_shared(void);
/* Yields if the core is shared. */
void evcoll_give_way(const evcoll_waiter_t *waiter);
void evcoll_wake(evcoll_doorbell_t *bell, uint32_t change);
/* Sends or receives one message outside any operation, and waits for it. False if it failed. */
bool evcoll_pass_message(evcoll_transport_t *transport, const evcoll_message_t *message,
                         bool sending);
/* Monotonic nanoseconds. */
uint64_t evcoll_now(void);

#endif
