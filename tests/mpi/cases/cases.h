/* The cases, by file. Every rank of the job runs a case, whatever their number and placement. */
#ifndef EVCOLL_TESTS_MPI_CASES_H
#define EVCOLL_TESTS_MPI_CASES_H

#include "tests/mpi/support/steering.h"

typedef struct {
    const char *name;
    void (*run)(void);
} evcoll_case_t;

/* Each list ends with a null name. */
extern const evcoll_case_t evcoll_arrival_cases[];
extern const evcoll_case_t evcoll_churn_cases[];
extern const evcoll_case_t evcoll_communicator_cases[];
extern const evcoll_case_t evcoll_count_cases[];
extern const evcoll_case_t evcoll_datatype_cases[];
extern const evcoll_case_t evcoll_fault_cases[];
extern const evcoll_case_t evcoll_huge_cases[];
extern const evcoll_case_t evcoll_key_cases[];
extern const evcoll_case_t evcoll_memory_cases[];
extern const evcoll_case_t evcoll_process_cases[];
extern const evcoll_case_t evcoll_random_cases[];
extern const evcoll_case_t evcoll_reduction_cases[];
extern const evcoll_case_t evcoll_request_cases[];
extern const evcoll_case_t evcoll_shape_cases[];
extern const evcoll_case_t evcoll_streaming_cases[];
extern const evcoll_case_t evcoll_device_cases[];
extern const evcoll_case_t evcoll_tag_cases[];
extern const evcoll_case_t evcoll_traffic_cases[];

#endif
