/* Copies between a device and the host, which go on while the caller does something else.
 *
 * The pinned area is cut into lines, each with a mark. Most hold what was read from the device,
 * and whoever reads one has the next on its way. The others form a ring for what is written. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/numbers.h"
#include "core/runtime/device/device.h"

enum {
    LINE_BYTES = 64 * 1024,
    WRITE_LINES = 8,
    READ_LINES = EVCOLL_DEVICE_MARKS - WRITE_LINES,
    PAGE_BYTES = 65536 /* the largest in use */
};

typedef struct {
    const void *owner; /* NULL if it holds nothing */
    uintptr_t start;   /* on the device */
    size_t bytes;
    uint64_t used; /* when */
    bool arrived;
} read_line_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char *memory; /* stays for good: the GPU's runtime may be gone before MPI_Finalize */
    bool open;
    bool failed;
    read_line_t lines[READ_LINES];
    uint64_t clock;
    size_t written; /* bytes of the ring, in all of its turns */
    bool busy;      /* with copies that nobody has waited for */
} area;

static void expect(bool succeeded)
{
    area.failed |= !succeeded;
}

bool evcoll_pinned_take(const void *address)
{
    const evcoll_gpu_t *gpu = evcoll_devices.gpu;
    const size_t bytes = (size_t) EVCOLL_DEVICE_MARKS * LINE_BYTES;
    pthread_mutex_lock(&lock);
    if (area.open && gpu->was_reset(area.memory)) {
        expect(!area.busy); /* or a call on another context's buffer has lost its copies */
        area.open = false;
    }
    if (area.failed || !gpu->enter(address)) {
        pthread_mutex_unlock(&lock);
        return false;
    }
    if (area.memory == NULL) {
        area.memory = aligned_alloc(PAGE_BYTES, bytes);
    }
    if (area.memory != NULL && !area.open) {
        area.open = gpu->open(area.memory, bytes);
        expect(area.open);
    }
    if (!area.open) {
        (void) evcoll_pinned_give_back();
        return false;
    }
    return true;
}

bool evcoll_pinned_give_back(void)
{
    const bool good = !area.failed;
    evcoll_devices.gpu->leave();
    pthread_mutex_unlock(&lock);
    return good;
}

static int number_of(const read_line_t *line)
{
    return (int) (line - area.lines);
}

static char *memory_of(const read_line_t *line)
{
    return area.memory + (size_t) number_of(line) * LINE_BYTES;
}

/* The line that has `address`, or will have. */
static read_line_t *line_for(const void *owner, uintptr_t address, uintptr_t limit)
{
    read_line_t *oldest = area.lines;
    for (read_line_t *line = area.lines; line < area.lines + READ_LINES; line++) {
        if (line->owner == owner && address - line->start < line->bytes) {
            line->used = ++area.clock;
            return line;
        }
        oldest = line->used < oldest->used ? line : oldest;
    }
    *oldest =
        (read_line_t){owner, address, evcoll_min(limit - address, LINE_BYTES), ++area.clock, false};
    expect(evcoll_devices.gpu->copy(memory_of(oldest), (void *) address, oldest->bytes, false) &&
           evcoll_devices.gpu->mark(number_of(oldest)));
    return oldest;
}

void evcoll_device_read(const void *owner, char *to, const char *from, size_t bytes,
                        const char *limit)
{
    for (size_t done = 0, length = 0; done < bytes && !area.failed; done += length) {
        const uintptr_t address = (uintptr_t) from + done;
        read_line_t *line = line_for(owner, address, (uintptr_t) limit);
        const uintptr_t end = line->start + line->bytes;
        if (!line->arrived) {
            if (end < (uintptr_t) limit) {
                (void) line_for(owner, end, (uintptr_t) limit);
                area.busy = true;
            }
            expect(evcoll_devices.gpu->await(number_of(line)));
            line->arrived = true;
        }
        length = evcoll_min(bytes - done, end - address);
        memcpy(to + done, memory_of(line) + (address - line->start), length);
    }
}

static int ring_line(size_t position)
{
    return READ_LINES + (int) (position / LINE_BYTES % WRITE_LINES);
}

void evcoll_device_write(char *to, const char *from, size_t bytes)
{
    const evcoll_gpu_t *gpu = evcoll_devices.gpu;
    for (read_line_t *line = area.lines; line < area.lines + READ_LINES; line++) {
        if (line->start < (uintptr_t) to + bytes && (uintptr_t) to < line->start + line->bytes) {
            *line = (read_line_t){0};
        }
    }
    for (size_t done = 0, length = 0; done < bytes && !area.failed; done += length) {
        const int line = ring_line(area.written);
        const size_t within = area.written % LINE_BYTES;
        char *piece = area.memory + (size_t) line * LINE_BYTES + within;
        if (within == 0 && area.written >= (size_t) WRITE_LINES * LINE_BYTES) {
            expect(gpu->await(line));
        }
        length = evcoll_min(bytes - done, LINE_BYTES - within);
        memcpy(piece, from + done, length);
        expect(gpu->copy(to + done, piece, length, true) &&
               (within + length < LINE_BYTES || gpu->mark(line)));
        area.written += length;
        area.busy = true;
    }
}

void evcoll_device_finish(const void *owner)
{
    for (read_line_t *line = area.lines; line < area.lines + READ_LINES; line++) {
        if (line->owner == owner) {
            *line = (read_line_t){0};
        }
    }
    const int mark = ring_line(area.written);
    expect(!area.busy || (evcoll_devices.gpu->mark(mark) && evcoll_devices.gpu->await(mark)));
    area.busy = false;
}
