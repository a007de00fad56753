/* Reads a communicator's table of collectives and its list of modules. */
#include "core/openmpi/stack.h"

#include <string.h>

#include "core/runtime/settings.h"

typedef void any_function_t(void);
typedef mca_coll_base_avail_coll_t entry_t;

/* Where three structures keep one call, in this order. */
typedef struct {
    size_t offered;  /* its function, in a module */
    size_t module;   /* in the communicator's table */
    size_t fallback; /* its function in an evcoll_fallback_t; only for what evcoll serves */
    size_t fallback_module;
} place_t;

#define IN_OPEN_MPI(slot)                                                                          \
    offsetof(mca_coll_base_module_t, coll_##slot),                                                 \
        offsetof(mca_coll_base_comm_coll_t, coll_##slot##_module)
#define IN_ALL(slot)                                                                               \
    {                                                                                              \
        IN_OPEN_MPI(slot), offsetof(evcoll_fallback_t, slot),                                      \
            offsetof(evcoll_fallback_t, slot##_module)                                             \
    }
#define SERVED(constant, name, ...)                                                                \
    [constant] = {IN_ALL(name), IN_ALL(i##name), IN_ALL(name##_init)},
#define UNSERVED(constant, name, ...)                                                              \
    [constant] = {{IN_OPEN_MPI(name), 0, 0},                                                       \
                  {IN_OPEN_MPI(i##name), 0, 0},                                                    \
                  {IN_OPEN_MPI(name##_init), 0, 0}},
static const place_t places[EVCOLL_REPORTED][EVCOLL_MODES] = {EVCOLL_EACH_COLLECTIVE(SERVED)
                                                                  EVCOLL_EACH_UNSERVED(UNSERVED)};

static const mca_coll_base_module_t *module_at(const void *structure, size_t offset)
{
    return *(mca_coll_base_module_t *const *) ((const char *) structure + offset);
}

static any_function_t *function_at(const void *structure, size_t offset)
{
    any_function_t *function = NULL;
    memcpy(&function, (const char *) structure + offset, sizeof function);
    return function;
}

static const entry_t *entry_of(const ompi_communicator_t *comm,
                               const mca_coll_base_module_t *module)
{
    const opal_list_item_t *end = opal_list_get_end(comm->c_coll->module_list);
    const entry_t *entry = (const entry_t *) end->opal_list_prev;
    while (&entry->super != end && entry->ac_module != module) {
        entry = (const entry_t *) entry->super.opal_list_prev;
    }
    return &entry->super != end ? entry : NULL;
}

/* evcoll's module counts only if it is given as `own`. */
static bool offers(const evcoll_module_t *own, const entry_t *entry, const place_t *place)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list is a ring
    const char *name = entry->ac_component_name;
    if (strcmp(name, evcoll_component_names[EVCOLL_HAN]) != 0 &&
        strcmp(name, evcoll_component_names[EVCOLL_ADAPT]) != 0) {
        return function_at(entry->ac_module, place->offered) != NULL;
    }
    return own != NULL && place->fallback_module != 0 &&
           module_at(&own->fallback, place->fallback_module) != NULL;
}

/* The next module down that offers the call, or NULL. */
static const entry_t *next_below(const ompi_communicator_t *comm, const evcoll_module_t *own,
                                 const entry_t *entry, const place_t *place)
{
    const opal_list_item_t *end = opal_list_get_end(comm->c_coll->module_list);
    do {
        entry = (const entry_t *) entry->super.opal_list_prev;
    } while (&entry->super != end && !offers(own, entry, place));
    return &entry->super != end ? entry : NULL;
}

static bool passes_calls_on(const entry_t *entry)
{
    static const char *const names[] = {"sync", "cuda", "accelerator", "monitoring"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(entry->ac_component_name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static evcoll_server_t server_from(const ompi_communicator_t *comm, const evcoll_module_t *own,
                                   const mca_coll_base_module_t *module, const place_t *place)
{
    const entry_t *entry = entry_of(comm, module);
    if (entry == NULL) {
        return (evcoll_server_t){"", 0, false};
    }
    for (const entry_t *below = NULL;
         passes_calls_on(entry) && (below = next_below(comm, own, entry, place)) != NULL;) {
        entry = below;
    }
    return (evcoll_server_t){entry->ac_component_name, entry->ac_priority,
                             own != NULL && entry->ac_module == &own->super};
}

evcoll_server_t evcoll_server_of(const ompi_communicator_t *comm, unsigned collective,
                                 evcoll_mode_t mode)
{
    const place_t *place = &places[collective][mode];
    return server_from(comm, evcoll_module_of(comm), module_at(comm->c_coll, place->module), place);
}

const char *evcoll_component_below(const void *comm, evcoll_collective_t collective,
                                   evcoll_mode_t mode)
{
    const place_t *place = &places[collective][mode];
    const evcoll_module_t *own = evcoll_module_of(comm);
    return server_from(comm, NULL, module_at(&own->fallback, place->fallback_module), place).name;
}

/* Adds "hcoll (priority 90) serves bcast, ibcast", if it serves any. */
static bool tell_of(const ompi_communicator_t *comm, const entry_t *entry, evcoll_error_t *text)
{
    evcoll_error_t calls = {""};
    for (evcoll_mode_t mode = 0; mode < EVCOLL_MODES; mode++) {
        const evcoll_error_t before = calls;
        unsigned count = 0;
        for (evcoll_collective_t each = 0; each < EVCOLL_COLLECTIVES; each++) {
            if (strcmp(evcoll_server_of(comm, each, mode).name, entry->ac_component_name) == 0) {
                evcoll_fail_after(&calls, ", %s", evcoll_reported_label(each, mode).text);
                count++;
            }
        }
        if (count == EVCOLL_COLLECTIVES) {
            evcoll_fail(&calls, "%s, all %s calls", before.text, evcoll_mode_names[mode]);
        }
    }
    if (calls.text[0] != '\0') {
        evcoll_fail_after(text, "%s%s (priority %d) serves%s", text->text[0] != '\0' ? "; " : "",
                          entry->ac_component_name, entry->ac_priority, calls.text + 1);
    }
    return calls.text[0] != '\0';
}

evcoll_error_t evcoll_outranked(const ompi_communicator_t *comm)
{
    enum {
        HIGHEST_PRIORITY = 100
    };
    evcoll_error_t text = {""};
    const evcoll_module_t *module = evcoll_module_of(comm);
    const entry_t *own = module != NULL ? entry_of(comm, &module->super) : NULL;
    if (own == NULL) {
        return text;
    }
    evcoll_error_t theirs = {""};
    int highest = 0;
    const opal_list_item_t *end = opal_list_get_end(comm->c_coll->module_list);
    for (const entry_t *entry = (const entry_t *) end->opal_list_prev; entry != own;
         entry = (const entry_t *) entry->super.opal_list_prev) {
        if (tell_of(comm, entry, &text)) {
            evcoll_fail_after(&theirs, "%scoll_%s_priority", theirs.text[0] != '\0' ? " and " : "",
                              entry->ac_component_name);
            highest = entry->ac_priority > highest ? entry->ac_priority : highest;
        }
    }
    if (text.text[0] != '\0') {
        evcoll_fail_after(&text, ". To put evcoll first, set ");
        if (highest < HIGHEST_PRIORITY) {
            evcoll_fail_after(&text, "coll_%s_priority above %d, or ", own->ac_component_name,
                              highest);
        }
        const bool is_han = strcmp(own->ac_component_name, evcoll_component_names[EVCOLL_HAN]) == 0;
        evcoll_fail_after(&text, "%s below %d.", theirs.text,
                          evcoll_settings.priority[is_han ? EVCOLL_HAN : EVCOLL_ADAPT]);
    }
    return text;
}

/* Then some of its ranks may have no plugins, and those call whichever module is on top. */
static bool is_left_to_open_mpi(const ompi_communicator_t *comm)
{
    const evcoll_job_t *job = evcoll_job();
    return (job != NULL && job->disabled_reason != NULL) || evcoll_spans_jobs(comm);
}

static void pass_over(evcoll_module_t *module, const entry_t *han, const place_t *place)
{
    const entry_t *below = next_below(module->comm, NULL, han, place);
    char *fallback = (char *) &module->fallback;
    if (below != NULL) {
        any_function_t *function = function_at(below->ac_module, place->offered);
        memcpy(fallback + place->fallback, &function, sizeof function);
        *(mca_coll_base_module_t **) (fallback + place->fallback_module) = below->ac_module;
    }
}

static void withdraw(evcoll_module_t *module, const place_t *place)
{
    any_function_t *const none = NULL;
    memcpy((char *) &module->super + place->offered, &none, sizeof none);
}

void evcoll_pass_over_old_han(evcoll_module_t *module)
{
    if (OMPI_MAJOR_VERSION != 4 || module->comm == NULL) {
        return;
    }
    const opal_list_item_t *end = opal_list_get_end(module->comm->c_coll->module_list);
    for (const entry_t *han = (const entry_t *) end->opal_list_prev; &han->super != end;
         han = (const entry_t *) han->super.opal_list_prev) {
        if (strcmp(han->ac_component_name, "han") != 0) {
            continue;
        }
        const bool left = is_left_to_open_mpi(module->comm);
        for (evcoll_collective_t each = 0; each < EVCOLL_COLLECTIVES; each++) {
            const place_t *place = &places[each][EVCOLL_BLOCKING];
            if (module_at(&module->fallback, place->fallback_module) != han->ac_module) {
                continue;
            }
            if (left) {
                withdraw(module, place);
            } else {
                pass_over(module, han, place);
            }
        }
    }
}
