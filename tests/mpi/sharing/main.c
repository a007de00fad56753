/* Runs the named cases for <evcoll/shared.h>, and makes and checks their data.
 *
 *   shared shared|private CASE...
 *
 * The first word says what the results must be. */
#include "tests/mpi/sharing/cases.h"

#include <stdio.h>

int rank, ranks;
bool sharing;

_Noreturn void give_up(const char *condition, const char *file, int line)
{
    fprintf(stderr, "FAIL: rank %d, %s:%d: %s\n", rank, file, line, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

bool is_shared(const void *result)
{
    int flag = -1;
    evcoll_shared_query(result, &flag);
    return flag;
}

int value(int seed, int sender, int index)
{
    return seed * 7919 + sender * 1009 + index % 100003;
}

int *make(int seed, int sender, int count, int stride)
{
    int *data = calloc((size_t) count * stride + 1, sizeof *data);
    REQUIRE(data != NULL);
    for (int i = 0; i < count; i++) {
        data[(size_t) i * stride] = value(seed, sender, i);
    }
    return data;
}

bool holds(const int *data, int seed, int sender, int count, int stride)
{
    for (int i = 0; i < count; i++) {
        if (data[(size_t) i * stride] != value(seed, sender, i)) {
            return false;
        }
    }
    return true;
}

int *bcast(MPI_Comm comm, int seed, int count, int mode)
{
    const int root = seed % ranks;
    int *data = rank == root ? make(seed, 0, count, 1) : NULL;
    int *result = NULL;
    evcoll_shared_bcast(data, count, MPI_INT, root, comm, mode, &result);
    free(data);
    REQUIRE(holds(result, seed, 0, count, 1));
    return result;
}

MPI_Datatype spaced(int stride)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint) sizeof(int), &type);
    MPI_Type_commit(&type);
    return type;
}

void finish(const int **result, bool has_data)
{
    REQUIRE(is_shared(*result) == (sharing && has_data));
    evcoll_shared_release(result);
    REQUIRE(*result == NULL);
}

static const case_t *find_case(const char *name)
{
    const case_t *const lists[] = {value_cases, memory_cases, fault_cases};
    for (int list = 0; list < COUNT(lists); list++) {
        for (const case_t *entry = lists[list]; entry->name != NULL; entry++) {
            if (strcmp(entry->name, name) == 0) {
                return entry;
            }
        }
    }
    give_up("the case exists", __FILE__, __LINE__);
}

int main(int argc, char **argv)
{
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(argc > 2 && ranks > 1 && ranks <= MOST_RANKS && level == MPI_THREAD_MULTIPLE);
    sharing = strcmp(argv[1], "shared") == 0;
    for (int word = 2; word < argc; word++) {
        find_case(argv[word])->run();
    }
    int *last = bcast(MPI_COMM_WORLD, 1, 10, EVCOLL_READ_ONLY);
    MPI_Finalize();
    const bool kept = holds(last, 1, 0, 10, 1);
    evcoll_shared_release(&last);
    return !kept;
}
