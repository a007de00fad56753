/* Matches the engine's messages as MPI would, and has SimGrid carry them.
 *
 * The protocol is the one that SMPI gives stock. A short message leaves at once and frees its
 * sender; a long one leaves when its receive has been posted, and frees its sender on arrival.
 *
 * SimGrid shares a link fairly among all its flows, so a window of segments sent at once would all
 * arrive together, whereas a real connection delivers them in turn. Hence the messages from one
 * rank to another queue for a courier, an actor that runs one flow at a time. The route's latency
 * is added after the flow, so that it does not hold up the next.
 *
 * Inside a node a message is a flag, after which the receiver's core copies it from the sender. */
#include "bench/simulator/simgrid/messages.h"

#include <math.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "bench/simulator/simgrid/memory.h"

enum {
    MOST_INLINE = 48 /* bytes that share a cache line with an envelope */
};

typedef struct message message_t;

/* What a handle points to. Times are infinite until they are known. */
typedef struct {
    message_t *message;
    double posted;
    double finished;
    bool held; /* by the engine */
} end_t;

/* Made by whichever end is posted first. */
struct message {
    end_t send;
    end_t receive;
    int source; /* EVCOLL_ANY_PEER while such a receive waits */
    int target;
    int tag;
    size_t bytes;
    double latency;
    double arrival;
    const void *origin;
    void *words;   /* a copy of a control message's bytes */
    void *landing; /* where they go */
    TAILQ_ENTRY(message) unmatched;
    STAILQ_ENTRY(message) queued;
};

typedef struct courier {
    int source;
    int target;
    STAILQ_HEAD(, message) queue;
    sg_sem_t call;
    LIST_ENTRY(courier) link;
} courier_t;

TAILQ_HEAD(message_list, message);
LIST_HEAD(courier_list, courier);

typedef struct {
    struct message_list expected;   /* receives without a send, oldest first */
    struct message_list unexpected; /* the reverse */
    struct courier_list couriers;   /* those that are carrying this rank's messages */
} port_t;

static evcoll_core_t *cores;
static port_t *ports;
static struct courier_list resting;

static bool is_eager(const message_t *message)
{
    return message->bytes < EVCOLL_SIMULATED_EAGER_LIMIT;
}

static bool is_local(const message_t *message)
{
    const int per_node = evcoll_world.simulated.shape.ranks_per_node;
    return evcoll_world.machine.platform == NULL &&
           message->source / per_node == message->target / per_node;
}

/* Finishes both ends, if the message has arrived and its receive has been posted. */
static void settle(message_t *message)
{
    const double finished = fmax(message->arrival, message->receive.posted);
    if (isinf(finished)) {
        return;
    }
    message->receive.finished = finished;
    if (is_local(message)) {
        evcoll_core_poke(&cores[message->target]); /* which will free the sender */
        return;
    }
    /* A short send is held only if it is synchronous, and then waits for an acknowledgement. */
    message->send.finished = finished + (is_eager(message) ? message->latency : 0);
    /* Once a core has been poked, the message may be gone. */
    evcoll_core_t *sender = message->send.held ? &cores[message->source] : NULL;
    evcoll_core_poke(&cores[message->target]);
    if (sender != NULL) {
        evcoll_core_poke(sender);
    }
}

static void empty_queue(courier_t *courier)
{
    sg_host_t from = evcoll_world.hosts[courier->source];
    sg_host_t to = evcoll_world.hosts[courier->target];
    const double latency = sg_host_get_route_latency(from, to);
    while (!STAILQ_EMPTY(&courier->queue)) {
        message_t *message = STAILQ_FIRST(&courier->queue);
        STAILQ_REMOVE_HEAD(&courier->queue, queued);
        sg_actor_sleep_until(
            fmax(message->send.posted, is_eager(message) ? 0 : message->receive.posted));
        sg_host_sendto(from, to, (double) (message->bytes + EVCOLL_SIMULATED_ENVELOPE));
        message->latency = latency;
        message->arrival = simgrid_get_clock() + latency;
        settle(message);
    }
}

static void carry(int count, char **words)
{
    (void) count, (void) words;
    courier_t *courier = sg_actor_self_get_data();
    for (;;) {
        empty_queue(courier);
        LIST_REMOVE(courier, link);
        LIST_INSERT_HEAD(&resting, courier, link);
        sg_sem_acquire(courier->call);
    }
}

static void dispatch(message_t *message)
{
    if (is_local(message)) {
        message->latency = evcoll_memory_latency(message->source, message->target);
        message->arrival = message->send.posted + message->latency;
        settle(message);
        return;
    }
    port_t *port = &ports[message->source];
    courier_t *courier = LIST_FIRST(&port->couriers);
    while (courier != NULL && courier->target != message->target) {
        courier = LIST_NEXT(courier, link);
    }
    if (courier != NULL) {
        STAILQ_INSERT_TAIL(&courier->queue, message, queued);
        return;
    }
    const bool hiring = LIST_EMPTY(&resting);
    if (hiring) {
        courier = evcoll_world_allocate(1, sizeof *courier);
    } else {
        courier = LIST_FIRST(&resting);
        LIST_REMOVE(courier, link);
    }
    courier->source = message->source;
    courier->target = message->target;
    STAILQ_INIT(&courier->queue);
    STAILQ_INSERT_TAIL(&courier->queue, message, queued);
    LIST_INSERT_HEAD(&port->couriers, courier, link);
    /* Only now that the lists are whole may other actors run. */
    if (hiring) {
        courier->call = sg_sem_init(0);
        evcoll_world_spawn(carry, courier);
    } else {
        sg_sem_release(courier->call);
    }
}

/* Takes the oldest match from `others`, or else leaves a new message in `own`. */
static message_t *match(struct message_list *others, struct message_list *own, int source,
                        int target, const evcoll_message_t *posted)
{
    for (message_t *other = TAILQ_FIRST(others); other != NULL;
         other = TAILQ_NEXT(other, unmatched)) {
        if (other->tag == posted->tag && (other->source == source || source == EVCOLL_ANY_PEER ||
                                          other->source == EVCOLL_ANY_PEER)) {
            if (other->bytes != posted->bytes) {
                evcoll_world_fail("a message to rank %d has %zu bytes at one end, %zu at the other",
                                  target, other->bytes, posted->bytes);
            }
            TAILQ_REMOVE(others, other, unmatched);
            return other;
        }
    }
    message_t *message = evcoll_world_allocate(1, sizeof *message);
    const end_t unposted = {.message = message, .posted = INFINITY, .finished = INFINITY};
    *message = (message_t){.send = unposted,
                           .receive = unposted,
                           .source = source,
                           .target = target,
                           .tag = posted->tag,
                           .bytes = posted->bytes,
                           .arrival = INFINITY};
    TAILQ_INSERT_TAIL(own, message, unmatched);
    return message;
}

static int post_send(evcoll_transport_t *self, const evcoll_message_t *posted, void **handle)
{
    evcoll_core_t *core = (evcoll_core_t *) self;
    port_t *port = &ports[posted->peer];
    message_t *message =
        match(&port->expected, &port->unexpected, core->rank, posted->peer, posted);
    evcoll_core_spend(core, evcoll_world.machine.overhead);
    const bool held = posted->synchronous || !is_eager(message);
    message->source = core->rank;
    message->send.posted = core->clock;
    message->send.held = held;
    message->origin = posted->address;
    if (posted->control) {
        message->words = evcoll_world_allocate(1, posted->bytes + 1);
        memcpy(message->words, posted->address, posted->bytes);
    }
    *handle = &message->send;
    if (is_eager(message) || message->receive.held) {
        dispatch(message);
    }
    return held ? EVCOLL_PENDING : EVCOLL_OK;
}

static int post_receive(evcoll_transport_t *self, const evcoll_message_t *posted, void **handle)
{
    evcoll_core_t *core = (evcoll_core_t *) self;
    port_t *port = &ports[core->rank];
    message_t *message =
        match(&port->unexpected, &port->expected, posted->peer, core->rank, posted);
    evcoll_core_spend(core, 0);
    message->receive.posted = core->clock;
    message->receive.held = true;
    message->landing = posted->address;
    *handle = &message->receive;
    if (is_eager(message)) {
        settle(message);
    } else if (message->send.held) {
        dispatch(message);
    }
    return EVCOLL_PENDING;
}

static int test(evcoll_transport_t *self, void *handle,
                size_t *sent) /* NOLINT(readability-non-const-parameter) */
{
    (void) sent;
    evcoll_core_t *core = (evcoll_core_t *) self;
    end_t *end = handle;
    message_t *message = end->message;
    if (isinf(end->finished)) {
        evcoll_core_keep_pace(core);
    }
    if (end->finished > evcoll_core_now(core)) {
        evcoll_core_expect(core, end->finished);
        return EVCOLL_PENDING;
    }
    evcoll_core_t *freed = NULL;
    if (end == &message->receive && is_local(message)) {
        if (message->bytes > MOST_INLINE) {
            evcoll_memory_copy(core, message->landing, message->origin, message->bytes,
                               message->source);
        }
        message->send.finished = core->clock + message->latency;
        freed = message->send.held ? &cores[message->source] : NULL;
    }
    if (end == &message->receive) {
        evcoll_core_spend(core, evcoll_world.machine.overhead);
        if (message->words != NULL) {
            memcpy(message->landing, message->words, message->bytes);
        }
    }
    end->held = false;
    if (!message->send.held && !message->receive.held) {
        free(message->words);
        free(message);
    }
    if (freed != NULL) {
        evcoll_core_poke(freed);
    }
    return EVCOLL_OK;
}

static void abandon(evcoll_transport_t *self, void *handle, bool sends)
{
    /* The rank is about to end the simulation with its failure. */
    (void) self, (void) handle, (void) sends;
}

void evcoll_messages_connect(evcoll_core_t *all)
{
    const int ranks = evcoll_world.simulated.shape.ranks;
    cores = all;
    ports = evcoll_world_allocate((size_t) ranks, sizeof *ports);
    for (int rank = 0; rank < ranks; rank++) {
        TAILQ_INIT(&ports[rank].expected);
        TAILQ_INIT(&ports[rank].unexpected);
        cores[rank].transport.send = post_send;
        cores[rank].transport.receive = post_receive;
        cores[rank].transport.test = test;
        cores[rank].transport.abandon = abandon;
    }
}
