/* The region holds its key, the queues and then the blocks.
 *
 * The first blocks, as many as a FIFO has slots, are lent in turn. That keeps a steady stream in
 * little memory, and by a block's next turn its readers have usually left. The rest are touched
 * only while readers are late.
 *
 * All blocks count against the rank's quota from the start, and a queue from its first use. */
#include "coll_han/shm/pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/engine/inline.h"
#include "core/engine/quota.h"

enum {
    SLOTS = 64,
    BLOCK_BYTES = 32768,
    MOST_BLOCKS = 256,
    SHORT_PAYLOAD = 4096
};

typedef struct {
    evcoll_fifos_t *borrower; /* NULL if the block is free */
    evcoll_channel_t channel;
} loan_t;

struct evcoll_pool {
    evcoll_geometry_t geometry;
    char *first_queue;
    char *first_block;
    size_t usual_blocks;
    _Atomic size_t turn; /* among those; relaxed, as outside the lock it is only a hint */

    const bool *threads;
    pthread_mutex_t lock; /* guards the rest */
    size_t queues_taken;
    size_t queues_touched;
    evcoll_fifos_t *given_back;
    size_t searched; /* where the last search for a block ended */
    bool committed;
    size_t reader_words;
    evcoll_readers_t *readers; /* a row per block */
    loan_t loans[];
};

/* Not a power of two, so that short payloads in different blocks share no cache set. */
static size_t block_pitch(const evcoll_geometry_t *geometry)
{
    return geometry->hollow ? 1 : evcoll_round_up(geometry->block_bytes + 1, EVCOLL_APART);
}

static size_t ballot_bytes(size_t slots)
{
    return slots * EVCOLL_BALLOTS * EVCOLL_CHANNELS * sizeof(uint64_t);
}

static size_t queue_pitch(const evcoll_geometry_t *geometry)
{
    const size_t fifo = geometry->slots * sizeof(evcoll_slot_t) + block_pitch(geometry);
    return evcoll_round_up(sizeof(evcoll_rank_header_t) + ballot_bytes(geometry->slots) +
                               EVCOLL_CHANNELS * fifo,
                           EVCOLL_APART);
}

size_t evcoll_region_bytes(const evcoll_geometry_t *geometry)
{
    return EVCOLL_APART + geometry->queues * queue_pitch(geometry) +
           geometry->blocks * block_pitch(geometry);
}

evcoll_geometry_t evcoll_geometry_within(size_t bytes)
{
    evcoll_geometry_t geometry = {.slots = SLOTS, .block_bytes = BLOCK_BYTES};
    const size_t room = bytes - evcoll_min(bytes, EVCOLL_APART);
    geometry.blocks = evcoll_min(room / 2 / block_pitch(&geometry), MOST_BLOCKS);
    geometry.queues = (room - geometry.blocks * block_pitch(&geometry)) / queue_pitch(&geometry);
    return geometry;
}

static size_t bytes_with(const evcoll_geometry_t *geometry, size_t queues)
{
    return evcoll_region_bytes(geometry) - (geometry->queues - queues) * queue_pitch(geometry);
}

evcoll_pool_t *evcoll_pool_create(void *region, const evcoll_geometry_t *geometry, int most_ranks,
                                  const bool *threads)
{
    const size_t words = evcoll_divide_up((size_t) most_ranks, EVCOLL_WORD_BITS);
    const size_t per_block = sizeof(loan_t) + (1 + words) * sizeof(evcoll_readers_t);
    evcoll_pool_t *pool = calloc(1, sizeof *pool + geometry->blocks * per_block);
    if (pool == NULL || !evcoll_quota_take(bytes_with(geometry, 0))) {
        free(pool);
        return NULL;
    }
    pool->geometry = *geometry;
    pool->first_queue = (char *) region + EVCOLL_APART;
    pool->first_block = pool->first_queue + geometry->queues * queue_pitch(geometry);
    pool->usual_blocks = evcoll_min(geometry->slots, geometry->blocks);
    static const bool never = false;
    pool->threads = threads != NULL ? threads : &never;
    pthread_mutex_init(&pool->lock, NULL);
    pool->reader_words = words;
    pool->readers = (evcoll_readers_t *) (pool->loans + geometry->blocks);
    return pool;
}

void evcoll_pool_destroy(evcoll_pool_t *pool)
{
    if (pool == NULL) {
        return;
    }
    evcoll_quota_give_back(bytes_with(&pool->geometry, pool->queues_touched));
    while (pool->given_back != NULL) {
        evcoll_fifos_t *fifos = pool->given_back;
        pool->given_back = fifos->next;
        free(fifos);
    }
    free(pool);
}

const evcoll_geometry_t *evcoll_pool_geometry(const evcoll_pool_t *pool)
{
    return &pool->geometry;
}

static void lock(evcoll_pool_t *pool)
{
    if (*pool->threads) {
        pthread_mutex_lock(&pool->lock);
    }
}

static void unlock(evcoll_pool_t *pool)
{
    if (*pool->threads) {
        pthread_mutex_unlock(&pool->lock);
    }
}

static bool is_abandoned(const evcoll_fifos_t *fifos)
{
    /* Acquire: all that its users did comes before the queue is cleared or its blocks are lent. */
    return atomic_load_explicit(&fifos->headers[fifos->me]->users, memory_order_acquire) == 0;
}

/* Only the slots that were used need clearing, which for a request that ran once is one. */
static evcoll_rank_header_t *reclaim(evcoll_pool_t *pool, evcoll_fifos_t *fifos)
{
    for (size_t block = 0; fifos->has_borrowed && block < pool->geometry.blocks; block++) {
        if (pool->loans[block].borrower == fifos) {
            pool->loans[block].borrower = NULL;
        }
    }
    /* Relaxed: the exchange in which the next context learns of the queue publishes it. */
    evcoll_rank_header_t *header = fifos->headers[fifos->me];
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        for (size_t at = 0; at < fifos->slots && at < fifos->channel[channel].unleased; at++) {
            atomic_store_explicit(&header->slots[channel * fifos->slots + at].stamp, 0,
                                  memory_order_relaxed);
        }
        atomic_store_explicit(&header->unread[channel].position, 0, memory_order_relaxed);
    }
    memset(&header->slots[EVCOLL_CHANNELS * fifos->slots], 0, ballot_bytes(fifos->slots));
    free(fifos);
    return header;
}

static evcoll_rank_header_t *find_queue(evcoll_pool_t *pool)
{
    for (evcoll_fifos_t **link = &pool->given_back; *link != NULL; link = &(*link)->next) {
        evcoll_fifos_t *fifos = *link;
        if (is_abandoned(fifos)) {
            *link = fifos->next;
            return reclaim(pool, fifos);
        }
    }
    if (pool->queues_touched == pool->geometry.queues ||
        !evcoll_quota_take(queue_pitch(&pool->geometry))) {
        return NULL;
    }
    return (evcoll_rank_header_t *) (pool->first_queue +
                                     pool->queues_touched++ * queue_pitch(&pool->geometry));
}

/* One allocation holds the view, its arrays and its spare block. */
static evcoll_fifos_t *make_view(evcoll_pool_t *pool, int size, int me)
{
    const evcoll_geometry_t *geometry = &pool->geometry;
    const size_t rows = (geometry->slots + 1) * (1 + pool->reader_words);
    const size_t cleared =
        evcoll_round_up(sizeof(evcoll_fifos_t) + (size_t) size * sizeof(evcoll_rank_header_t *) +
                            EVCOLL_CHANNELS * ((size_t) size + rows) * sizeof(uint64_t),
                        alignof(max_align_t));
    evcoll_fifos_t *fifos = malloc(cleared + (geometry->hollow ? 0 : geometry->block_bytes));
    if (fifos == NULL) {
        return NULL;
    }
    memset(fifos, 0, cleared);
    fifos->slots = geometry->slots;
    fifos->reader_words = pool->reader_words;
    fifos->size = size;
    fifos->me = me;
    fifos->spare = (char *) fifos + cleared;
    fifos->pool = pool;
    uint64_t *words = (uint64_t *) (fifos->headers + size);
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++, words += (size_t) size + rows) {
        fifos->channel[channel].seen = (_Atomic uint64_t *) words;
        fifos->channel[channel].readers = words + size;
    }
    return fifos;
}

evcoll_fifos_t *evcoll_pool_take_queue(evcoll_pool_t *pool, int size, int me, bool persistent)
{
    const evcoll_geometry_t *geometry = &pool->geometry;
    evcoll_fifos_t *fifos = make_view(pool, size, me);
    lock(pool);
    const size_t kept = persistent ? geometry->queues / 4 : 0;
    evcoll_rank_header_t *header =
        fifos != NULL && pool->queues_taken + kept < geometry->queues ? find_queue(pool) : NULL;
    pool->queues_taken += header != NULL;
    unlock(pool);
    if (header == NULL) {
        free(fifos);
        return NULL;
    }
    /* Relaxed, as in reclaim. */
    atomic_store_explicit(&header->users, size, memory_order_relaxed);
    fifos->headers[me] = header;
    char *blocks =
        (char *) &header->slots[EVCOLL_CHANNELS * fifos->slots] + ballot_bytes(fifos->slots);
    for (int channel = 0; channel < EVCOLL_CHANNELS; channel++) {
        fifos->channel[channel].block = blocks + channel * block_pitch(geometry);
    }
    return fifos;
}

void evcoll_pool_give_back(evcoll_fifos_t *fifos)
{
    evcoll_pool_t *pool = fifos->pool;
    lock(pool);
    fifos->next = pool->given_back;
    pool->given_back = fifos;
    pool->queues_taken--;
    unlock(pool);
}

static evcoll_readers_t *readers_of(const evcoll_pool_t *pool, size_t block)
{
    return pool->readers + block * (1 + pool->reader_words);
}

/* The other ranks may already have reused their queues of a context that all have freed, and their
 * progress in it then says nothing. */
EVCOLL_INLINE bool is_free(const evcoll_pool_t *pool, size_t block)
{
    const loan_t *loan = &pool->loans[block];
    const evcoll_fifos_t *fifos = loan->borrower;
    if (fifos == NULL) {
        return true;
    }
    evcoll_readers_t *readers = readers_of(pool, block);
    const evcoll_slot_t *slot = evcoll_slot(fifos, loan->channel, fifos->me, readers[0] - 1);
    /* Acquire: another thread of this rank may have been the writer. */
    return (atomic_load_explicit(&slot->stamp, memory_order_acquire) >= readers[0] &&
            evcoll_readers_left(fifos, loan->channel, readers)) ||
           is_abandoned(fifos);
}

/* A free block's number, or the count of blocks. Apart, as it is seldom needed. */
__attribute__((noinline)) static size_t search_blocks(evcoll_pool_t *pool)
{
    const size_t blocks = pool->geometry.blocks;
    for (size_t tried = 0; tried < blocks; tried++) {
        pool->searched = pool->searched > 0 ? pool->searched - 1 : blocks - 1;
        if (is_free(pool, pool->searched)) {
            return pool->searched;
        }
    }
    return blocks;
}

/* One system call, so that the first calls of each larger size need not fault page by page. Only a
 * saving: kernels before 5.14 refuse it. */
__attribute__((noinline)) static void commit_usual_blocks(evcoll_pool_t *pool)
{
    pool->committed = true;
#ifdef MADV_POPULATE_WRITE
    const int saved = errno;
    const size_t skew = (uintptr_t) pool->first_block % (size_t) getpagesize();
    (void) madvise(pool->first_block - skew,
                   skew + pool->usual_blocks * block_pitch(&pool->geometry), MADV_POPULATE_WRITE);
    errno = saved;
#endif
}

char *evcoll_pool_borrow(evcoll_fifos_t *fifos, evcoll_channel_t channel, uint64_t position,
                         evcoll_ranks_t readers, size_t bytes)
{
    evcoll_pool_t *pool = fifos->pool;
    char *address = NULL;
    lock(pool);
    if (bytes > SHORT_PAYLOAD && !pool->committed) {
        commit_usual_blocks(pool);
    }
    const size_t turn = atomic_load_explicit(&pool->turn, memory_order_relaxed);
    const size_t block =
        pool->geometry.blocks == 0 || is_free(pool, turn) ? turn : search_blocks(pool);
    if (block < pool->geometry.blocks) {
        atomic_store_explicit(&pool->turn, turn + 1 < pool->usual_blocks ? turn + 1 : 0,
                              memory_order_relaxed);
        evcoll_readers_t *row = readers_of(pool, block);
        for (size_t word = 1; word <= pool->reader_words; word++) {
            row[word] = 0;
        }
        evcoll_readers_expect(fifos, row, position, readers);
        pool->loans[block] = (loan_t){fifos, channel};
        fifos->has_borrowed = true;
        address = pool->first_block + block * block_pitch(&pool->geometry);
    }
    unlock(pool);
    return address;
}

const char *evcoll_pool_ready_next(evcoll_pool_t *pool)
{
    const size_t turn = atomic_load_explicit(&pool->turn, memory_order_relaxed);
    /* Among threads, the lock would cost more than this saves. */
    if (!*pool->threads && turn < pool->geometry.blocks && is_free(pool, turn)) {
        pool->loans[turn].borrower = NULL;
    }
    return pool->first_block + turn * block_pitch(&pool->geometry);
}
