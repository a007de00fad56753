/* Counts this process's heap, shared mappings and descriptors. */
#include "tests/mpi/support/usage.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>

#include "tests/mpi/support/harness.h"

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);
#endif

static size_t heap_in_use(void)
{
#ifdef __SANITIZE_ADDRESS__
    return __sanitizer_get_current_allocated_bytes();
#else
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#endif
}

evcoll_usage_t evcoll_usage(void)
{
    evcoll_usage_t usage = {.heap = heap_in_use()};
    FILE *maps = fopen("/proc/self/maps", "r");
    DIR *descriptors = opendir("/proc/self/fd");
    EXPECT(maps != NULL && descriptors != NULL, "cannot read /proc/self");
    char permissions[5];
    while (fscanf(maps, "%*s %4s%*[^\n]", permissions) == 1) {
        usage.mappings += permissions[3] == 's';
    }
    while (readdir(descriptors) != NULL) {
        usage.descriptors++;
    }
    fclose(maps);
    closedir(descriptors);
    return usage;
}
