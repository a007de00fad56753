/* Copies that leave their bytes where the next reader gets them soonest. */
#ifndef EVCOLL_ENGINE_COPY_H
#define EVCOLL_ENGINE_COPY_H

#include "core/engine/transport.h"

/* How a processor best copies some kilobytes through its caches. */
typedef enum {
    EVCOLL_BY_MEMCPY,
    EVCOLL_BY_VECTORS, /* only with AVX2 */
    EVCOLL_BY_STRING   /* x86's `rep movsb` */
} evcoll_copy_method_t;

/* What one writer has learnt about its readers. */
typedef struct {
    unsigned countdown; /* copies until the next trial */
    int evidence;       /* above zero: they are far */
    evcoll_copy_method_t method;
} evcoll_copier_t;

/* Starts from what the process has learnt so far. */
evcoll_copier_t evcoll_new_copier(void);

/* As memcpy. A later release orders the bytes as it does any others. */
void evcoll_copy_for(evcoll_copier_t *copier, void *to, const void *from, size_t bytes,
                     evcoll_reader_t reader);

/* Evenly spaced blocks. */
typedef struct {
    char *first;
    size_t count;
    ptrdiff_t stride;
    size_t bytes; /* in each */
} evcoll_run_of_blocks_t;

/* Between such blocks, of some kilobytes each, and consecutive bytes. */
void evcoll_gather_blocks(char *to, evcoll_run_of_blocks_t from);
void evcoll_scatter_blocks(evcoll_run_of_blocks_t to, const char *from, evcoll_reader_t reader);

#endif
