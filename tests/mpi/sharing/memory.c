/* The memory that results take, and that it comes back. */
#include "tests/mpi/sharing/cases.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* In bytes: this process's share of the mappings whose names contain that text. */
static long share_of(const char *name)
{
    FILE *file = fopen("/proc/self/smaps", "r");
    char line[512];
    long total = 0;
    for (bool ours = false; fgets(line, sizeof line, file) != NULL;) {
        if (strchr(line, '-') != NULL && strchr(line, '-') < strchr(line, ' ')) {
            ours = strstr(line, name) != NULL;
        } else if (ours && strncmp(line, "Pss:", 4) == 0) {
            total += 1024 * strtol(line + 4, NULL, 10);
        }
    }
    fclose(file);
    return total;
}

/* Of the results, with this process's own copies of their pages. */
static long proportional_size(void)
{
    return share_of("evcoll-results");
}

/* On one host. */
static long sum_of_shares(const char *name)
{
    MPI_Barrier(MPI_COMM_WORLD);
    long total = share_of(name);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return total;
}

static void copy_on_write(void)
{
    for (int seed = 0; seed < 3; seed++) {
        const bool writes = rank != 1;
        int *result = bcast(MPI_COMM_WORLD, seed, LONG, writes);
        MPI_Barrier(MPI_COMM_WORLD);
        const long before = proportional_size();
        MPI_Barrier(MPI_COMM_WORLD);
        if (writes) {
            result[0] = result[LONG - 1] = -rank - 1;
        }
        MPI_Barrier(MPI_COMM_WORLD);
        REQUIRE(proportional_size() - before <= 3 * sysconf(_SC_PAGESIZE));
        MPI_Barrier(MPI_COMM_WORLD);
        if (writes) {
            REQUIRE(result[0] == -rank - 1 && result[LONG - 1] == -rank - 1);
            result[0] = value(seed, 0, 0);
            result[LONG - 1] = value(seed, 0, LONG - 1);
        }
        REQUIRE(holds(result, seed, 0, LONG, 1));
        if (writes) {
            result[1] = -1; /* which the next round must not find */
        }
        finish((const int **) &result, true);
    }
}

typedef struct {
    long descriptors;
    long committed; /* bytes in the results' files */
    long mappings;  /* of those */
} usage_t;

static usage_t usage(void)
{
    usage_t found = {0};
    char text[512];
    MPI_Barrier(MPI_COMM_WORLD);
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct stat file;
        memset(text, 0, sizeof text);
        if (readlinkat(dirfd(folder), entry->d_name, text, sizeof text - 1) > 0 &&
            strstr(text, "evcoll-results") != NULL &&
            fstatat(dirfd(folder), entry->d_name, &file, 0) == 0) {
            found.descriptors++;
            found.committed += 512 * file.st_blocks;
        }
    }
    closedir(folder);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(text, sizeof text, maps) != NULL) {
        found.mappings += strstr(text, "evcoll-results") != NULL;
    }
    fclose(maps);
    MPI_Barrier(MPI_COMM_WORLD);
    return found;
}

static void outlives(void)
{
    const usage_t before = usage();
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int *small = bcast(comm, 1, 10, EVCOLL_READ_ONLY);
    int *large = bcast(comm, 2, LONG, EVCOLL_COPY_ON_WRITE);
    if (rank != 0) {
        evcoll_shared_release(&large);
    }
    MPI_Comm_free(&comm);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(rank != 0 || holds(large, 2, 0, LONG, 1));
    evcoll_shared_release(&large);
    REQUIRE(usage().committed - before.committed < MEBIBYTE);
    REQUIRE(holds(small, 1, 0, 10, 1));
    evcoll_shared_release(&small);
    const usage_t after = usage();
    REQUIRE(after.descriptors == before.descriptors && after.mappings == before.mappings);
}

/* A table takes its own size on a node, and that comes back without a further call. */
static void once(void)
{
    const long bytes = 4L * LONG * sizeof(int);
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    const usage_t before = usage();
    long grown = -proportional_size();
    int *table = bcast(comm, 1, 4 * LONG, EVCOLL_READ_ONLY);
    const long committed = usage().committed - before.committed;
    REQUIRE(committed >= bytes && committed < bytes + bytes / 10);
    grown += proportional_size();
    MPI_Comm node;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, &grown, 1, MPI_LONG, MPI_SUM, node);
    REQUIRE(grown > bytes - bytes / 10 && grown < bytes + bytes / 10);
    evcoll_shared_release(&table);
    REQUIRE(usage().committed - before.committed < bytes / 10);
    MPI_Comm_free(&node);
    MPI_Comm_free(&comm);
}

/* All the memory of all ranks counts, and so does the set-up of a communicator's first call. */
static void footprint(void)
{
    const long bytes = 64L * MEBIBYTE;
    for (int gathers = 0; gathers < 2; gathers++) {
        const int blocks = gathers ? ranks : 1;
        const int count = (int) (bytes / (long) sizeof(int) / blocks);
        int *data = gathers || rank == 0 ? make(1, rank, count, 1) : NULL;
        const int *result = NULL;
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        const long before = sum_of_shares("");
        if (gathers) {
            evcoll_shared_allgather(data, count, MPI_INT, count, MPI_INT, comm, 0, &result);
        } else {
            evcoll_shared_bcast(data, count, MPI_INT, 0, comm, 0, &result);
        }
        for (int i = 0; i < blocks; i++) {
            REQUIRE(holds(result + (size_t) i * count, 1, i, count, 1));
        }
        const double results = (double) (sum_of_shares("") - before) / (double) bytes;
        if (rank == 0) {
            printf("%s: PSS grew by %.3f results\n", gathers ? "allgather" : "bcast", results);
        }
        REQUIRE(results > 0.9 && results <= 1.1);
        finish(&result, true);
        free(data);
        MPI_Comm_free(&comm);
    }
}

/* Sizes vary, and ranks release at different times. */
static void flat(void)
{
    enum {
        CALLS = 10000,
        PERIOD = 1000
    };
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int *kept[3] = {NULL};
    usage_t first = {0};
    size_t heap = 0;
    for (int call = 1; call <= CALLS; call++) {
        int **place = &kept[call % (1 + rank % COUNT(kept))];
        evcoll_shared_release(place);
        *place = bcast(comm, call, 1 << call % 10 * 3 / 2, call % 2);
        if (call == PERIOD) {
            first = usage();
            heap = mallinfo2().uordblks;
        }
    }
    const usage_t last = usage();
    REQUIRE(last.committed <= first.committed && last.mappings <= first.mappings &&
            last.descriptors == first.descriptors);
    REQUIRE(mallinfo2().uordblks < heap + 64 * 1024);
    for (int i = 0; i < COUNT(kept); i++) {
        evcoll_shared_release(&kept[i]);
    }
    MPI_Comm_free(&comm);
}

/* Under a cap of 16 MiB. Each rank keeps every other result, of communicators that are gone. */
static void capped(void)
{
    int *traffic = make(1, rank, LONG, 1);
    MPI_Allreduce(MPI_IN_PLACE, traffic, LONG, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    free(traffic);
    for (int round = 0; round < 2; round++) {
        int *kept[20] = {NULL};
        for (int i = 0; i < COUNT(kept); i++) {
            MPI_Comm comm;
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            kept[i] = bcast(comm, i, LONG / 4, EVCOLL_READ_ONLY);
            REQUIRE(i >= 4 || is_shared(kept[i]));
            if (i % ranks != rank) {
                evcoll_shared_release(&kept[i]);
            }
            MPI_Comm_free(&comm);
        }
        REQUIRE(sum_of_shares("evcoll-results") + sum_of_shares("SYSV") <= 16L * MEBIBYTE);
        for (int i = 0; i < COUNT(kept); i++) {
            evcoll_shared_release(&kept[i]);
        }
    }
}

const case_t memory_cases[] = {
    {"copy-on-write", copy_on_write},
    {"outlives", outlives},
    {"once", once},
    {"footprint", footprint},
    {"flat", flat},
    {"capped", capped},
    {NULL, NULL},
};
