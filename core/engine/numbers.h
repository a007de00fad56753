/* Arithmetic on sizes. */
#ifndef EVCOLL_ENGINE_NUMBERS_H
#define EVCOLL_ENGINE_NUMBERS_H

#include <stddef.h>

static inline size_t evcoll_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t evcoll_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t evcoll_divide_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit;
}

static inline size_t evcoll_round_up(size_t size, size_t unit)
{
    return evcoll_divide_up(size, unit) * unit;
}

#endif
