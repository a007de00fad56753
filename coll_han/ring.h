/* A node's shared memory: for each rank and channel, a ring of slots that this rank alone writes.
 *
 * All ranks count the same positions in a channel, whether or not they write at them. Position q
 * uses slot q modulo the ring's length, and is there to read once the slot's stamp says q + 1. Each
 * rank publishes the first position that it may still read; a writer looks at that only when it
 * comes round to a slot again, and only for that slot's readers. No line has two writers, except
 * the doorbell and the ballots. */
#ifndef EVCOLL_HAN_RING_H
#define EVCOLL_HAN_RING_H

#include <stdalign.h>

#include "core/engine/hierarchy.h"
#include "core/engine/operation.h"

enum {
    EVCOLL_CACHE_LINE = 64,
    EVCOLL_APART = 128, /* processors fetch lines in pairs */
    /* A payload that fits shares the stamp's line, so that it arrives in one transfer. */
    EVCOLL_INLINE_OFFSET = 16,
    EVCOLL_INLINE_BYTES = EVCOLL_CACHE_LINE - EVCOLL_INLINE_OFFSET
};

typedef struct {
    _Atomic uint64_t stamp;
    const char *address; /* for single copy */
} evcoll_slot_t;

/* The start of each rank's part of the region; its rings follow. */
typedef struct {
    struct {
        alignas(EVCOLL_APART) _Atomic uint64_t position;
    } unread[EVCOLL_CHANNELS];
    /* For single copy; written before set-up ends. */
    alignas(EVCOLL_APART) int process;
    const void *probe;
} evcoll_desk_t;

/* A set of ranks that may hold more than it was given: bit i stands for all ranks i modulo 64. */
typedef uint64_t evcoll_readers_t;
enum {
    EVCOLL_READER_BITS = 64
};
#define EVCOLL_ALL_READERS UINT64_MAX

typedef struct {
    uint64_t stamp;
    evcoll_readers_t readers;
} evcoll_tenant_t;

/* One rank's private view. Ranks are named by their index in the node. */
typedef struct {
    evcoll_geometry_t geometry;
    int size;
    int me;
    evcoll_doorbell_t *bell;
    _Atomic uint64_t *ballots;
    char *desks;
    size_t desk_pitch;
    size_t slot_pitch;
    struct {
        uint64_t unread;          /* as last published */
        uint64_t unwritten;       /* the first position that this rank may still write */
        uint64_t *seen;           /* each rank's `unread`, when last looked at */
        evcoll_tenant_t *tenants; /* what each of this rank's slots last held */
    } channel[EVCOLL_CHANNELS];
    void *spare; /* a slot's worth of private memory */
} evcoll_rings_t;

/* A rank's part is whole pages, so that it can lie on that rank's NUMA node. */
size_t evcoll_desk_bytes(const evcoll_geometry_t *geometry);
size_t evcoll_header_bytes(const evcoll_geometry_t *geometry, int ballots);
/* A desk, and a bound on one rank's share of the header. */
size_t evcoll_bytes_per_rank(const evcoll_geometry_t *geometry);

/* False without memory. */
bool evcoll_rings_init(evcoll_rings_t *rings, void *region, const evcoll_geometry_t *geometry,
                       int ballots, int size, int me);
void evcoll_rings_destroy(evcoll_rings_t *rings);

static inline evcoll_desk_t *evcoll_desk(const evcoll_rings_t *rings, int rank)
{
    return (evcoll_desk_t *) (rings->desks + (size_t) rank * rings->desk_pitch);
}

static inline size_t evcoll_slot_index(const evcoll_rings_t *rings, uint64_t position)
{
    return (size_t) position & (rings->geometry.slots - 1);
}

static inline evcoll_slot_t *evcoll_slot(const evcoll_rings_t *rings, evcoll_channel_t channel,
                                         int writer, uint64_t position)
{
    const size_t index = channel * rings->geometry.slots + evcoll_slot_index(rings, position);
    return (evcoll_slot_t *) ((char *) (evcoll_desk(rings, writer) + 1) +
                              index * rings->slot_pitch);
}

/* The word by which a cluster elects its head for the operation that starts at `position`. */
static inline _Atomic uint64_t *evcoll_ballot(const evcoll_rings_t *rings, evcoll_channel_t channel,
                                              int ballot, uint64_t position)
{
    const size_t row = (size_t) ballot * EVCOLL_CHANNELS + channel;
    return &rings->ballots[row * rings->geometry.slots + evcoll_slot_index(rings, position)];
}

/* Whether the readers are done with all positions below `end`. */
static inline bool evcoll_readers_passed(evcoll_rings_t *rings, evcoll_channel_t channel,
                                         evcoll_readers_t readers, uint64_t end)
{
    uint64_t *seen = rings->channel[channel].seen;
    for (int rank = 0; rank < rings->size; rank++) {
        if (seen[rank] >= end || (readers >> rank % EVCOLL_READER_BITS & 1) == 0) {
            continue;
        }
        /* Acquire: that rank's reads come before whatever this one overwrites next. */
        seen[rank] = atomic_load_explicit(&evcoll_desk(rings, rank)->unread[channel].position,
                                          memory_order_acquire);
        if (seen[rank] < end) {
            return false;
        }
    }
    return true;
}

/* This rank's slot for `position`, or NULL if it is not free yet. */
static inline evcoll_slot_t *evcoll_slot_try_open(evcoll_rings_t *rings, evcoll_channel_t channel,
                                                  uint64_t position)
{
    const evcoll_tenant_t *tenant =
        &rings->channel[channel].tenants[evcoll_slot_index(rings, position)];
    if (position >= rings->channel[channel].unwritten + rings->geometry.slots ||
        !evcoll_readers_passed(rings, channel, tenant->readers, tenant->stamp)) {
        return NULL;
    }
    return evcoll_slot(rings, channel, rings->me, position);
}

static inline void evcoll_slot_seal(evcoll_rings_t *rings, evcoll_channel_t channel,
                                    evcoll_slot_t *slot, uint64_t position,
                                    evcoll_readers_t readers)
{
    /* Release: publishes the payload. */
    atomic_store_explicit(&slot->stamp, position + 1, memory_order_release);
    rings->channel[channel].tenants[evcoll_slot_index(rings, position)] =
        (evcoll_tenant_t){position + 1, readers};
}

static inline bool evcoll_slot_ready(const evcoll_slot_t *slot, uint64_t position)
{
    /* Acquire: pairs with evcoll_slot_seal. */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == position + 1;
}

/* After any change that another rank may be waiting for. */
static inline void evcoll_ring_bell(const evcoll_rings_t *rings, evcoll_transport_t *transport)
{
    /* Relaxed: sleep is short and bounded, so a missed sleeper is only late. */
    if (atomic_load_explicit(&rings->bell->sleepers, memory_order_relaxed) != 0) {
        transport->wake(transport, rings->bell);
    }
}

#endif
