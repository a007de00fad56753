/* Registers the MCA parameters and reads them into evcoll_settings.
 *
 * Most are registered as strings and parsed here: Open MPI would complain about a bad value once
 * per rank, and knows neither the algorithms' names nor sizes such as "4MiB". */
#include "core/openmpi/settings.h"

#include <stdio.h>
#include <string.h>

#include "core/decision/forcing.h"
#include "core/openmpi/compat.h"

#define DEFAULT_SHARED_MEMORY "48M" /* leaves Open MPI room in a container's 64 MB */
#define DEFAULT_DIRECTORY "/dev/shm"

enum {
    NAME_LENGTH = 64,
    BASE_VERBOSITY = 10 /* from which coll_base_verbose tells of selection */
};

evcoll_settings_t evcoll_settings;

/* Where Open MPI keeps the values. It owns the strings. */
static struct {
    char *table;
    char *report;
    char *wait;
    char *shared_memory;
    char *directory;
    bool single_copy;
    bool reproducible;
    bool progress_thread;
    bool verbose;
    int priority[EVCOLL_COMPONENTS];
    evcoll_forcings_t forcings;
} given;

static void register_variable(const char *owner, const char *name, const char *help,
                              mca_base_var_type_t type, mca_base_var_info_lvl_t level,
                              void *storage)
{
    (void) mca_base_var_register("ompi", "coll", owner, name, help, type, NULL, 0, 0, level,
                                 MCA_BASE_VAR_SCOPE_READONLY, storage);
}

static void register_text(const char *name, char **storage, char *initial, const char *help)
{
    *storage = initial;
    register_variable("evcoll", name, help, MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_1, storage);
}

static void register_switch(const char *name, bool *storage, bool initial, const char *help)
{
    *storage = initial;
    register_variable("evcoll", name, help, MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_1, storage);
}

static void register_shared(void)
{
    register_text("table", &given.table, "",
                  "Path of a decision table, such as evcoll autotune writes. Calls that it does "
                  "not cover follow the built-in table");
    register_text("report", &given.report, "0",
                  "What ran, how long it took and who was late, at MPI_Finalize. 0: no report; 1: "
                  "a summary on standard error; a path: the same as JSON");
    register_text("wait", &given.wait, "auto",
                  "How a rank waits: auto (spins, then yields, then sleeps, and notices a shared "
                  "core), spin, yield or sleep");
    register_switch("reproducible", &given.reproducible, true,
                    "Whether floating-point and user-defined reductions combine in an order that "
                    "timing cannot change");
    register_switch("progress_thread", &given.progress_thread, false,
                    "Whether a thread advances nonblocking collectives while the program computes. "
                    "Needs MPI_THREAD_MULTIPLE");
    register_text("shared_memory", &given.shared_memory, DEFAULT_SHARED_MEMORY,
                  "The most shared memory that evhan uses on a node, for all communicators "
                  "together. 0: none, so that messages are used instead");
    register_text("shared_memory_directory", &given.directory, DEFAULT_DIRECTORY,
                  "The tmpfs in which evhan's shared memory is made");
    register_switch("single_copy", &given.single_copy, true,
                    "Whether evhan may copy straight between processes, where the kernel allows");
    register_switch("verbose", &given.verbose, false,
                    "Whether to print each decision, the first time it is made");
}

/* Joins the names of the component's algorithms for the collective: all of them, or those that have
 * the parameter. Returns how many there are. */
static int list_algorithms(evcoll_component_t component, evcoll_collective_t collective,
                           evcoll_parameter_t parameter, evcoll_error_t *list)
{
    int count = 0;
    list->text[0] = '\0';
    const evcoll_algorithm_t *algorithm = NULL;
    for (size_t i = 0; (algorithm = evcoll_algorithm_at(i)) != NULL; i++) {
        if (algorithm->component == component && algorithm->collective == collective &&
            (parameter == EVCOLL_PARAMETERS || algorithm->range[parameter].most != 0)) {
            const size_t used = strlen(list->text);
            snprintf(list->text + used, sizeof list->text - used, "%s%s", count++ > 0 ? ", " : "",
                     algorithm->name);
        }
    }
    return count;
}

static void register_forcing(evcoll_component_t component, evcoll_collective_t collective)
{
    const char *owner = evcoll_component_name(component);
    const char *call = evcoll_collective_name(collective);
    evcoll_error_t list;
    char name[NAME_LENGTH];
    char help[2 * sizeof list.text];

    list_algorithms(component, collective, EVCOLL_PARAMETERS, &list);
    snprintf(name, sizeof name, "%s_algorithm", call);
    snprintf(help, sizeof help,
             "Forces an algorithm for %s wherever it is legal: %s. auto: the tables choose; stock: "
             "Open MPI's own",
             call, list.text);
    char **storage = &given.forcings.of[component][collective].algorithm;
    *storage = "auto";
    register_variable(owner, name, help, MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_1, storage);

    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++) {
        if (list_algorithms(component, collective, parameter, &list) == 0) {
            continue;
        }
        snprintf(name, sizeof name, "%s_%s", call, evcoll_parameter_name(parameter));
        snprintf(help, sizeof help, "For a forced %s algorithm (%s): %s", call, list.text,
                 evcoll_parameter_help(parameter));
        storage = &given.forcings.of[component][collective].parameter[parameter];
        *storage = "auto";
        register_variable(owner, name, help, MCA_BASE_VAR_TYPE_STRING, OPAL_INFO_LVL_5, storage);
    }
}

void evcoll_settings_register(evcoll_component_t component)
{
    if (mca_base_var_find("ompi", "coll", "evcoll", "table") < 0) {
        register_shared();
    }
    given.priority[component] = evcoll_default_priority(component);
    register_variable(evcoll_component_name(component), "priority",
                      "The priority among coll components. Below zero, the component is not used",
                      MCA_BASE_VAR_TYPE_INT, OPAL_INFO_LVL_1, &given.priority[component]);
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        register_forcing(component, collective);
    }
}

static void ignore(const char *setting, const evcoll_error_t *cause)
{
    if (evcoll_settings.error.text[0] == '\0') {
        evcoll_fail(&evcoll_settings.error, "coll_evcoll_%s is ignored: %s", setting, cause->text);
    }
}

static bool is_empty(const char *text)
{
    return text == NULL || text[0] == '\0';
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words != NULL && !evcoll_same_word(text, *words)) {
        words++;
    }
    return *words != NULL;
}

static evcoll_wait_policy_t read_wait(void)
{
    static const char *const words[] = {[EVCOLL_WAIT_AUTO] = "auto",
                                        [EVCOLL_WAIT_SPIN] = "spin",
                                        [EVCOLL_WAIT_YIELD] = "yield",
                                        [EVCOLL_WAIT_SLEEP] = "sleep"};
    size_t policy = EVCOLL_WAIT_AUTO;
    evcoll_error_t error;
    if (!is_empty(given.wait) &&
        !evcoll_parse_word(given.wait, "way of waiting", words, sizeof words / sizeof *words,
                           &policy, &error)) {
        ignore("wait", &error);
        return EVCOLL_WAIT_AUTO;
    }
    return (evcoll_wait_policy_t) policy;
}

static size_t read_shared_memory(void)
{
    size_t bytes = 0;
    evcoll_error_t error;
    if (is_empty(given.shared_memory)) {
        (void) evcoll_parse_size(DEFAULT_SHARED_MEMORY, &bytes, &error);
    } else if (!evcoll_parse_size(given.shared_memory, &bytes, &error)) {
        ignore("shared_memory", &error);
        (void) evcoll_parse_size(DEFAULT_SHARED_MEMORY, &bytes, &error);
    }
    return bytes;
}

static void read_report(void)
{
    static const char *const off[] = {"", "0", "false", "no", "off", NULL};
    static const char *const on[] = {"1", "true", "yes", "on", NULL};
    evcoll_settings.report = given.report != NULL && !is_one_of(given.report, off);
    if (!evcoll_settings.report || is_one_of(given.report, on)) {
        return;
    }
    evcoll_settings.report_path = given.report;
}

static bool load_shared(void)
{
    evcoll_error_t error;
    evcoll_settings = (evcoll_settings_t){
        .builtin = evcoll_table_builtin(&error),
        .directory = is_empty(given.directory) ? DEFAULT_DIRECTORY : given.directory,
        .single_copy = given.single_copy,
        .reproducible = given.reproducible,
        .progress_thread = given.progress_thread,
        .verbose = given.verbose || ompi_coll_base_framework.framework_verbose >= BASE_VERBOSITY,
    };
    if (!is_empty(given.table)) {
        evcoll_settings.table = evcoll_table_read(given.table, &error);
        if (evcoll_settings.table == NULL) {
            ignore("table", &error);
        }
    }
    evcoll_settings.wait = read_wait();
    evcoll_settings.shared_memory = read_shared_memory();
    read_report();
    return evcoll_settings.builtin != NULL;
}

bool evcoll_settings_load(evcoll_component_t component)
{
    if (evcoll_settings.builtin == NULL && !load_shared()) {
        return false;
    }
    if (given.priority[component] >= 0) {
        evcoll_settings.components |= 1U << component;
        evcoll_settings.priority[component] = given.priority[component];
    }
    evcoll_table_free(evcoll_settings.forced);
    evcoll_settings.forced = evcoll_forced_table(&given.forcings, evcoll_settings.components,
                                                 evcoll_settings.priority, &evcoll_settings.error);
    return evcoll_settings.forced != NULL;
}

void evcoll_settings_unload(void)
{
    evcoll_table_free(evcoll_settings.forced);
    evcoll_table_free(evcoll_settings.table);
    evcoll_table_free(evcoll_settings.builtin);
    evcoll_settings = (evcoll_settings_t){0};
}
