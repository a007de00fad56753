/* Compares the sizes that Open MPI's libraries record with those in its headers. */
#include "core/openmpi/fit.h"

#include <dlfcn.h>
#include <link.h>

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/op/op.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/hwloc/base/base.h"
#if OMPI_MAJOR_VERSION == 4
#include "opal/mca/pmix/pmix.h"
#else
#include "opal/mca/accelerator/accelerator.h"
#endif

typedef struct {
    const char *name;
    const char *symbol;
    size_t bytes;
} sized_t;

/* After macros, which give a private copy's functions their prefix. */
#define SYMBOL(name) QUOTED(name)
#define QUOTED(name) #name
#define CLASS(type) #type, #type "_class", sizeof(type)
#define VARIABLE(name) #name, SYMBOL(name), sizeof(name)

/* All that evcoll derives from or looks into. */
static const sized_t classes[] = {
    {CLASS(opal_object_t)},
    {CLASS(opal_list_t)},
    {CLASS(opal_mutex_t)},
    {CLASS(opal_info_entry_t)},
    {CLASS(opal_proc_t)},
    {CLASS(opal_convertor_t)},
    {CLASS(mca_base_pvar_t)},
    {CLASS(mca_btl_base_selected_module_t)},
    {CLASS(ompi_communicator_t)},
    {CLASS(ompi_group_t)},
    {CLASS(ompi_datatype_t)},
    {CLASS(ompi_op_t)},
    {CLASS(ompi_request_t)},
    {CLASS(ompi_coll_base_nbc_request_t)},
    {CLASS(mca_coll_base_module_t)},
};

static const sized_t variables[] = {
    {VARIABLE(mca_pml)},
    {VARIABLE(mca_pml_base_selected_component)},
    {VARIABLE(ompi_coll_base_framework)},
    {VARIABLE(ompi_process_info)},
    {VARIABLE(ompi_request_functions)},
    {VARIABLE(opal_process_info)},
#if OMPI_MAJOR_VERSION == 4
    {VARIABLE(opal_pmix)},
#else
    {VARIABLE(opal_accelerator)},
#endif
};

static size_t size_of_variable(const void *address)
{
    Dl_info object;
    ElfW(Sym) *symbol = NULL;
    const bool found = dladdr1(address, &object, (void **) &symbol, RTLD_DL_SYMENT) != 0;
    return found && symbol != NULL ? symbol->st_size : 0;
}

/* evcoll is handed a topology and an event loop, so it must call the copies that made them. */
static const char *misfit_dependency(void *library)
{
    unsigned (*hwloc_version)(void) = dlsym(library, SYMBOL(hwloc_get_api_version));
    if (hwloc_version == NULL || hwloc_version() >> 16 != HWLOC_API_VERSION >> 16) {
        return "hwloc";
    }
    return dlsym(library, SYMBOL(event_get_fd)) == NULL ? "libevent" : NULL;
}

const char *evcoll_misfit(void *library)
{
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        const opal_class_t *class = dlsym(library, classes[i].symbol);
        if (class == NULL || class->cls_sizeof != classes[i].bytes) {
            return classes[i].name;
        }
    }
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (size_of_variable(dlsym(library, variables[i].symbol)) != variables[i].bytes) {
            return variables[i].name;
        }
    }
    /* They change how a group's ranks are looked up, but not its size. */
    const bool *sparse = dlsym(library, "ompi_have_sparse_group_storage");
    if (sparse == NULL || *sparse != OMPI_GROUP_SPARSE) {
        return "the storage of groups";
    }
    /* Once anything has been unloaded, glibc may search only a library's direct dependencies, as it
     * does for libmpi under Python. So these are sought from libopen-pal, which needs them itself.
     */
    Dl_info object;
    void *opal = dladdr(dlsym(library, "opal_object_t_class"), &object) != 0
                     ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                     : NULL;
    if (opal == NULL) {
        return "the name of its library";
    }
    const char *misfit = misfit_dependency(opal);
    dlclose(opal);
    return misfit;
}
