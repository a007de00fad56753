/* An Open MPI that was built for GPUs has a component that copies device buffers whole to the host,
 * and then calls the module below. Above evcoll it costs memory and time, even on host buffers.
 * Below, it still stages the calls that evcoll hands down.
 *
 * Higher defaults would also pass the components that job scripts have put above 45. So evcoll
 * passes that one only where no other is in between, and nobody has given it a priority. */
#include "core/openmpi/priority.h"

#include <string.h>

#include "core/openmpi/compat.h"
#include "core/runtime/settings.h"

#if OMPI_MAJOR_VERSION < 6
#define STAGER "cuda"
#else
#define STAGER "accelerator"
#endif

/* -1 if the component has no such parameter. */
static int parameter(const char *component, const char *name, mca_base_var_source_t *source)
{
    const int *value = NULL;
    const int index = mca_base_var_find("ompi", "coll", component, name);
    const bool found =
        index >= 0 && mca_base_var_get_value(index, &value, source, NULL) == OPAL_SUCCESS;
    return found && value != NULL ? *value : -1;
}

/* Whether it may take calls of a communicator that evcoll serves. */
static bool is_rival(const char *name)
{
    static const char *const others[] = {"evadapt", "evhan", STAGER, "self", "inter"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (strcmp(name, others[i]) == 0) {
            return false;
        }
    }
    return strcmp(name, "sync") != 0 || parameter(name, "barrier_before", NULL) > 0 ||
           parameter(name, "barrier_after", NULL) > 0;
}

static int above_stager(int own)
{
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    const int above = parameter(STAGER, "priority", &source) + 1;
    if (above <= own || source != MCA_BASE_VAR_SOURCE_DEFAULT) {
        return own;
    }
    const mca_base_component_list_item_t *entry = NULL;
    OPAL_LIST_FOREACH(entry, &ompi_coll_base_framework.framework_components,
                      mca_base_component_list_item_t)
    {
        const char *name = entry->cli_component->mca_component_name;
        const int priority = is_rival(name) ? parameter(name, "priority", NULL) : -1;
        /* Behind the stager, evcoll could not go round 4.1's han (core/openmpi/stack.h). */
        const int least = OMPI_MAJOR_VERSION == 4 && strcmp(name, "han") == 0 ? 1 : own;
        if (priority >= least && priority <= above) {
            return own;
        }
    }
    return above;
}

int evcoll_priority(evcoll_component_t component)
{
    /* Only the higher of the two takes the slots. */
    const int own = evcoll_settings.priority[component];
    const evcoll_component_t other = component == EVCOLL_HAN ? EVCOLL_ADAPT : EVCOLL_HAN;
    if ((evcoll_settings.components >> other & 1) && evcoll_settings.priority[other] > own) {
        return own;
    }
    /* Plus one; 0 until it is known. It publishes nothing else, and all threads find the same. */
    static _Atomic int known[EVCOLL_COMPONENTS];
    int found = atomic_load_explicit(&known[component], memory_order_relaxed);
    if (found == 0) {
        found = 1 + above_stager(own);
        atomic_store_explicit(&known[component], found, memory_order_relaxed);
    }
    return found - 1;
}
