/* From a table to JSON, one rule to a line, so that it is easy to edit and to compare. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/decision/file.h"
#include "core/decision/table.h"

/* A number where it is one, and otherwise text such as "64K" or "2..8". */
static json_t *interval_json(evcoll_interval_t interval, bool sizes)
{
    const evcoll_label_t label = evcoll_interval_label(interval, sizes);
    if (!label.text[strspn(label.text, "0123456789")] && interval.least <= INT32_MAX)
        return json_integer((json_int_t) interval.least);
    return json_string(label.text);
}

/* The functions below return Jansson's status: not zero without memory. */

/* Adds a word to a member, which becomes a list with its second. */
static int add_word(json_t *object, const char *name, const char *word)
{
    json_t *before = json_object_get(object, name);
    if (json_is_array(before))
        return json_array_append_new(before, json_string(word));
    return json_object_set_new(object, name,
                               before ? json_pack("[Os]", before, word) : json_string(word));
}

static int add_conditions(json_t *object, const evcoll_rule_t *rule)
{
    /* From the machine to the message, which is how neighbouring rules tend to differ. */
    static const evcoll_key_t keys[EVCOLL_KEYS] = {EVCOLL_KEY_NODES, EVCOLL_KEY_RANKS_PER_NODE,
                                                   EVCOLL_KEY_RANKS, EVCOLL_KEY_BYTES,
                                                   EVCOLL_KEY_TOTAL_BYTES};
    const evcoll_rule_t open = evcoll_open_rule(rule->collective);
    int status = 0;
    for (size_t i = 0; i < EVCOLL_KEYS; i++) {
        const evcoll_interval_t interval = rule->match[keys[i]];
        if (interval.least > 0 || interval.most < SIZE_MAX)
            status |= json_object_set_new(object, evcoll_key_name(keys[i]),
                                          interval_json(interval, evcoll_key_is_size(keys[i])));
    }
    for (evcoll_mode_t mode = 0; rule->modes != open.modes && mode < EVCOLL_MODES; mode++) {
        if (rule->modes & 1U << mode)
            status |= add_word(object, "mode", evcoll_mode_name(mode));
    }
    for (evcoll_order_t order = 0; rule->orders != open.orders && order < EVCOLL_ORDERS; order++) {
        if (rule->orders & 1U << order)
            status |= add_word(object, "order", evcoll_order_name(order));
    }
    return status;
}

/* Usual values are written too: a later version may have others. */
static int add_choice(json_t *object, const evcoll_choice_t *choice)
{
    int status = add_word(object, "algorithm", evcoll_algorithm_label(choice->algorithm).text);
    for (evcoll_parameter_t i = 0; choice->algorithm && i < EVCOLL_PARAMETERS; i++) {
        const evcoll_interval_t value = {choice->parameter[i], choice->parameter[i]};
        if (choice->algorithm->range[i].most > 0)
            status |= json_object_set_new(object, evcoll_parameter_name(i),
                                          interval_json(value, evcoll_parameter_is_size(i)));
    }
    return status;
}

static json_t *rule_json(const evcoll_rule_t *rule)
{
    json_t *object = json_object();
    if (add_word(object, "collective", evcoll_collective_name(rule->collective)) ||
        add_conditions(object, rule) || add_choice(object, &rule->choice) ||
        (rule->note && add_word(object, "note", rule->note))) {
        json_decref(object);
        return NULL;
    }
    return object;
}

/* Takes the value, which may be NULL after a failure. */
static int print_value(FILE *stream, const char *before, json_t *value)
{
    enum {
        DIGITS = 15 /* so that 0.1 is written as such */
    };
    const int status = fputs(before, stream) < 0 ||
                       json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    json_decref(value);
    return status;
}

static int print_tuned(FILE *stream, json_t *tuned)
{
    int status = fputs(",\n  \"tuned\": {", stream) < 0;
    const char *separator = "\n    ";
    const char *name;
    json_t *value;
    json_object_foreach(tuned, name, value)
    {
        status |= print_value(stream, separator, json_string(name));
        status |= print_value(stream, ": ", json_incref(value));
        separator = ",\n    ";
    }
    return status | (fputs("\n  }", stream) < 0);
}

static int print_table(FILE *stream, const evcoll_table_t *table)
{
    int status = fprintf(stream, "{\n  \"version\": %d", EVCOLL_TABLE_VERSION) < 0;
    if (table->note)
        status |= print_value(stream, ",\n  \"note\": ", json_string(table->note));
    if (table->tuned)
        status |= print_tuned(stream, table->tuned);
    status |= fputs(",\n  \"rules\": [", stream) < 0;
    for (size_t i = 0; i < table->count; i++) {
        const evcoll_rule_t *rule = &table->rules[i];
        const char *separator = "\n    ";
        if (i > 0)
            separator = rule->collective == rule[-1].collective ? ",\n    " : ",\n\n    ";
        status |= print_value(stream, separator, rule_json(rule));
    }
    return status | (fputs("\n  ]\n}\n", stream) < 0);
}

char *evcoll_table_text(const evcoll_table_t *table)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return NULL;
    const int status = print_table(stream, table);
    if (fclose(stream) != 0 || status) {
        free(text);
        return NULL;
    }
    return text;
}

bool evcoll_table_write(const evcoll_table_t *table, const char *path, evcoll_error_t *error)
{
    char *text = evcoll_table_text(table);
    if (!text)
        return evcoll_fail(error, "cannot write %s: out of memory", path);
    /* A table that jobs would refuse must not replace one that works. */
    evcoll_table_t *proof = evcoll_table_parse(text, strlen(text), "the new table", error);
    const bool written = proof ? evcoll_write_file(path, text, strlen(text), error)
                               : evcoll_fail_before(error, "cannot write %s: ", path);
    evcoll_table_free(proof);
    free(text);
    return written;
}
