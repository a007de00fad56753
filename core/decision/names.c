/* The names of collectives, components, algorithms and parameters, and choices made of them. */
#include "core/decision/names.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ALGORITHMS = 64, /* of one collective */
    /* MPI_MAX_INFO_KEY is 36, and Open MPI 4.1's MPI_Comm_set_info silently drops a key that does
     * not fit in that behind a prefix of its own. */
    LONGEST_INFO_KEY = 26,
};

const char *const evcoll_component_names[EVCOLL_COMPONENTS + 1] = {
    [EVCOLL_ADAPT] = "evadapt",
    [EVCOLL_HAN] = "evhan",
    [EVCOLL_COMPONENTS] = "tuned", /* for the descriptors of Open MPI's own algorithms */
};

const char *const evcoll_mode_names[EVCOLL_MODES] = {
    [EVCOLL_BLOCKING] = "blocking",
    [EVCOLL_NONBLOCKING] = "nonblocking",
    [EVCOLL_PERSISTENT] = "persistent",
};

const char *const evcoll_order_names[EVCOLL_ORDERS] = {
    [EVCOLL_ANY_ORDER] = "any",
    [EVCOLL_FIXED_ORDER] = "fixed",
    [EVCOLL_RANK_ORDER] = "rank",
};

const evcoll_quantity_t evcoll_parameters[EVCOLL_PARAMETERS] = {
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
    return evcoll_descriptors[collective]->name;
}

evcoll_label_t evcoll_algorithm_key(evcoll_collective_t collective)
{
    const char *name = evcoll_collective_name(collective);
    const evcoll_label_t key = evcoll_label("evcoll_%s_algorithm", name);
    if (strlen(key.text) <= LONGEST_INFO_KEY)
        return key;
    evcoll_label_t brief = {"evcoll_"};
    const bool fits = strlen(brief.text) + strlen(name) <= LONGEST_INFO_KEY;
    for (char *end = strchr(brief.text, '\0'); *name; name++) {
        if (fits || *name != '_')
            *end++ = *name;
    }
    return brief;
}

const evcoll_algorithm_t *const *evcoll_algorithms_of(evcoll_component_t component)
{
    return component == EVCOLL_ADAPT ? evcoll_adapt_algorithms : evcoll_han_algorithms;
}

const evcoll_algorithm_t *evcoll_algorithm_at(size_t index)
{
    for (evcoll_component_t component = 0; component < EVCOLL_COMPONENTS; component++) {
        for (const evcoll_algorithm_t *const *entry = evcoll_algorithms_of(component); *entry;
             entry++) {
            if (index-- == 0)
                return *entry;
        }
    }
    return NULL;
}

bool evcoll_parse_collective(const char *text, evcoll_collective_t *collective,
                             evcoll_error_t *error)
{
    const char *names[EVCOLL_COLLECTIVES];
    for (evcoll_collective_t each = 0; each < EVCOLL_COLLECTIVES; each++)
        names[each] = evcoll_collective_name(each);
    return evcoll_parse_word(text, "collective", names, EVCOLL_COLLECTIVES, collective, error);
}

/* By a name exactly as evcoll writes it. Every rank reads hundreds of those in MPI_Init. */
static const evcoll_algorithm_t *find_by_label(const char *label, evcoll_collective_t collective)
{
    for (evcoll_component_t component = 0; component < EVCOLL_COMPONENTS; component++) {
        const char *prefix = evcoll_component_names[component];
        const size_t length = strlen(prefix);
        if (strncmp(label, prefix, length) != 0 || label[length] != ':')
            continue;
        for (const evcoll_algorithm_t *const *each = evcoll_algorithms_of(component); *each;
             each++) {
            if ((*each)->collective == collective && strcmp((*each)->name, label + length + 1) == 0)
                return *each;
        }
    }
    return NULL;
}

bool evcoll_parse_algorithm(const char *text, evcoll_component_t component,
                            evcoll_collective_t collective, evcoll_choice_t *choice,
                            evcoll_error_t *error)
{
    const bool either = component == EVCOLL_COMPONENTS;
    const evcoll_algorithm_t *each = either ? find_by_label(text, collective) : NULL;
    if (each || strcmp(text, "stock") == 0) {
        *choice = evcoll_usual_choice(each);
        return true;
    }
    const evcoll_algorithm_t *candidates[MOST_ALGORITHMS] = {NULL};
    evcoll_label_t labels[MOST_ALGORITHMS];
    const char *names[MOST_ALGORITHMS] = {"stock"};
    size_t count = 1;
    for (size_t i = 0; count < MOST_ALGORITHMS && (each = evcoll_algorithm_at(i)); i++) {
        if (each->collective == collective && (either || each->component == component)) {
            labels[count] = evcoll_algorithm_label(each);
            names[count] = either ? labels[count].text : each->name;
            candidates[count++] = each;
        }
    }
    const evcoll_label_t kind = evcoll_label("%s algorithm", evcoll_collective_name(collective));
    unsigned index;
    if (!evcoll_parse_word(text, kind.text, names, count, &index, error))
        return false;
    *choice = index > 0 ? evcoll_usual_choice(candidates[index]) : (evcoll_choice_t){0};
    return true;
}

static bool no_such_parameter(const evcoll_algorithm_t *algorithm, const char *name,
                              evcoll_error_t *error)
{
    evcoll_fail(error, "%s has no parameter \"%.64s\"; it takes",
                evcoll_algorithm_label(algorithm).text, name);
    size_t listed = 0;
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++) {
        if (evcoll_takes(algorithm, parameter))
            evcoll_fail_after(error, "%s %s", listed++ ? "," : "",
                              evcoll_parameters[parameter].name);
    }
    return evcoll_fail_after(error, "%s", listed ? "" : " none");
}

evcoll_label_t evcoll_parameter_label(evcoll_parameter_t parameter, size_t value)
{
    return evcoll_interval_label((evcoll_interval_t){value, value},
                                 evcoll_parameters[parameter].is_size);
}

bool evcoll_parse_parameter(const char *text, evcoll_parameter_t parameter, evcoll_choice_t *choice,
                            evcoll_error_t *error)
{
    const char *name = evcoll_parameters[parameter].name;
    if (!evcoll_takes(choice->algorithm, parameter))
        return no_such_parameter(choice->algorithm, name, error);
    size_t value;
    if (!(parameter == EVCOLL_PATIENCE ? evcoll_parse_microseconds(text, &value, error)
                                       : evcoll_parse_size(text, &value, error)))
        return evcoll_fail_before(error, "%s: ", name);
    const evcoll_range_t *range = &choice->algorithm->range[parameter];
    if (value < range->least || value > range->most)
        return evcoll_fail(error, "%s of %s must be from %s to %s, not %s", name,
                           evcoll_algorithm_label(choice->algorithm).text,
                           evcoll_parameter_label(parameter, range->least).text,
                           evcoll_parameter_label(parameter, range->most).text, text);
    choice->parameter[parameter] = value;
    return true;
}

/* "name=value", which this cuts in two. `given` has a bit for each parameter seen so far. */
static bool parse_setting(char *setting, evcoll_choice_t *choice, unsigned *given,
                          evcoll_error_t *error)
{
    const char *name = strsep(&setting, "=");
    evcoll_parameter_t parameter = 0;
    while (parameter < EVCOLL_PARAMETERS &&
           !evcoll_same_word(name, evcoll_parameters[parameter].name))
        parameter++;
    if (parameter == EVCOLL_PARAMETERS)
        return no_such_parameter(choice->algorithm, name, error);
    if (!setting)
        return evcoll_fail(error, "%s lacks a value; write %s=VALUE", name, name);
    if (*given & 1U << parameter)
        return evcoll_fail(error, "%s is given twice; keep one", name);
    *given |= 1U << parameter;
    return evcoll_parse_parameter(setting, parameter, choice, error);
}

bool evcoll_parse_choice(const char *text, evcoll_collective_t collective, evcoll_choice_t *choice,
                         evcoll_error_t *error)
{
    char *copy = calloc(strlen(text) + 1, 1);
    if (!copy)
        return evcoll_fail(error, "out of memory");
    for (char *end = copy; *text; text++) {
        if (!strchr(EVCOLL_BLANKS, *text))
            *end++ = *text;
    }
    /* The algorithm's name has a colon of its own. */
    char *rest = strchrnul(copy, ':');
    rest += *rest == ':';
    strsep(&rest, ":");
    bool valid = evcoll_parse_algorithm(copy, EVCOLL_COMPONENTS, collective, choice, error);
    for (unsigned given = 0; valid && rest;)
        valid = parse_setting(strsep(&rest, ":"), choice, &given, error);
    free(copy);
    return valid;
}

evcoll_label_t evcoll_algorithm_label(const evcoll_algorithm_t *algorithm)
{
    return algorithm ? evcoll_label("%s:%s", evcoll_component_names[algorithm->component],
                                    algorithm->name)
                     : evcoll_label("stock");
}

evcoll_label_t evcoll_choice_label(const evcoll_choice_t *choice)
{
    evcoll_label_t label = evcoll_algorithm_label(choice->algorithm);
    for (evcoll_parameter_t i = 0; i < EVCOLL_PARAMETERS; i++) {
        if (evcoll_takes(choice->algorithm, i))
            label = evcoll_label("%s:%s=%s", label.text, evcoll_parameters[i].name,
                                 evcoll_parameter_label(i, choice->parameter[i]).text);
    }
    return label;
}
