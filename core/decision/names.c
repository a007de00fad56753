/* The names of collectives, components, algorithms and parameters, and choices made of them. */
#include "core/decision/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ALGORITHMS = 64 /* of one collective */
};

static const char *const collective_names[EVCOLL_COLLECTIVES] = {
    [EVCOLL_BCAST] = "bcast",       [EVCOLL_REDUCE] = "reduce",   [EVCOLL_ALLREDUCE] = "allreduce",
    [EVCOLL_ALLTOALL] = "alltoall", [EVCOLL_BARRIER] = "barrier",
};

static const char *const component_names[EVCOLL_COMPONENTS] = {
    [EVCOLL_ADAPT] = "evadapt",
    [EVCOLL_HAN] = "evhan",
};

static const char *const mode_names[EVCOLL_MODES] = {
    [EVCOLL_BLOCKING] = "blocking",
    [EVCOLL_NONBLOCKING] = "nonblocking",
    [EVCOLL_PERSISTENT] = "persistent",
};

static const char *const order_names[EVCOLL_ORDERS] = {
    [EVCOLL_ANY_ORDER] = "any",
    [EVCOLL_FIXED_ORDER] = "fixed",
    [EVCOLL_RANK_ORDER] = "rank",
};

static const struct {
    const char *name;
    bool is_size;
    const char *help;
} parameters[EVCOLL_PARAMETERS] = {
    [EVCOLL_SEGMENT_SIZE] = {"segment_size", true, "Bytes in the largest message"},
    [EVCOLL_WINDOW] = {"window", false, "Segments in flight per peer"},
    [EVCOLL_RADIX] = {"radix", false, "Radix of the tree or the exchange"},
    [EVCOLL_SENDERS] = {"senders", false, "Ranks per node that each send a slice"},
    [EVCOLL_CHUNK_SIZE] = {"chunk_size", true, "Bytes per shared-memory slot"},
    [EVCOLL_PATIENCE] = {"patience", false,
                         "Microseconds after which a missing node counts as late"},
    [EVCOLL_PEERS] = {"peers", false, "Peers that a rank sends to at once"},
};

const char *evcoll_collective_name(evcoll_collective_t collective)
{
    return collective_names[collective];
}

const char *evcoll_component_name(evcoll_component_t component)
{
    return component_names[component];
}

const char *evcoll_parameter_name(evcoll_parameter_t parameter)
{
    return parameters[parameter].name;
}

const char *evcoll_parameter_help(evcoll_parameter_t parameter)
{
    return parameters[parameter].help;
}

bool evcoll_parameter_is_size(evcoll_parameter_t parameter)
{
    return parameters[parameter].is_size;
}

const char *evcoll_mode_name(evcoll_mode_t mode)
{
    return mode_names[mode];
}

const char *evcoll_order_name(evcoll_order_t order)
{
    return order_names[order];
}

const evcoll_algorithm_t *evcoll_algorithm_at(size_t index)
{
    const evcoll_algorithm_t *const *const lists[] = {evcoll_adapt_algorithms,
                                                      evcoll_han_algorithms};
    for (size_t list = 0; list < EVCOLL_COMPONENTS; list++) {
        for (const evcoll_algorithm_t *const *entry = lists[list]; *entry; entry++) {
            if (index-- == 0)
                return *entry;
        }
    }
    return NULL;
}

bool evcoll_parse_collective(const char *text, evcoll_collective_t *collective,
                             evcoll_error_t *error)
{
    size_t index;
    if (!evcoll_parse_word(text, "collective", collective_names, EVCOLL_COLLECTIVES, &index, error))
        return false;
    *collective = (evcoll_collective_t) index;
    return true;
}

bool evcoll_parse_mode(const char *text, evcoll_mode_t *mode, evcoll_error_t *error)
{
    size_t index;
    if (!evcoll_parse_word(text, "mode", mode_names, EVCOLL_MODES, &index, error))
        return false;
    *mode = (evcoll_mode_t) index;
    return true;
}

bool evcoll_parse_order(const char *text, evcoll_order_t *order, evcoll_error_t *error)
{
    size_t index;
    if (!evcoll_parse_word(text, "order", order_names, EVCOLL_ORDERS, &index, error))
        return false;
    *order = (evcoll_order_t) index;
    return true;
}

static bool parse_component(const char *text, evcoll_component_t *component, evcoll_error_t *error)
{
    size_t index;
    if (!evcoll_parse_word(text, "component", component_names, EVCOLL_COMPONENTS, &index, error))
        return false;
    *component = (evcoll_component_t) index;
    return true;
}

bool evcoll_parse_algorithm(const char *text, evcoll_component_t component,
                            evcoll_collective_t collective, const evcoll_algorithm_t **algorithm,
                            evcoll_error_t *error)
{
    const evcoll_algorithm_t *candidates[MOST_ALGORITHMS];
    const char *names[MOST_ALGORITHMS] = {NULL};
    size_t count = 0;
    const evcoll_algorithm_t *candidate;
    for (size_t i = 0; count < MOST_ALGORITHMS && (candidate = evcoll_algorithm_at(i)); i++) {
        if (candidate->component == component && candidate->collective == collective) {
            candidates[count] = candidate;
            names[count++] = candidate->name;
        }
    }
    evcoll_label_t kind;
    (void) snprintf(kind.text, sizeof kind.text, "%s %s algorithm", component_names[component],
                    collective_names[collective]);
    size_t index;
    if (!evcoll_parse_word(text, kind.text, names, count, &index, error))
        return false;
    *algorithm = candidates[index];
    return true;
}

static bool takes(const evcoll_algorithm_t *algorithm, evcoll_parameter_t parameter)
{
    return algorithm && algorithm->range[parameter].most > 0;
}

static bool no_such_parameter(const evcoll_algorithm_t *algorithm, const char *name,
                              evcoll_error_t *error)
{
    evcoll_fail(error, "%s has no parameter \"%.64s\"; it takes",
                evcoll_algorithm_label(algorithm).text, name);
    size_t listed = 0;
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++) {
        if (takes(algorithm, parameter))
            evcoll_fail_after(error, "%s %s", listed++ ? "," : "", parameters[parameter].name);
    }
    return evcoll_fail_after(error, "%s", listed ? "" : " none");
}

evcoll_label_t evcoll_parameter_label(evcoll_parameter_t parameter, size_t value)
{
    return evcoll_interval_label((evcoll_interval_t){value, value}, parameters[parameter].is_size);
}

bool evcoll_set_parameter(evcoll_choice_t *choice, evcoll_parameter_t parameter, size_t value,
                          evcoll_error_t *error)
{
    if (!takes(choice->algorithm, parameter))
        return no_such_parameter(choice->algorithm, parameters[parameter].name, error);
    const evcoll_range_t *range = &choice->algorithm->range[parameter];
    if (value < range->least || value > range->most)
        return evcoll_fail(error, "%s of %s must be from %s to %s, not %s",
                           parameters[parameter].name,
                           evcoll_algorithm_label(choice->algorithm).text,
                           evcoll_parameter_label(parameter, range->least).text,
                           evcoll_parameter_label(parameter, range->most).text,
                           evcoll_parameter_label(parameter, value).text);
    choice->parameter[parameter] = value;
    return true;
}

/* "name=value", which this cuts in two. `given` has a bit for each parameter seen so far. */
static bool parse_setting(char *setting, evcoll_choice_t *choice, unsigned *given,
                          evcoll_error_t *error)
{
    const char *name = strsep(&setting, "=");
    evcoll_parameter_t parameter = 0;
    while (parameter < EVCOLL_PARAMETERS && !evcoll_same_word(name, parameters[parameter].name))
        parameter++;
    if (parameter == EVCOLL_PARAMETERS)
        return no_such_parameter(choice->algorithm, name, error);
    if (!setting)
        return evcoll_fail(error, "%s lacks a value; write %s=VALUE", name, name);
    if (*given & 1U << parameter)
        return evcoll_fail(error, "%s is given twice; keep one", name);
    *given |= 1U << parameter;
    size_t value;
    if (!evcoll_parse_size(setting, &value, error))
        return evcoll_fail_before(error, "%s: ", name);
    return evcoll_set_parameter(choice, parameter, value, error);
}

static bool no_such_choice(const char *text, evcoll_collective_t collective, evcoll_error_t *error)
{
    evcoll_fail(error, "unknown %s algorithm \"%.64s\"; valid choices: stock",
                collective_names[collective], text);
    const evcoll_algorithm_t *algorithm;
    for (size_t i = 0; (algorithm = evcoll_algorithm_at(i)); i++) {
        if (algorithm->collective == collective)
            evcoll_fail_after(error, ", %s", evcoll_algorithm_label(algorithm).text);
    }
    return false;
}

/* Cuts `fields` at its colons. */
static bool parse_fields(char *fields, evcoll_collective_t collective, evcoll_choice_t *choice,
                         evcoll_error_t *error)
{
    const char *first = strsep(&fields, ":");
    if (!evcoll_same_word(first, "stock")) {
        if (!fields)
            return no_such_choice(first, collective, error);
        evcoll_component_t component;
        const evcoll_algorithm_t *algorithm;
        if (!parse_component(first, &component, error) ||
            !evcoll_parse_algorithm(strsep(&fields, ":"), component, collective, &algorithm, error))
            return false;
        *choice = evcoll_usual_choice(algorithm);
    }
    unsigned given = 0;
    while (fields) {
        if (!parse_setting(strsep(&fields, ":"), choice, &given, error))
            return false;
    }
    return true;
}

bool evcoll_parse_choice(const char *text, evcoll_collective_t collective, evcoll_choice_t *choice,
                         evcoll_error_t *error)
{
    char *fields = strdup(text);
    if (!fields)
        return evcoll_fail(error, "out of memory");
    evcoll_choice_t parsed = {.algorithm = NULL};
    const bool valid = parse_fields(fields, collective, &parsed, error);
    free(fields);
    if (valid)
        *choice = parsed;
    return valid;
}

evcoll_label_t evcoll_algorithm_label(const evcoll_algorithm_t *algorithm)
{
    evcoll_label_t label = {"stock"};
    if (algorithm)
        (void) snprintf(label.text, sizeof label.text, "%s:%s",
                        component_names[algorithm->component], algorithm->name);
    return label;
}

evcoll_label_t evcoll_choice_label(const evcoll_choice_t *choice)
{
    evcoll_label_t label = evcoll_algorithm_label(choice->algorithm);
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++) {
        const size_t used = strlen(label.text);
        if (takes(choice->algorithm, parameter))
            (void) snprintf(label.text + used, sizeof label.text - used, ":%s=%.24s",
                            parameters[parameter].name,
                            evcoll_parameter_label(parameter, choice->parameter[parameter]).text);
    }
    return label;
}
