/* Declares the MCA parameters and reads them into evcoll_settings.
 *
 * Most are declared as strings and parsed here: Open MPI would complain about a bad value once
 * per rank, and knows neither the algorithms' names, nor sizes such as "4MiB", nor "True". */
#include "core/runtime/settings.h"

#include <limits.h>
#include <string.h>

#include "core/runtime/mca/forcing.h"
#include "core/runtime/mca/spelling.h"

enum {
    LEAST_BARE_MEMORY = 1 << 20 /* less without a unit is of no use, so the unit was left out */
};

evcoll_settings_t evcoll_settings;

/* Into PATH_MAX bytes, without the blanks around it. */
static bool read_path(const char *text, char *path, evcoll_error_t *error)
{
    text += strspn(text, EVCOLL_BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(EVCOLL_BLANKS, text[length - 1]) != NULL) {
        length--;
    }
    if (length >= PATH_MAX) {
        return evcoll_fail(error, "the path is longer than %d bytes", PATH_MAX - 1);
    }
    *(char *) mempcpy(path, text, length) = '\0';
    return true;
}

static bool read_table(const char *text, evcoll_error_t *error)
{
    char path[PATH_MAX];
    return *text == '\0' || (read_path(text, path, error) &&
                             (evcoll_settings.table = evcoll_table_read(path, error)) != NULL);
}

static bool read_report(const char *text, evcoll_error_t *error)
{
    static char path[PATH_MAX];
    evcoll_settings.report = true;
    evcoll_settings.report_path = NULL;
    if (evcoll_parse_flag(text, &evcoll_settings.report, error) ||
        evcoll_same_word(text, "stderr")) {
        return true;
    }
    const bool to_output = evcoll_same_word(text, "-") || evcoll_same_word(text, "stdout");
    evcoll_settings.report_path = path;
    return read_path(to_output ? "/dev/stdout" : text, path, error);
}

static bool read_learn(const char *text, evcoll_error_t *error)
{
    static char path[PATH_MAX];
    evcoll_settings.learn = true;
    evcoll_settings.learn_path = NULL;
    if (evcoll_parse_flag(text, &evcoll_settings.learn, error)) {
        return true;
    }
    evcoll_settings.learn_path = path;
    return read_path(text, path, error);
}

static bool read_wait(const char *text, evcoll_error_t *error)
{
    static const char *const words[] = {[EVCOLL_WAIT_AUTO] = "auto",
                                        [EVCOLL_WAIT_SPIN] = "spin",
                                        [EVCOLL_WAIT_YIELD] = "yield",
                                        [EVCOLL_WAIT_SLEEP] = "sleep"};
    return evcoll_parse_word(text, "way of waiting", words, sizeof words / sizeof *words,
                             &evcoll_settings.wait, error);
}

static bool read_shared_memory(const char *text, evcoll_error_t *error)
{
    size_t *bytes = &evcoll_settings.shared_memory;
    *bytes = SIZE_MAX;
    if (!evcoll_same_word(text, "auto") && !evcoll_parse_size(text, bytes, error)) {
        return false;
    }
    const bool bare = text[strspn(text, "0123456789" EVCOLL_BLANKS)] == '\0';
    return !bare || *bytes == 0 || *bytes >= LEAST_BARE_MEMORY ||
           evcoll_fail(error,
                       "%zu bytes is too little to use; give a unit, as in %zu%c, or 0 for none",
                       *bytes, *bytes, *bytes < LEAST_BARE_MEMORY / 64 ? 'M' : 'K');
}

static bool read_network(const char *text, evcoll_error_t *error)
{
    evcoll_settings.network_given = !evcoll_same_word(text, "auto");
    return !evcoll_settings.network_given ||
           evcoll_parse_network(text, &evcoll_settings.network, error);
}

static const evcoll_mca_parameter_t shared[] = {
    {.name = "table",
     .read = read_table,
     .initial = "",
     .help = "Path of a decision table, such as evcoll autotune writes. Calls that it does not "
             "cover follow the built-in table"},
    {.name = "report",
     .read = read_report,
     .initial = "0",
     .help =
         "What ran, how long it took and who was late, at MPI_Finalize. 0: no report; 1 or "
         "stderr: a summary on standard error; a path, or - for standard output: the same as JSON"},
    {.name = "learn",
     .read = read_learn,
     .initial = "0",
     .help = "1: tries other choices on calls that recur, and keeps the fastest. A path: also "
             "starts from the table there, and adds to it at MPI_Finalize"},
    {.name = "network",
     .read = read_network,
     .initial = "auto",
     .help = "The network between nodes, by which tables choose: auto, slow (TCP under 10 Gbit/s), "
             "medium (faster TCP), fast (one that bypasses the kernel), or a rate such as 25Gbit"},
    {.name = "wait",
     .read = read_wait,
     .initial = "auto",
     .help = "How a rank waits: auto (spins, then yields, then sleeps, and notices a shared core), "
             "spin, yield or sleep"},
    {.name = "save_energy",
     .flag = &evcoll_settings.save_energy,
     .initial = "false",
     .help = "Whether a rank sleeps, or slows its core, wherever that costs a call almost no time"},
    {.name = "cpufreq_is_reset",
     .flag = &evcoll_settings.cpufreq_is_reset,
     .initial = "false",
     .help = "For administrators: the site resets scaling_max_freq after every job, even a killed "
             "one, so that coll_evcoll_save_energy may lower it during a call"},
    {.name = "reproducible",
     .flag = &evcoll_settings.reproducible,
     .initial = "true",
     .help = "Whether floating-point and user-defined reductions combine in an order that timing "
             "cannot change"},
    {.name = "progress_thread",
     .flag = &evcoll_settings.progress_thread,
     .initial = "false",
     .help = "Whether a thread advances nonblocking collectives while the program computes. Needs "
             "MPI_THREAD_MULTIPLE"},
    {.name = "shared_memory",
     .read = read_shared_memory,
     .initial = "auto",
     .help = "The most shared memory on a node, for evhan and shared results together. auto: 16M "
             "for each rank, and results as needed; 0: none, so that messages are used instead"},
    {.name = "single_copy",
     .flag = &evcoll_settings.single_copy,
     .initial = "true",
     .help = "Whether evhan may copy straight between processes, where the kernel allows"},
    {.name = "verbose",
     .flag = &evcoll_settings.verbose,
     .initial = "false",
     .help = "Whether to print each decision, the first time it is made"},
};

/* Where Open MPI keeps the values that have yet to be read. It owns the strings. */
static struct {
    char *shared[sizeof shared / sizeof *shared];
    int priority[EVCOLL_COMPONENTS];
} given;

void evcoll_settings_declare_shared(evcoll_declare_t *declare)
{
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++) {
        evcoll_mca_parameter_t setting = shared[i];
        given.shared[i] = setting.initial;
        setting.text = &given.shared[i];
        declare("evcoll", &setting);
    }
}

void evcoll_settings_declare(evcoll_component_t component, evcoll_declare_t *declare)
{
    /* Both outrank Open MPI's tuned (30) and han (35). */
    given.priority[component] = component == EVCOLL_HAN ? 45 : 40;
    declare(
        evcoll_component_names[component],
        &(evcoll_mca_parameter_t){
            .name = "priority",
            .number = &given.priority[component],
            .help = "The priority among coll components. Below zero, the component is not used"});
    evcoll_forcing_declare(component, declare);
}

/* The rules of the component with the higher priority come first. */
static bool load_forced(void)
{
    evcoll_table_free(evcoll_settings.forced);
    evcoll_settings.forced = evcoll_table_create("forced", &evcoll_settings.error);
    bool whole = evcoll_settings.forced != NULL;
    const int *priority = evcoll_settings.priority;
    const unsigned first =
        priority[EVCOLL_ADAPT] > priority[EVCOLL_HAN] ? EVCOLL_ADAPT : EVCOLL_HAN;
    for (unsigned i = 0; i < EVCOLL_COMPONENTS; i++) {
        const evcoll_component_t component = (first + i) % EVCOLL_COMPONENTS;
        if (whole && (evcoll_settings.components & 1U << component) != 0) {
            whole = evcoll_forcing_read(component, evcoll_settings.forced, &evcoll_settings.error);
        }
    }
    return whole;
}

/* Returns how many parameters there are, whichever components are loaded. */
static size_t list_names(evcoll_label_t *names)
{
    size_t count = 0;
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++) {
        names[count++] = evcoll_label("coll_evcoll_%s", shared[i].name);
    }
    for (evcoll_component_t component = 0; component < EVCOLL_COMPONENTS; component++) {
        const char *owner = evcoll_component_names[component];
        names[count++] = evcoll_label("coll_%s_priority", owner);
        count += evcoll_forcing_names(component, &names[count]);
    }
    return count;
}

static const evcoll_vocabulary_t vocabulary = {.most = sizeof shared / sizeof *shared +
                                                       (size_t) EVCOLL_COMPONENTS *
                                                           (1 + EVCOLL_MOST_FORCING_NAMES),
                                               .list = list_names};

void evcoll_settings_check_file(const char *path)
{
    evcoll_check_parameter_file(&vocabulary, path, &evcoll_settings.error);
}

static bool read_shared(const evcoll_mca_parameter_t *setting, const char *text,
                        evcoll_error_t *error)
{
    return setting->flag != NULL ? evcoll_parse_flag(text, setting->flag, error)
                                 : setting->read(text, error);
}

static bool load_shared(void)
{
    evcoll_check_environment(&vocabulary, &evcoll_settings.error);
    evcoll_error_t error;
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++) {
        const char *text =
            evcoll_is_set(given.shared[i]) ? evcoll_unquoted(given.shared[i]) : shared[i].initial;
        if (!read_shared(&shared[i], text, &error)) {
            evcoll_ignore_parameter(&evcoll_settings.error, "evcoll", shared[i].name, &error);
            (void) read_shared(&shared[i], shared[i].initial, &error);
        }
    }
    evcoll_settings.builtin = evcoll_table_builtin(&error);
    return evcoll_settings.builtin != NULL;
}

bool evcoll_settings_load(evcoll_component_t component)
{
    if (given.priority[component] >= 0) {
        evcoll_settings.components |= 1U << component;
        evcoll_settings.priority[component] = given.priority[component];
    }
    return (evcoll_settings.builtin != NULL || load_shared()) && load_forced();
}

void evcoll_settings_unload(void)
{
    evcoll_table_free(evcoll_settings.forced);
    evcoll_table_free(evcoll_settings.table);
    evcoll_table_free(evcoll_settings.builtin);
    evcoll_settings.forced = evcoll_settings.table = evcoll_settings.builtin = NULL;
    evcoll_settings.components = 0;
    evcoll_settings.error.text[0] = '\0';
}
