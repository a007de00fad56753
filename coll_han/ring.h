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

#include "coll_han/cluster.h"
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

enum {
    EVCOLL_WORD_BITS = 64,
    EVCOLL_MOST_PREFETCH = 2048
};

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
    size_t reader_words;
    struct {
        uint64_t unread;    /* as last published */
        uint64_t unwritten; /* the first position that this rank may still write */
        uint64_t *seen;     /* each rank's `unread`, when last looked at */
        uint64_t sealed;    /* the last position that it wrote */
        /* For each of this rank's slots: its stamp, then a bit for each of its readers. */
        uint64_t *tenants;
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

/* The word by which a cluster elects its head for the operation that starts at `position`. After
 * the clusters' ballots, each rank has one for roll calls. */
static inline _Atomic uint64_t *evcoll_ballot(const evcoll_rings_t *rings, evcoll_channel_t channel,
                                              int ballot, uint64_t position)
{
    const size_t row = (size_t) ballot * EVCOLL_CHANNELS + channel;
    return &rings->ballots[row * rings->geometry.slots + evcoll_slot_index(rings, position)];
}

/* Whether the rank is done with all positions below `end`. */
static inline bool evcoll_rank_passed(evcoll_rings_t *rings, evcoll_channel_t channel, int rank,
                                      uint64_t end)
{
    uint64_t *seen = &rings->channel[channel].seen[rank];
    if (*seen < end) {
        /* Acquire: that rank's reads come before whatever this one overwrites next. */
        *seen = atomic_load_explicit(&evcoll_desk(rings, rank)->unread[channel].position,
                                     memory_order_acquire);
    }
    return *seen >= end;
}

bool evcoll_ranks_passed(evcoll_rings_t *rings, evcoll_channel_t channel, evcoll_ranks_t ranks,
                         uint64_t end);
/* Whether `readers` are done with what the ballots for `position` held before. */
bool evcoll_ballots_are_free(evcoll_rings_t *rings, evcoll_channel_t channel,
                             evcoll_ranks_t readers, uint64_t position);

static inline uint64_t *evcoll_tenant(const evcoll_rings_t *rings, evcoll_channel_t channel,
                                      uint64_t position)
{
    return rings->channel[channel].tenants +
           evcoll_slot_index(rings, position) * (1 + rings->reader_words);
}

/* This rank's slot for `position`, or NULL if it is not free yet. */
static inline evcoll_slot_t *evcoll_slot_try_open(evcoll_rings_t *rings, evcoll_channel_t channel,
                                                  uint64_t position)
{
    if (position >= rings->channel[channel].unwritten + rings->geometry.slots) {
        return NULL;
    }
    uint64_t *tenant = evcoll_tenant(rings, channel, position);
    for (size_t word = 0; word < rings->reader_words; word++) {
        for (uint64_t *bits = &tenant[1 + word]; *bits != 0; *bits &= *bits - 1) {
            const int reader = (int) word * EVCOLL_WORD_BITS + __builtin_ctzll(*bits);
            if (!evcoll_rank_passed(rings, channel, reader, tenant[0])) {
                return NULL;
            }
        }
    }
    return evcoll_slot(rings, channel, rings->me, position);
}

static inline void evcoll_slot_seal(evcoll_rings_t *rings, evcoll_channel_t channel,
                                    evcoll_slot_t *slot, uint64_t position, evcoll_ranks_t readers)
{
    /* Release: publishes the payload. */
    atomic_store_explicit(&slot->stamp, position + 1, memory_order_release);

    uint64_t *tenant = evcoll_tenant(rings, channel, position);
    tenant[0] = position + 1;
    for (int i = 0; i < readers.count; i++) {
        const int reader = readers.ranks[i];
        if (reader != rings->me && reader != EVCOLL_NEXT_LEVEL) {
            tenant[1 + (size_t) reader / EVCOLL_WORD_BITS] |= (uint64_t) 1
                                                              << (size_t) reader % EVCOLL_WORD_BITS;
        }
    }
}

/* Calls tend to repeat. This asks for the lines that this rank will write next if they do, so that
 * taking them from their last readers is not part of that call's time. */
static inline void evcoll_slot_claim_next(evcoll_rings_t *rings, evcoll_channel_t channel,
                                          uint64_t position, size_t bytes)
{
    const uint64_t next = 2 * position - rings->channel[channel].sealed;
    const char *slot = (const char *) evcoll_slot(rings, channel, rings->me, next);
    rings->channel[channel].sealed = position;
    for (size_t at = 0; at < bytes && bytes <= EVCOLL_MOST_PREFETCH; at += EVCOLL_CACHE_LINE) {
#ifdef __x86_64__
        /* Compilers emit this only for named processors; on the rest it does nothing. */
        __asm__("prefetchw %0" : : "m"(slot[at]));
#else
        __builtin_prefetch(slot + at, 1);
#endif
    }
}

static inline bool evcoll_slot_ready(const evcoll_slot_t *slot, uint64_t position)
{
    /* Acquire: pairs with evcoll_slot_seal. */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == position + 1;
}

/* The kinds of change that a rank may sleep for: a stamp or a ballot, and a reader's progress. */
static inline uint32_t evcoll_data_in(evcoll_channel_t channel)
{
    return 1U << channel;
}

static inline uint32_t evcoll_room_in(evcoll_channel_t channel)
{
    return 1U << (EVCOLL_CHANNELS + channel);
}

static inline void evcoll_listen(const evcoll_rings_t *rings, evcoll_idle_t *idle, uint32_t changes)
{
    idle->bell = rings->bell;
    idle->changes |= changes;
}

static inline void evcoll_ring_bell(const evcoll_rings_t *rings, evcoll_transport_t *transport,
                                    uint32_t change)
{
    /* Relaxed: sleep is short and bounded, so a missed sleeper is only late. */
    if ((atomic_load_explicit(&rings->bell->sleepers, memory_order_relaxed) & change) != 0) {
        transport->wake(transport, rings->bell);
    }
}

#endif
