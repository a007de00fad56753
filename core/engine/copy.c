#include "core/engine/copy.h"

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

enum {
    LINE = 64,
    /* Between these sizes glibc uses `rep movsb`, which AMD's processors run slower than a loop. */
    LEAST_FOR_LOOP = 2048,
    MOST_FOR_LOOP = 1 << 20
};

typedef void lines_fn(char *to, const char *from, size_t bytes);

__attribute__((target("avx2"))) static void store_lines(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LINE) {
        const __m256i low = _mm256_loadu_si256((const __m256i *) (from + at));
        const __m256i high = _mm256_loadu_si256((const __m256i *) (from + at) + 1);
        _mm256_store_si256((__m256i *) (to + at), low);
        _mm256_store_si256((__m256i *) (to + at) + 1, high);
    }
}

static void stream_lines(char *to, const char *from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(__m128i)) {
        _mm_stream_si128((__m128i *) (to + at), _mm_loadu_si128((const __m128i *) (from + at)));
    }
    _mm_sfence(); /* a later release does not order such stores */
}

/* Leaves the ends that are not whole cache lines of `to` to memcpy. */
static void copy_by_lines(char *to, const char *from, size_t bytes, lines_fn *copy_lines)
{
    const size_t first = -(uintptr_t) to % LINE;
    const size_t end = bytes - (bytes - first) % LINE;
    memcpy(to, from, first);
    copy_lines(to + first, from + first, end - first);
    memcpy(to + end, from + end, bytes - end);
}
#endif

void evcoll_copy_cached(void *to, const void *from, size_t bytes)
{
#ifdef __x86_64__
    if (bytes >= LEAST_FOR_LOOP && bytes <= MOST_FOR_LOOP && __builtin_cpu_is("amd") &&
        __builtin_cpu_supports("avx2")) {
        copy_by_lines(to, from, bytes, store_lines);
        return;
    }
#endif
    memcpy(to, from, bytes);
}

void evcoll_copy_uncached(void *to, const void *from, size_t bytes)
{
#ifdef __x86_64__
    if (bytes >= LEAST_FOR_LOOP) {
        copy_by_lines(to, from, bytes, stream_lines);
        return;
    }
#endif
    memcpy(to, from, bytes);
}
