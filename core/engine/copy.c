/* Two cores that share a last-level cache hand data over fastest through it. Between two that do
 * not, each line has to be taken from the last reader and fetched back, which can be several times
 * slower than storing past the caches and reading from memory.
 *
 * The topology does not say which holds: it depends on the processor, a virtual machine hides it,
 * and unbound ranks move. So now and then a copy is a trial, which times a piece each way. The
 * reader cannot tell how the bytes were stored, so nothing has to be agreed on. */
#include "core/engine/copy.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#include "core/engine/numbers.h"
#include "core/engine/wait.h"

enum {
    LINE = 64,
    PAGE_BYTES = 4096,
    SHORT_COPY = 2048,
    LONG_COPY = 1 << 20,
    TRIAL_BYTES = 4096,
    TRIAL_EVERY = 61,          /* prime, so that trials visit all of the shared blocks */
    BYTES_PER_NANOSECOND = 10, /* what reading from memory instead may cost the reader */
    MOST_EVIDENCE = 2          /* one trial that an interrupt has spoilt changes nothing */
};

/* Of whichever copier changed its mind last. Only a hint, so accesses are relaxed. */
static _Atomic int last_evidence;

/* Up to Zen 4, AMD's processors run `rep movsb` slower than a loop. From Zen 5 on, it takes whole
 * lines from a distant cache nearly three times as fast. glibc makes one choice for them all, which
 * depends on its version. */
static evcoll_copy_method_t best_method(void)
{
#ifdef __x86_64__
    static _Atomic unsigned signature; /* relaxed; kept since asking traps in a virtual machine */
    const unsigned zen_5 = 0x1a - 0xf; /* as an extended family */
    if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx2")) {
        unsigned words[4] = {atomic_load_explicit(&signature, memory_order_relaxed)};
        if (words[0] == 0 && __get_cpuid(1, &words[0], &words[1], &words[2], &words[3])) {
            atomic_store_explicit(&signature, words[0], memory_order_relaxed);
        }
        return (words[0] >> 20 & 0xff) >= zen_5 ? EVCOLL_BY_STRING : EVCOLL_BY_VECTORS;
    }
#endif
    return EVCOLL_BY_MEMCPY;
}

evcoll_copier_t evcoll_new_copier(void)
{
    /* No reader has had a new block's lines, so an early trial would say nothing. */
    return (evcoll_copier_t){
        TRIAL_EVERY, atomic_load_explicit(&last_evidence, memory_order_relaxed), best_method()};
}

/* The processor's own prefetching stops at a hole, and a new page costs a walk of the page tables.
 * So this asks for the page two blocks on. The address need not be valid. */
static char *block_at(const evcoll_run_of_blocks_t *blocks, size_t index)
{
    const uintptr_t block = (uintptr_t) blocks->first + index * (size_t) blocks->stride;
    __builtin_prefetch((void *) (block + 2 * (size_t) blocks->stride));
    return (char *) block;
}

/* For one page, memcpy is quicker than either way below, wherever the reader is. */
void evcoll_gather_blocks(char *to, evcoll_run_of_blocks_t from)
{
    const size_t ahead = evcoll_min(from.bytes, PAGE_BYTES);
    for (size_t i = 0; i < from.count; i++) {
        const char *block = block_at(&from, i);
        for (size_t at = 0; at < ahead; at += LINE) {
            __builtin_prefetch((void *) ((uintptr_t) block + (size_t) from.stride + at), 0, 2);
        }
        memcpy(to + i * from.bytes, block, from.bytes);
    }
}

#ifdef __x86_64__

typedef void lines_fn(char *to, const char *from, size_t bytes);

__attribute__((target("avx2"))) static void store_lines(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LINE) {
        const __m256i low = _mm256_loadu_si256((const __m256i *) (from + at));
        const __m256i high = _mm256_loadu_si256((const __m256i *) (from + at) + 1);
        _mm256_store_si256((__m256i *) (to + at), low);
        _mm256_store_si256((__m256i *) (to + at) + 1, high);
    }
    _mm256_zeroupper(); /* which GCC leaves out below -O2; the program's SSE code would pay */
}

static void stream_lines(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(__m128i)) {
        _mm_stream_si128((__m128i *) (to + at), _mm_loadu_si128((const __m128i *) (from + at)));
    }
}

/* Leaves the ends that are not whole cache lines of `to` to memcpy. */
static void copy_by_lines(char *to, const char *from, size_t bytes, lines_fn *copy_lines)
{
    const size_t first = evcoll_min(-(uintptr_t) to % LINE, bytes);
    const size_t end = bytes - (bytes - first) % LINE;
    memcpy(to, from, first);
    copy_lines(to + first, from + first, end - first);
    memcpy(to + end, from + end, bytes - end);
}

static void copy_through_cache(const evcoll_copier_t *copier, char *to, const char *from,
                               size_t bytes)
{
    if (bytes > LONG_COPY || copier->method == EVCOLL_BY_MEMCPY) {
        memcpy(to, from, bytes);
    } else if (copier->method == EVCOLL_BY_VECTORS) {
        copy_by_lines(to, from, bytes, store_lines);
    } else {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    }
}

static void copy_past_cache(char *to, const char *from, size_t bytes)
{
    copy_by_lines(to, from, bytes, stream_lines);
    _mm_sfence(); /* a release alone does not order such stores */
}

/* The time at which all earlier stores are done. */
static uint64_t settled(void)
{
    _mm_mfence();
    return evcoll_now();
}

/* Copies the first bytes, and returns how many. */
static size_t try_both(evcoll_copier_t *copier, char *to, const char *from, size_t bytes)
{
    const size_t piece = evcoll_min(bytes / 2, TRIAL_BYTES);
    const uint64_t start = settled();
    copy_through_cache(copier, to, from, piece);
    const uint64_t middle = settled();
    copy_past_cache(to + piece, from + piece, piece);
    const uint64_t end = settled();
    const bool far = middle - start > end - middle + piece / BYTES_PER_NANOSECOND;
    if (copier->evidence != (far ? MOST_EVIDENCE : 1 - MOST_EVIDENCE)) {
        copier->evidence += far ? 1 : -1;
        atomic_store_explicit(&last_evidence, copier->evidence, memory_order_relaxed);
    }
    return 2 * piece;
}

/* Not inlined, so that a short copy saves no registers. */
__attribute__((noinline)) static void copy_long(evcoll_copier_t *copier, void *to, const void *from,
                                                size_t bytes, evcoll_reader_t reader)
{
    /* A string copy does not read what it overwrites, so it has nothing to gain from the rest. */
    if (copier->method == EVCOLL_BY_STRING) {
        copy_through_cache(copier, to, from, bytes);
        return;
    }
    size_t done = 0;
    if (reader == EVCOLL_READ_BY_OTHERS && copier->countdown-- == 0) {
        copier->countdown = TRIAL_EVERY - 1;
        done = try_both(copier, to, from, bytes);
    }
    const bool past = reader == EVCOLL_READ_MUCH_LATER ||
                      (reader == EVCOLL_READ_BY_OTHERS && copier->evidence > 0);
    if (past) {
        copy_past_cache((char *) to + done, (const char *) from + done, bytes - done);
    } else {
        copy_through_cache(copier, (char *) to + done, (const char *) from + done, bytes - done);
    }
}

void evcoll_copy_for(evcoll_copier_t *copier, void *to, const void *from, size_t bytes,
                     evcoll_reader_t reader)
{
    if (bytes < SHORT_COPY) {
        memcpy(to, from, bytes);
    } else {
        copy_long(copier, to, from, bytes, reader);
    }
}

#else

void evcoll_copy_for(evcoll_copier_t *copier, void *to, const void *from, size_t bytes,
                     evcoll_reader_t reader)
{
    (void) copier;
    (void) reader;
    memcpy(to, from, bytes);
}

#endif

void evcoll_scatter_blocks(evcoll_run_of_blocks_t to, const char *from, evcoll_reader_t reader)
{
#ifdef __x86_64__
    if (reader == EVCOLL_READ_MUCH_LATER) {
        for (size_t i = 0; i < to.count; i++) {
            copy_by_lines(block_at(&to, i), from + i * to.bytes, to.bytes, stream_lines);
        }
        _mm_sfence();
        return;
    }
#else
    (void) reader;
#endif
    for (size_t i = 0; i < to.count; i++) {
        memcpy(block_at(&to, i), from + i * to.bytes, to.bytes);
    }
}
