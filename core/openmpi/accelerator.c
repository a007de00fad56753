/* Open MPI's accelerator framework, from 5.0 on. For NVIDIA's GPUs evcoll goes to the driver
 * itself: 4.1 offers other components no asynchronous copy, and the framework takes several
 * questions for each address, leaves a context on the calling thread, and does not survive a
 * device's reset. */
#include "core/openmpi/accelerator.h"

#include <string.h>
#include <unistd.h>

#include "core/openmpi/compat.h"
#include "core/runtime/device/device.h"

#if OMPI_MAJOR_VERSION == 4

#include "opal/runtime/opal_params.h"

static const evcoll_gpu_t *framework(void)
{
    return NULL;
}

static bool uses_cuda(void)
{
    return opal_cuda_support;
}

#else

#include "opal/mca/accelerator/base/base.h"

enum {
    HOST = MCA_ACCELERATOR_NO_DEVICE_ID
};

static int device; /* of the buffer in hand */
static opal_accelerator_stream_t *stream;
static opal_accelerator_event_t *events[EVCOLL_DEVICE_MARKS];

/* If the framework fails, so will the copy, which is better than a crash. */
static bool holds(const void *address)
{
    int its_device = HOST;
    uint64_t flags = 0;
    return opal_accelerator.check_addr(address, &its_device, &flags) != 0;
}

/* The framework cannot tell. */
static bool was_reset(const void *memory)
{
    (void) memory;
    return false;
}

static bool enter(const void *address)
{
    uint64_t flags = 0;
    return opal_accelerator.check_addr(address, &device, &flags) > 0;
}

static void leave(void)
{
}

static bool open_stream(void *memory, size_t bytes)
{
    bool good = opal_accelerator.host_register(device, memory, bytes) == OPAL_SUCCESS &&
                opal_accelerator.create_stream(device, &stream) == OPAL_SUCCESS;
    for (int i = 0; good && i < EVCOLL_DEVICE_MARKS; i++) {
#if OMPI_MAJOR_VERSION == 5
        good = opal_accelerator.create_event(device, &events[i]) == OPAL_SUCCESS;
#else
        good = opal_accelerator.create_event(device, &events[i], false) == OPAL_SUCCESS;
#endif
    }
    return good;
}

static bool copy(void *to, const void *from, size_t bytes, bool to_device)
{
    return opal_accelerator.mem_copy_async(
               to_device ? device : HOST, to_device ? HOST : device, to, from, bytes, stream,
               to_device ? MCA_ACCELERATOR_TRANSFER_HTOD : MCA_ACCELERATOR_TRANSFER_DTOH) ==
           OPAL_SUCCESS;
}

static bool mark(int number)
{
    return opal_accelerator.record_event(device, events[number], stream) == OPAL_SUCCESS;
}

static bool await(int number)
{
    int status = OPAL_ERR_RESOURCE_BUSY;
    while (status == OPAL_ERR_RESOURCE_BUSY) {
        status = opal_accelerator.query_event(device, events[number]);
    }
    return status == OPAL_SUCCESS;
}

static bool is_selected(const char *name)
{
    return strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name, name) ==
           0;
}

static bool uses_cuda(void)
{
    return is_selected("cuda");
}

/* NULL unless it serves another kind of GPU. */
static const evcoll_gpu_t *framework(void)
{
    static const evcoll_gpu_t gpu = {holds,       was_reset, enter, leave,
                                     open_stream, copy,      mark,  await};
    return is_selected("") || is_selected("null") || uses_cuda() ? NULL : &gpu;
}

#endif

/* It is off unless somebody has asked for it. */
static bool ucc_is_on(void)
{
    const int *value = NULL;
    const int index = mca_base_var_find("ompi", "coll", "ucc", "enable");
    return index >= 0 && mca_base_var_get_value(index, &value, NULL, NULL) == OPAL_SUCCESS &&
           value != NULL && *value != 0;
}

void evcoll_find_gpus(evcoll_process_t *process)
{
    const evcoll_gpu_t *other = framework();
    evcoll_devices_init(other != NULL ? other : evcoll_cuda_driver());
    const bool known = other != NULL || uses_cuda();
    const bool loaded = evcoll_devices.gpu != NULL;
    /* Nodes without a GPU often have the driver's library all the same. */
    const bool present = other != NULL || (loaded && access("/dev/nvidiactl", F_OK) == 0);
    process->gpus = (evcoll_gpus_t){.hidden = loaded && !known,
                                    .reachable = present && known,
                                    .served_below = present && ucc_is_on()};
    process->has_unknown_gpu = !known && evcoll_other_runtime_is_loaded();
}
