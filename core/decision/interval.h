/* Ranges of whole numbers. */
#ifndef EVCOLL_DECISION_INTERVAL_H
#define EVCOLL_DECISION_INTERVAL_H

#include <stddef.h>
#include <stdint.h>

/* Both ends are inside. {0, SIZE_MAX} matches everything; it is empty if least > most. */
typedef struct {
    size_t least;
    size_t most;
} evcoll_interval_t;

static inline evcoll_interval_t evcoll_overlap(evcoll_interval_t a, evcoll_interval_t b)
{
    return (evcoll_interval_t){a.least > b.least ? a.least : b.least,
                               a.most < b.most ? a.most : b.most};
}

/* Bounds on the numbers that, times one of `factors`, give one of `products`; exact for a single
 * factor. Factors are positive. Products without an upper end include those that overflow. */
static inline evcoll_interval_t evcoll_quotients(evcoll_interval_t products,
                                                 evcoll_interval_t factors)
{
    return (evcoll_interval_t){
        products.least == 0 ? 0 : (products.least - 1) / factors.most + 1,
        products.most == SIZE_MAX ? SIZE_MAX : products.most / factors.least,
    };
}

#endif
