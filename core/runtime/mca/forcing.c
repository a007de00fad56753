#include "core/runtime/mca/forcing.h"

#include <string.h>

enum {
    ALGORITHM = EVCOLL_PARAMETERS /* among the settings that force one, after its parameters */
};

/* Where Open MPI keeps the values that have yet to be read. It owns the strings. */
static char *given[EVCOLL_COMPONENTS][EVCOLL_COLLECTIVES][ALGORITHM + 1];

/* "bcast_window", or "bcast_algorithm". */
static evcoll_label_t forcing_name(evcoll_collective_t collective, unsigned which)
{
    return evcoll_label("%s_%s", evcoll_collective_name(collective),
                        which == ALGORITHM ? "algorithm" : evcoll_parameters[which].name);
}

/* Those that have the parameter. A parameter is declared only if there is one. */
static evcoll_error_t list_algorithms(evcoll_component_t component, evcoll_collective_t collective,
                                      unsigned which)
{
    evcoll_error_t help = {""};
    for (const evcoll_algorithm_t *const *each = evcoll_algorithms_of(component); *each; each++) {
        if ((*each)->collective == collective &&
            (which == ALGORITHM || evcoll_takes(*each, which))) {
            evcoll_fail_after(&help, "%s%s", *help.text ? ", " : "", (*each)->name);
        }
    }
    return help;
}

static void declare_forcing(evcoll_component_t component, evcoll_collective_t collective,
                            unsigned which, evcoll_declare_t *declare)
{
    evcoll_error_t help = list_algorithms(component, collective, which);
    if (which == ALGORITHM) {
        evcoll_fail_before(&help, "Forces an algorithm for %s wherever it is legal: ",
                           evcoll_collective_name(collective));
        evcoll_fail_after(&help, ". auto: the tables choose; stock: Open MPI's own");
    } else if (*help.text) {
        evcoll_fail_before(&help, "For a forced %s algorithm (",
                           evcoll_collective_name(collective));
        evcoll_fail_after(&help, "): %s", evcoll_parameters[which].help);
    } else {
        return;
    }
    char **text = &given[component][collective][which];
    *text = "auto";
    declare(evcoll_component_names[component],
            &(evcoll_mca_parameter_t){.name = forcing_name(collective, which).text,
                                      .text = text,
                                      .help = help.text,
                                      .for_tuners = which != ALGORITHM});
}

void evcoll_forcing_declare(evcoll_component_t component, evcoll_declare_t *declare)
{
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        for (unsigned which = 0; which <= ALGORITHM; which++) {
            declare_forcing(component, collective, which, declare);
        }
    }
}

size_t evcoll_forcing_names(evcoll_component_t component, evcoll_label_t *names)
{
    const char *owner = evcoll_component_names[component];
    size_t count = 0;
    for (evcoll_collective_t each = 0; each < EVCOLL_COLLECTIVES; each++) {
        for (unsigned which = 0; which <= ALGORITHM; which++) {
            if (which == ALGORITHM || list_algorithms(component, each, which).text[0] != '\0') {
                names[count++] = evcoll_label("coll_%s_%s", owner, forcing_name(each, which).text);
            }
        }
    }
    return count;
}

static bool forces(const char *text)
{
    return evcoll_is_set(text) && !evcoll_same_word(evcoll_unquoted(text), "auto");
}

/* "chain" or "chain:window=4" for one of the component's own, or a choice as evcoll prints it. */
static bool parse_forced(const char *text, evcoll_component_t component, evcoll_rule_t *rule,
                         evcoll_error_t *error)
{
    const char *colon = strchr(text, ':');
    if (colon == NULL) {
        return evcoll_parse_algorithm(text, component, rule->collective, &rule->choice, error) ||
               evcoll_fail_after(error, ", auto");
    }
    const bool has_component = colon[1 + strcspn(colon + 1, ":=")] != '=';
    evcoll_error_t whole;
    evcoll_fail(&whole, "%s:%.*s", evcoll_component_names[component], (int) strcspn(text, "\r\n"),
                text);
    return evcoll_parse_choice(has_component ? text : whole.text, rule->collective, &rule->choice,
                               error);
}

/* Adds an open rule if an algorithm is forced, with the setting's name as its note. */
static bool read_forcing(evcoll_component_t component, evcoll_collective_t collective,
                         evcoll_table_t *forced, evcoll_error_t *first)
{
    char *const *texts = given[component][collective];
    const char *owner = evcoll_component_names[component];
    const evcoll_label_t name = forcing_name(collective, ALGORITHM);
    const evcoll_label_t note = evcoll_label("coll_%s_%s", owner, name.text);
    evcoll_rule_t rule = evcoll_open_rule(collective);
    evcoll_error_t error;
    rule.note = note.text;
    if (forces(texts[ALGORITHM]) &&
        !parse_forced(evcoll_unquoted(texts[ALGORITHM]), component, &rule, &error)) {
        evcoll_ignore_parameter(first, owner, name.text, &error);
        return true;
    }
    evcoll_fail(&error, "it applies to a forced algorithm, so set %s too", note.text);
    for (evcoll_parameter_t i = 0; i < EVCOLL_PARAMETERS; i++) {
        if (forces(texts[i]) &&
            (rule.choice.algorithm == NULL ||
             !evcoll_parse_parameter(evcoll_unquoted(texts[i]), i, &rule.choice, &error))) {
            evcoll_ignore_parameter(first, owner, forcing_name(collective, i).text, &error);
        }
    }
    return !forces(texts[ALGORITHM]) || evcoll_table_append(forced, &rule, &error);
}

bool evcoll_forcing_read(evcoll_component_t component, evcoll_table_t *forced,
                         evcoll_error_t *first)
{
    bool whole = true;
    for (evcoll_collective_t each = 0; whole && each < EVCOLL_COLLECTIVES; each++) {
        whole = read_forcing(component, each, forced, first);
    }
    return whole;
}
