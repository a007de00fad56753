/* The checker's only source of chance (SplitMix64), so that a seed replays on any machine. */
#ifndef EVCOLL_MODEL_RANDOM_H
#define EVCOLL_MODEL_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} model_random_t;

static inline uint64_t model_hash(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

static inline uint64_t model_next(model_random_t *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    return model_hash(random->state);
}

static inline int model_below(model_random_t *random, int limit)
{
    return (int) (((model_next(random) >> 32) * (uint64_t) limit) >> 32);
}

static inline int model_between(model_random_t *random, int least, int most)
{
    return least + model_below(random, most - least + 1);
}

static inline bool model_one_in(model_random_t *random, int cases)
{
    return model_below(random, cases) == 0;
}

/* Below 2^bits, with every order of magnitude equally likely. */
static inline uint64_t model_magnitude(model_random_t *random, int bits)
{
    const int kept = model_between(random, 0, bits);
    return model_next(random) & ((UINT64_C(1) << kept) - 1);
}

static inline void model_shuffle(model_random_t *random, int *items, int count)
{
    for (int i = count - 1; i > 0; i--) {
        const int other = model_below(random, i + 1);
        const int item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

#endif
