/* Checks the Open MPI that has loaded a plugin, which itself checks only the version of the MCA.
 * Each plugin has a copy of this file. */
#include "core/openmpi/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "core/openmpi/fit.h"
#include "opal/mca/base/mca_base_pvar.h"

#define OPEN_MPI_IS "Open MPI v"
#define INACTIVE "inactive: "
#define REBUILD "; build evcoll again with this Open MPI's mpicc"

enum {
    TEXT_LENGTH = sizeof(evcoll_error_t),
    RELEASE_LENGTH = 32
};

static char refusal[TEXT_LENGTH];

/* A suffix such as rc1 does not count. Leaves `release` alone if the library does not tell. */
static void read_release(void *library, char release[RELEASE_LENGTH])
{
    __typeof__(PMPI_Get_library_version) *get = dlsym(library, "PMPI_Get_library_version");
    char text[8192]; /* the most that any MPI may write */
    int length = 0;
    if (get != NULL && get(text, &length) == MPI_SUCCESS &&
        strncmp(text, OPEN_MPI_IS, strlen(OPEN_MPI_IS)) == 0) {
        const char *number = text + strlen(OPEN_MPI_IS);
        snprintf(release, RELEASE_LENGTH, "%.*s", (int) strspn(number, "0123456789."), number);
    }
}

static int read_status(const mca_base_pvar_t *pvar, void *value, void *object)
{
    (void) pvar;
    (void) object;
    snprintf(value, TEXT_LENGTH, "%s", refusal);
    return OPAL_SUCCESS;
}

static int on_event(mca_base_pvar_t *pvar, mca_base_pvar_event_t event, void *object, int *count)
{
    (void) pvar;
    (void) object;
    if (event == MCA_BASE_PVAR_HANDLE_BIND) {
        *count = TEXT_LENGTH;
    }
    return OPAL_SUCCESS;
}

/* For the doctor. Only within a series of releases are these constants sure to hold. */
static void publish_status(void *library)
{
    __typeof__(mca_base_pvar_register) *publish = dlsym(library, "mca_base_pvar_register");
    if (publish != NULL) {
        (void) publish("ompi", "coll", "evcoll", "status", "Why evcoll is inactive",
                       OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_GENERIC, MCA_BASE_VAR_TYPE_STRING, NULL,
                       MPI_T_BIND_NO_OBJECT,
                       MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_status,
                       NULL, on_event, NULL);
    }
}

/* The plugins are never unloaded, so evadapt can tell whether evhan is there to speak. Open MPI's
 * own record of the rank is not to be trusted. */
static bool speaks(evcoll_component_t component)
{
    const char *rank = getenv("PMIX_RANK");
    rank = rank != NULL ? rank : getenv("SLURM_PROCID");
    return (rank == NULL || strcmp(rank, "0") == 0) &&
           (component == EVCOLL_HAN || dlsym(RTLD_DEFAULT, "mca_coll_evhan_component") == NULL);
}

/* By name, as a program may have loaded it without RTLD_GLOBAL. NULL if the process has another
 * libmpi. 6.0's ompi_info has none, but only the library below it. */
static void *find_open_mpi(void)
{
    void *library = dlopen(EVCOLL_OMPI_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    return library != NULL || dlsym(RTLD_DEFAULT, "PMPI_Init") != NULL
               ? library
               : dlopen(EVCOLL_OMPI_INNER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
}

static bool fits(void *library, const char *release)
{
    if (strcmp(release, EVCOLL_OMPI_VERSION) != 0) {
        snprintf(refusal, sizeof refusal,
                 INACTIVE "the plugins were built for Open MPI %s, and this is %s" REBUILD,
                 EVCOLL_OMPI_VERSION, release);
        return false;
    }
    /* 6.0's libmpi does not itself depend on libopen-pal, so dlsym may not get there from it. */
    void *inner =
        library != NULL ? dlopen(EVCOLL_OMPI_INNER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const char *misfit = inner != NULL ? evcoll_misfit(inner) : "the name of its library";
    if (inner != NULL) {
        dlclose(inner);
    }
    if (misfit != NULL) {
        snprintf(refusal, sizeof refusal,
                 INACTIVE
                 "the plugins were built for another build of Open MPI %s (%s differs)" REBUILD,
                 release, misfit);
    }
    return misfit == NULL;
}

/* From this plugin's folder. All its symbols are bound now, not in the middle of the job. */
static const evcoll_plugin_t *load_library(void)
{
    Dl_info self;
    dladdr(refusal, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibevcoll.so",
             slash != NULL ? (int) (slash + 1 - self.dli_fname) : 0, self.dli_fname);
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const evcoll_plugin_t *plugin = library != NULL ? dlsym(library, "evcoll_plugin") : NULL;
    if (plugin == NULL) {
        snprintf(refusal, sizeof refusal, INACTIVE "%s" REBUILD, dlerror());
    }
    return plugin;
}

const evcoll_plugin_t *evcoll_load(evcoll_component_t component)
{
    const bool told = refusal[0] != '\0'; /* in an earlier session */
    void *library = find_open_mpi();
    char release[RELEASE_LENGTH] = EVCOLL_OMPI_VERSION;
    read_release(library != NULL ? library : RTLD_DEFAULT, release);
    const evcoll_plugin_t *plugin = fits(library, release) ? load_library() : NULL;
    if (plugin == NULL && library != NULL &&
        strncmp(release, EVCOLL_OMPI_VERSION, strlen("4.1.")) == 0) {
        publish_status(library);
    }
    if (plugin == NULL && !told && speaks(component)) {
        fprintf(stderr, "evcoll: %s. Open MPI's own collectives are used.\n",
                refusal + strlen(INACTIVE));
    }
    if (library != NULL) {
        dlclose(library);
    }
    return plugin;
}
