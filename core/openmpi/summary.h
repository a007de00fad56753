/* The report as its readers see it: text for people, JSON for programs. */
#ifndef EVCOLL_OPENMPI_SUMMARY_H
#define EVCOLL_OPENMPI_SUMMARY_H

#include <stdio.h>

#include "core/engine/hierarchy.h"
#include "core/openmpi/rows.h"

typedef struct {
    const evcoll_rows_t *rows; /* of all ranks, with their lateness */
    uint32_t ranks;
    uint32_t nodes;
    const char *status;
    evcoll_hierarchy_facts_t world; /* of MPI_COMM_WORLD on rank 0's node */
} evcoll_summary_t;

void evcoll_summary_print(const evcoll_summary_t *summary, FILE *stream);
/* Whole or not at all. */
bool evcoll_summary_write(const evcoll_summary_t *summary, const char *path, evcoll_error_t *error);

#endif
