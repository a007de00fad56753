/* What the cases for <evcoll/shared.h> have in common. They use public MPI alone. */
#ifndef EVCOLL_TESTS_MPI_SHARING_CASES_H
#define EVCOLL_TESTS_MPI_SHARING_CASES_H

#include <evcoll/shared.h>

#include <stdbool.h>

#define REQUIRE(condition) ((condition) ? (void) 0 : give_up(#condition, __FILE__, __LINE__))
#define COUNT(array) ((int) (sizeof(array) / sizeof *(array)))

enum {
    MOST_RANKS = 32,
    MEBIBYTE = 1 << 20,
    LONG = MEBIBYTE + 3 /* ints */
};

typedef struct {
    const char *name; /* NULL ends a list */
    void (*run)(void);
} case_t;

extern const case_t value_cases[];
extern const case_t memory_cases[];
extern const case_t fault_cases[];

extern int rank, ranks;
extern bool sharing; /* the results must be shared, or else private */

_Noreturn void give_up(const char *condition, const char *file, int line);
bool is_shared(const void *result);
int value(int seed, int sender, int index);
/* Every `stride`th int has a value. */
int *make(int seed, int sender, int count, int stride);
bool holds(const int *data, int seed, int sender, int count, int stride);
/* Returns the result, which has been checked. */
int *bcast(MPI_Comm comm, int seed, int count, int mode);
MPI_Datatype spaced(int stride);
/* Checks whether the result is shared, and releases it. */
void finish(const int **result, bool has_data);

#endif
