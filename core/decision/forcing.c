/* The settings that force algorithms, as a table. */
#include "core/decision/forcing.h"

#include <stdio.h>

int evcoll_default_priority(evcoll_component_t component)
{
    /* Both outrank Open MPI's tuned (30) and han (35). */
    static const int priorities[EVCOLL_COMPONENTS] = {[EVCOLL_ADAPT] = 40, [EVCOLL_HAN] = 45};
    return priorities[component];
}

evcoll_label_t evcoll_forcing_name(evcoll_component_t component, evcoll_collective_t collective,
                                   evcoll_parameter_t parameter)
{
    evcoll_label_t name;
    (void) snprintf(name.text, sizeof name.text, "coll_%s_%s_%s", evcoll_component_name(component),
                    evcoll_collective_name(collective),
                    parameter == EVCOLL_PARAMETERS ? "algorithm"
                                                   : evcoll_parameter_name(parameter));
    return name;
}

static bool is_auto(const char *text)
{
    return !text || !*text || evcoll_same_word(text, "auto");
}

static void ignore(evcoll_label_t setting, const evcoll_error_t *cause, evcoll_error_t *complaint)
{
    if (!*complaint->text)
        evcoll_fail(complaint, "%s is ignored: %s", setting.text, cause->text);
}

/* Whether the settings force anything. */
static bool read_choice(const evcoll_forcing_t *given, evcoll_component_t component,
                        evcoll_rule_t *rule, evcoll_error_t *complaint)
{
    const evcoll_label_t name = evcoll_forcing_name(component, rule->collective, EVCOLL_PARAMETERS);
    evcoll_error_t error;
    if (!is_auto(given->algorithm) && !evcoll_same_word(given->algorithm, "stock")) {
        const evcoll_algorithm_t *algorithm;
        if (!evcoll_parse_algorithm(given->algorithm, component, rule->collective, &algorithm,
                                    &error)) {
            evcoll_fail_after(&error, ", stock, auto");
            ignore(name, &error, complaint);
            return false;
        }
        rule->choice = evcoll_usual_choice(algorithm);
    }
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++) {
        size_t value;
        if (is_auto(given->parameter[parameter]))
            continue;
        if (!rule->choice.algorithm)
            evcoll_fail(&error, "it applies to a forced algorithm, so set %s too", name.text);
        else if (evcoll_parse_size(given->parameter[parameter], &value, &error) &&
                 evcoll_set_parameter(&rule->choice, parameter, value, &error))
            continue;
        ignore(evcoll_forcing_name(component, rule->collective, parameter), &error, complaint);
    }
    return !is_auto(given->algorithm);
}

static bool add_component(evcoll_table_t *table, const evcoll_forcings_t *given,
                          evcoll_component_t component, evcoll_error_t *complaint)
{
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        const evcoll_label_t name = evcoll_forcing_name(component, collective, EVCOLL_PARAMETERS);
        evcoll_rule_t rule = evcoll_open_rule(collective);
        rule.note = name.text;
        if (read_choice(&given->of[component][collective], component, &rule, complaint) &&
            !evcoll_table_append(table, &rule, complaint))
            return false;
    }
    return true;
}

evcoll_table_t *evcoll_forced_table(const evcoll_forcings_t *given, unsigned components,
                                    const int priority[EVCOLL_COMPONENTS],
                                    evcoll_error_t *complaint)
{
    const bool adapt_first = priority[EVCOLL_ADAPT] > priority[EVCOLL_HAN];
    const evcoll_component_t order[EVCOLL_COMPONENTS] = {adapt_first ? EVCOLL_ADAPT : EVCOLL_HAN,
                                                         adapt_first ? EVCOLL_HAN : EVCOLL_ADAPT};
    evcoll_table_t *table = evcoll_table_create("forced", complaint);
    for (size_t i = 0; table && i < EVCOLL_COMPONENTS; i++) {
        if (components & 1U << order[i] && !add_component(table, given, order[i], complaint)) {
            evcoll_table_free(table);
            table = NULL;
        }
    }
    return table;
}
