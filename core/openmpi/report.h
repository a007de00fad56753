/* Gathers the report. All ranks of MPI_COMM_WORLD call both functions, and wait for each other. */
#ifndef EVCOLL_OPENMPI_REPORT_H
#define EVCOLL_OPENMPI_REPORT_H

#include "core/openmpi/job.h"

/* In MPI_Init. */
void evcoll_report_begin(const evcoll_job_t *job);
/* In MPI_Finalize. Rank 0 writes the report. */
void evcoll_report_end(const evcoll_job_t *job);

#endif
