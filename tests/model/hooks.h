/* Included ahead of every engine source in the checker's build, and in no other. It lets the
 * checker suspend a rank at each atomic access, and see and refuse each allocation. */
#ifndef EVCOLL_MODEL_HOOKS_H
#define EVCOLL_MODEL_HOOKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

void model_atomic(const volatile void *address, bool writes);
void *model_allocate(size_t alignment, size_t bytes, bool zeroed);
void *model_reallocate(void *block, size_t bytes);
void model_free(void *block);
extern size_t model_staging_bytes;
extern int model_calls_for_routine;

#ifdef MODEL_HOOK_ENGINE

#define EVCOLL_STAGING_BYTES model_staging_bytes
#define EVCOLL_CALLS_FOR_ROUTINE model_calls_for_routine

#define malloc(bytes) model_allocate(0, bytes, false)
#define calloc(count, bytes) model_allocate(0, (size_t) (count) * (bytes), true)
#define aligned_alloc(alignment, bytes) model_allocate(alignment, bytes, false)
#define realloc(block, bytes) model_reallocate(block, bytes)
#define free(block) model_free(block)

/* One thread runs all ranks, so plain accesses will do. They are sequentially consistent: memory
 * orders are ThreadSanitizer's business (threads.c). */
#define MODEL_WORD(object, writes)                                                                 \
    __extension__({                                                                                \
        __auto_type model_object = (object);                                                       \
        model_atomic(model_object, writes);                                                        \
        (__typeof__((void) 0, *model_object) *) model_object;                                      \
    })

#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or_explicit
#undef atomic_fetch_and_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit
#undef atomic_thread_fence

#define atomic_load_explicit(object, order) __atomic_load_n(MODEL_WORD(object, false), order)
#define atomic_store_explicit(object, value, order)                                                \
    __atomic_store_n(MODEL_WORD(object, true), value, order)
#define atomic_exchange_explicit(object, value, order)                                             \
    __atomic_exchange_n(MODEL_WORD(object, true), value, order)
#define atomic_fetch_add_explicit(object, value, order)                                            \
    __atomic_fetch_add(MODEL_WORD(object, true), value, order)
#define atomic_fetch_sub_explicit(object, value, order)                                            \
    __atomic_fetch_sub(MODEL_WORD(object, true), value, order)
#define atomic_fetch_or_explicit(object, value, order)                                             \
    __atomic_fetch_or(MODEL_WORD(object, true), value, order)
#define atomic_fetch_and_explicit(object, value, order)                                            \
    __atomic_fetch_and(MODEL_WORD(object, true), value, order)
#define atomic_compare_exchange_strong_explicit(object, expected, value, success, failure)         \
    __atomic_compare_exchange_n(MODEL_WORD(object, true), expected, value, false, success, failure)
#define atomic_compare_exchange_weak_explicit atomic_compare_exchange_strong_explicit
#define atomic_thread_fence(order) atomic_signal_fence(order)

#endif
#endif
