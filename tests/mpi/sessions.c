/* A program that never calls MPI_Init, and so has no MPI_COMM_WORLD. Prints what served it.
 * With an argument: one that calls MPI_Init without threads, and then starts a session with them.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/timing/ranks/variables.h"

#if OMPI_MAJOR_VERSION >= 5

enum {
    COUNT = 50000,
    CALLS = 100, /* enough for shared memory to be set up */
    THREADS = 4,
    THREAD_COUNT = 64, /* too many for a slot, so that they borrow a block */
    THREAD_CALLS = 20000
};

typedef struct {
    MPI_Comm comm;
    int first; /* value, which tells the threads' sums apart */
    int count;
    int calls;
    int wrong;
} sums_t;

static void print_server(MPI_Comm comm)
{
    static char choice[1024];
    int index = 0;
    int length = 0;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_T_pvar_session_create(&session);
    if (MPI_T_pvar_get_index("coll_evcoll_last_choice", MPI_T_PVAR_CLASS_GENERIC, &index) ==
        MPI_SUCCESS) {
        MPI_T_pvar_handle_alloc(session, index, EVCOLL_BOUND_TO(comm), &handle, &length);
        MPI_T_pvar_read(session, handle, choice);
        MPI_T_pvar_handle_free(session, &handle);
    }
    MPI_T_pvar_session_free(&session);
    printf("served by %s\n", choice);
}

static void *count_wrong_sums(void *argument)
{
    sums_t *sums = argument;
    int values[COUNT];
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(sums->comm, &rank);
    MPI_Comm_size(sums->comm, &ranks);
    for (int call = sums->first; call < sums->first + sums->calls; call++) {
        for (int i = 0; i < sums->count; i++) {
            values[i] = call + i + rank;
        }
        MPI_Allreduce(MPI_IN_PLACE, values, sums->count, MPI_INT, MPI_SUM, sums->comm);
        for (int i = 0; i < sums->count; i++) {
            sums->wrong += values[i] != (call + i) * ranks + ranks * (ranks - 1) / 2;
        }
    }
    return NULL;
}

static int count_wrong_sums_in_threads(MPI_Comm comm)
{
    pthread_t threads[THREADS];
    sums_t sums[THREADS];
    for (int i = 0; i < THREADS; i++) {
        sums[i] = (sums_t){.first = i * THREAD_CALLS, .count = THREAD_COUNT, .calls = THREAD_CALLS};
        MPI_Comm_dup(comm, &sums[i].comm);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, count_wrong_sums, &sums[i]);
    }
    int wrong = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        wrong += sums[i].wrong;
        MPI_Comm_free(&sums[i].comm);
    }
    return wrong;
}

/* Says whether it has got them, as it does not from Open MPI 6.0 after MPI_Init. */
static bool start_session(MPI_Session *session, bool threads)
{
    static const char multiple[] = "MPI_THREAD_MULTIPLE";
    char level[MPI_MAX_INFO_VAL] = "";
    int length = sizeof level;
    int found = 0;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", threads ? multiple : "MPI_THREAD_SINGLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, session);
    MPI_Info_free(&info);
    MPI_Session_get_info(*session, &info);
    MPI_Info_get_string(info, "thread_level", &length, level, &found);
    MPI_Info_free(&info);
    return threads && (!found || strcmp(level, multiple) == 0);
}

int main(int argc, char **argv)
{
    const bool after_init = argc > 1;
    int level = 0;
    MPI_Session session;
    MPI_Group group;
    sums_t sums = {.count = COUNT, .calls = CALLS};
    if (after_init) {
        MPI_Init(&argc, &argv);
    }
    const bool threads = start_session(&session, after_init);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sums.comm);
    if (threads) {
        sums.wrong = count_wrong_sums_in_threads(sums.comm);
    }
    count_wrong_sums(&sums);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    print_server(sums.comm);
    MPI_T_finalize();
    MPI_Comm_free(&sums.comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    if (after_init) {
        MPI_Finalize();
    }
    return sums.wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#else

int main(void)
{
    fputs("sessions need Open MPI 5.0\n", stderr);
    return EXIT_FAILURE;
}

#endif
