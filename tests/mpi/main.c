/* Runs the named cases in order, under mpirun. The first failure ends the job. */
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/mpi/cases/cases.h"
#include "tests/mpi/gpu/gpu.h"
#include "tests/mpi/support/shim.h"

static const evcoll_case_t *const lists[] = {
    evcoll_shape_cases,     evcoll_datatype_cases, evcoll_reduction_cases,    evcoll_arrival_cases,
    evcoll_request_cases,   evcoll_random_cases,   evcoll_communicator_cases, evcoll_traffic_cases,
    evcoll_memory_cases,    evcoll_fault_cases,    evcoll_churn_cases,        evcoll_huge_cases,
    evcoll_key_cases,       evcoll_tag_cases,      evcoll_process_cases,      evcoll_count_cases,
    evcoll_streaming_cases, evcoll_device_cases,
};

static const char usage[] =
    "usage: run-cases [OPTION...] CASE...\n"
    "  --seed N         another draw; a failure names the one that replays it\n"
    "  --only TEXT      of the algorithms, only those with TEXT in COLLECTIVE/CHOICE\n"
    "  --long           more and larger calls\n"
    "  --threads        initialise for MPI_THREAD_MULTIPLE\n"
    "  --shares-calls   other components may serve calls, so only the results are checked\n"
    "  --bind LIST      the processors of a synthetic topology that this rank is on\n"
    "  --accelerator    Open MPI's accelerator framework gets a component\n"
    "cases:";

static _Noreturn void refuse(void)
{
    fputs(usage, stderr);
    for (size_t list = 0; list < LENGTH(lists); list++) {
        for (const evcoll_case_t *entry = lists[list]; entry->name != NULL; entry++) {
            fprintf(stderr, " %s", entry->name);
        }
    }
    fputs("\n", stderr);
    exit(2);
}

static const evcoll_case_t *find_case(const char *name)
{
    for (size_t list = 0; list < LENGTH(lists); list++) {
        for (const evcoll_case_t *entry = lists[list]; entry->name != NULL; entry++) {
            if (strcmp(entry->name, name) == 0) {
                return entry;
            }
        }
    }
    refuse();
}

/* Returns the thread level to ask for. */
static int read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"seed", required_argument, NULL, 's'},   {"only", required_argument, NULL, 'o'},
        {"long", no_argument, NULL, 'l'},         {"threads", no_argument, NULL, 't'},
        {"shares-calls", no_argument, NULL, 'c'}, {"bind", required_argument, NULL, 'b'},
        {"accelerator", no_argument, NULL, 'a'},  {NULL, 0, NULL, 0},
    };
    int level = MPI_THREAD_SINGLE;
    for (int option = 0; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's') {
            evcoll_test.seed = strtoull(optarg, NULL, 10);
        } else if (option == 'o') {
            evcoll_test.only = optarg;
        } else if (option == 'l') {
            evcoll_test.thorough = true;
        } else if (option == 't') {
            level = MPI_THREAD_MULTIPLE;
        } else if (option == 'c') {
            evcoll_test.shares_calls = true;
        } else if (option == 'a') {
            evcoll_shim_at_start(evcoll_gpu_join_framework);
        } else if (option == 'b') {
            evcoll_shim_bind(optarg);
        } else {
            refuse();
        }
    }
    if (optind == argc) {
        refuse();
    }
    return level;
}

int main(int argc, char **argv)
{
    int level = read_options(argc, argv);
    const int first = optind;
    evcoll_test.program = argv[0];
    /* Trials allocate all the time, and fresh pages would cost more than their calls. */
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 128 * MIB);
    MPI_Init_thread(NULL, NULL, level, &level);
    evcoll_shim_arm();
    evcoll_test_explore();
    evcoll_observer_open();
    for (int i = first; i < argc; i++) {
        const evcoll_case_t *entry = find_case(argv[i]);
        const double start = MPI_Wtime();
        evcoll_test.running = entry->name;
        evcoll_doing("starting");
        entry->run();
        evcoll_doing("waiting for the other ranks to end the case");
        evcoll_gather_round(MPI_COMM_WORLD);
        if (evcoll_test.rank == 0) {
            printf("ok %s (%.2f s)\n", entry->name, MPI_Wtime() - start);
            fflush(stdout);
        }
    }
    evcoll_observer_close();
    evcoll_doing("finalising");
    MPI_Finalize();
    return EXIT_SUCCESS;
}
