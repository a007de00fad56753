/* Memory on a GPU: which addresses are such, and copies to and from them. */
#ifndef EVCOLL_RUNTIME_DEVICE_DEVICE_H
#define EVCOLL_RUNTIME_DEVICE_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    EVCOLL_DEVICE_MARKS = 32
};

/* Whoever knows the GPUs. Any thread may call `holds`. The rest are called by one thread at a time.
 * Those after `enter` come between it and `leave`, and return false if they fail. */
typedef struct {
    bool (*holds)(const void *address);
    /* Whether the program has since destroyed all that `open` did with this memory. */
    bool (*was_reset)(const void *memory);
    /* Lets this thread use the device that holds `address`. */
    bool (*enter)(const void *address);
    void (*leave)(void);
    /* Pins the memory, and makes a stream and the marks. */
    bool (*open)(void *memory, size_t bytes);
    /* Queues a copy between that memory and a device. Copies happen in their order. */
    bool (*copy)(void *to, const void *from, size_t bytes, bool to_device);
    /* Puts a mark behind the copies so far, and waits for those before one. */
    bool (*mark)(int number);
    bool (*await)(int number);
} evcoll_gpu_t;

/* The CUDA driver, which this loads but does not initialise; NULL if there is none. */
const evcoll_gpu_t *evcoll_cuda_driver(void);

/* Whether the program has loaded a GPU runtime that only Open MPI could ask for evcoll. */
bool evcoll_other_runtime_is_loaded(void);

typedef struct {
    const evcoll_gpu_t *gpu; /* NULL if no memory can be on a device */
    uintptr_t heap_start;
    uintptr_t stack_end;
} evcoll_devices_t;

/* Constant while MPI is initialized. */
extern evcoll_devices_t evcoll_devices;

/* `gpu` may be NULL. */
void evcoll_devices_init(const evcoll_gpu_t *gpu);

/* Where the C library's heap ends; sbrk(0) without the call. */
extern void *__curbrk;

/* Asking takes as long as a small collective, so addresses that can only be the host's are told
 * apart first. No answer can be kept, since any other range may be unmapped and used again. */
static inline bool evcoll_on_device(const void *address)
{
    /* Linux keeps twice as much free of mappings below the first thread's stack. */
    const uintptr_t stack_bytes = 64 << 20;
    const uintptr_t at = (uintptr_t) address;
    return __builtin_expect(evcoll_devices.gpu != NULL, false) &&
           (at < evcoll_devices.heap_start ||
            at >= (uintptr_t) __atomic_load_n(&__curbrk, __ATOMIC_RELAXED)) &&
           evcoll_devices.stack_end - at > stack_bytes && address != NULL &&
           evcoll_devices.gpu->holds(address);
}

/* All of a process's copies pass through one area of pinned memory, which a thread takes for as
 * long as it copies. `address` is any on the device. If this fails, there is nothing to give back;
 * and once any of these has failed, they all do. */
bool evcoll_pinned_take(const void *address);
bool evcoll_pinned_give_back(void);

/* Reads ahead for the same `owner`, as far as `limit` at most. */
void evcoll_device_read(const void *owner, char *to, const char *from, size_t bytes,
                        const char *limit);
/* The bytes arrive later, but before any later read. */
void evcoll_device_write(char *to, const char *from, size_t bytes);
/* Waits for all copies, and forgets what was read for `owner`. */
void evcoll_device_finish(const void *owner);

#endif
