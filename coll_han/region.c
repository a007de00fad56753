#include "coll_han/region.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int evcoll_region_create(evcoll_region_t *region, const char *directory, size_t bytes,
                         evcoll_region_key_t *key)
{
    /* Growing a file past this limit would raise a signal in the user's program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {
        return EFBIG;
    }
    struct stat status;
    region->bytes = bytes;
    region->descriptor =
        open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (region->descriptor < 0 || ftruncate(region->descriptor, (off_t) bytes) != 0 ||
        fstat(region->descriptor, &status) != 0) {
        return errno;
    }
    *key = (evcoll_region_key_t){getpid(), region->descriptor, status.st_dev, status.st_ino};
    return 0;
}

int evcoll_region_open(evcoll_region_t *region, const evcoll_region_key_t *key, size_t bytes)
{
    char path[sizeof "/proc/-2147483648/fd/-2147483648"];
    (void) snprintf(path, sizeof path, "/proc/%d/fd/%d", (int) key->process, (int) key->descriptor);
    struct stat status;
    if (stat(path, &status) != 0) {
        return errno;
    }
    /* In another PID namespace, that number is some other process. */
    if (status.st_dev != key->device || status.st_ino != key->inode) {
        return ESRCH;
    }
    region->bytes = bytes;
    region->descriptor = open(path, O_RDWR | O_CLOEXEC);
    return region->descriptor < 0 ? errno : 0;
}

int evcoll_region_map(evcoll_region_t *region, size_t offset, size_t bytes)
{
    int error = EINTR;
    while (error == EINTR) {
        error = fallocate(region->descriptor, 0, (off_t) offset, (off_t) bytes) == 0 ? 0 : errno;
    }
    if (error != 0) {
        return error;
    }
    void *address =
        mmap(NULL, region->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, region->descriptor, 0);
    if (address == MAP_FAILED) {
        return errno;
    }
    region->address = address;
    return 0;
}

static void close_file(evcoll_region_t *region)
{
    if (region->descriptor >= 0) {
        close(region->descriptor);
        region->descriptor = -1;
    }
}

void evcoll_region_seal(evcoll_region_t *region)
{
    close_file(region);
#ifdef MADV_POPULATE_WRITE
    /* Only a saving: older kernels refuse it, and fault the pages in later. */
    (void) madvise(region->address, region->bytes, MADV_POPULATE_WRITE);
#endif
}

void evcoll_region_destroy(evcoll_region_t *region)
{
    close_file(region);
    if (region->address != NULL) {
        munmap(region->address, region->bytes);
        region->address = NULL;
    }
}
