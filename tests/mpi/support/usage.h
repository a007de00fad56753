/* What this process holds. */
#ifndef EVCOLL_TESTS_MPI_USAGE_H
#define EVCOLL_TESTS_MPI_USAGE_H

#include <stddef.h>

typedef struct {
    size_t heap;     /* bytes in use */
    size_t mappings; /* shared ones; the allocator has private ones come and go */
    size_t descriptors;
} evcoll_usage_t;

evcoll_usage_t evcoll_usage(void);

#endif
