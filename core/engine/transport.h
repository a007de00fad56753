/* What the engine needs from the world: Open MPI's PML, the schedule checker or the simulator.
 *
 * The engine never reads or writes payload itself. It computes addresses and hands them to these
 * functions and to the call's `combine`, so a transport with no payload may use made-up buffers.
 * One thread at a time calls a transport. Only `idle` may block. */
#ifndef EVCOLL_ENGINE_TRANSPORT_H
#define EVCOLL_ENGINE_TRANSPORT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    EVCOLL_ANY_PEER = -1
};

/* Messages between two ranks with one tag match in the order in which they were posted. */
typedef struct {
    void *address;
    size_t bytes;     /* equal at both ends, unless the program is wrong */
    int peer;         /* a rank of the communicator; a receive may name EVCOLL_ANY_PEER */
    int tag;          /* from zero; the transport maps it into a range of its own */
    bool synchronous; /* a send that must not finish before its receive is posted */
    bool control;     /* the engine reads these bytes: even a simulator must deliver them */
} evcoll_message_t;

/* Where the ranks of a node sleep, in their shared memory. */
typedef struct {
    /* One bit for each kind of change that some rank sleeps for. Whoever makes such a change calls
     * `wake`, which wakes the ranks that sleep for it. */
    _Atomic uint32_t sleepers;
    _Atomic uint32_t rings; /* the futex word */
} evcoll_doorbell_t;

/* One stretch of waiting. The engine zeroes `polls` whenever anything has moved. */
typedef struct {
    unsigned polls;          /* calls of `idle` in this stretch; `idle` counts them */
    uint64_t deadline;       /* by `now`; nonzero if something will happen then without an event */
    bool on_network;         /* a message is in flight */
    evcoll_doorbell_t *bell; /* non-NULL if a shared-memory stage is waiting */
    bool lengthy; /* the call has a long message, so a rank that keeps the core may be working on it
                   */
    bool paced;   /* and it flows at the network's pace */
    uint32_t changes; /* the kinds that it is waiting for */
    /* For `idle`'s own use. */
    uint64_t since;
    uint64_t yielded;
    uint64_t quickest;
    uint64_t serving_until;
    uint32_t rings;
    bool armed;
} evcoll_idle_t;

/* Who reads a copy next, which says in which cache it is best left. */
typedef enum {
    EVCOLL_READ_HERE,
    EVCOLL_READ_BY_OTHERS, /* of the node */
    EVCOLL_READ_MUCH_LATER /* when it would have left the caches anyway */
} evcoll_reader_t;

typedef struct evcoll_transport evcoll_transport_t;

struct evcoll_transport {
    /* Return EVCOLL_OK if already finished, EVCOLL_PENDING with a non-NULL `*handle`, or an error.
     */
    int (*send)(evcoll_transport_t *self, const evcoll_message_t *message, void **handle);
    int (*receive)(evcoll_transport_t *self, const evcoll_message_t *message, void **handle);
    /* EVCOLL_PENDING, or else the outcome, which ends the handle's life. Moves no traffic. `sent`
     * is NULL for a send. For a receive it holds the room; a message of another length is no
     * failure, but changes it to that length, or to any greater one if the message was cut. */
    int (*test)(evcoll_transport_t *self, void *handle, size_t *sent);
    /* After a failure: ends the handle's life. A receive is cancelled, and a send carries on. */
    void (*abandon)(evcoll_transport_t *self, void *handle, bool sends);

    void (*copy)(evcoll_transport_t *self, void *to, const void *from, size_t bytes,
                 evcoll_reader_t reader);
    /* Copies from the address space of `process` on this node; false if refused. */
    bool (*copy_from)(evcoll_transport_t *self, int process, void *to, const void *from,
                      size_t bytes);

    /* Monotonic nanoseconds. */
    uint64_t (*now)(evcoll_transport_t *self);
    /* Called when a blocking call can do nothing: moves traffic, and may give up the core. */
    void (*idle)(evcoll_transport_t *self, evcoll_idle_t *idle);
    /* Called between segments of a long message, in case others need the core. May be NULL. */
    void (*give_way)(evcoll_transport_t *self);
    void (*wake)(evcoll_transport_t *self, evcoll_doorbell_t *bell, uint32_t change);
};

#endif
