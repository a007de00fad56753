/* The MCA parameters, as this process was given them. job.h has what the job uses. */
#ifndef EVCOLL_RUNTIME_SETTINGS_H
#define EVCOLL_RUNTIME_SETTINGS_H

#include "core/decision/table.h"
#include "core/engine/wait.h"
#include "core/runtime/mca/parameter.h"

typedef struct {
    unsigned components; /* one bit for each that is open and has a priority of at least zero */
    int priority[EVCOLL_COMPONENTS];
    evcoll_table_t *forced;
    evcoll_table_t *table; /* NULL without one */
    evcoll_table_t *builtin;
    evcoll_wait_policy_t wait;
    size_t shared_memory; /* on a node; SIZE_MAX: as much as is usual for each rank */
    bool network_given;
    evcoll_network_t network;
    bool single_copy;
    bool reproducible;
    bool progress_thread;
    bool save_energy;
    bool cpufreq_is_reset;
    bool verbose;
    bool report;
    const char *report_path; /* NULL for a summary on standard error */
    bool learn;
    const char *learn_path; /* NULL if nothing is to be kept */
    evcoll_error_t error;   /* about the first setting that had to be ignored; else empty */
} evcoll_settings_t;

/* Constant from MPI_Init on. */
extern evcoll_settings_t evcoll_settings;

/* The parameters that both components share, and a component's own. */
void evcoll_settings_declare_shared(evcoll_declare_t *declare);
void evcoll_settings_declare(evcoll_component_t component, evcoll_declare_t *declare);
/* Looks for misspelt names in one of Open MPI's parameter files. Loading checks the environment. */
void evcoll_settings_check_file(const char *path);
/* Adds the component and its parameters to evcoll_settings. False without memory. */
bool evcoll_settings_load(evcoll_component_t component);
void evcoll_settings_unload(void);

#endif
