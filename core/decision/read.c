/* From JSON to a table. The format is described in docs/tables.md. */
#include <stdlib.h>
#include <string.h>

#include "core/decision/builtin.h"
#include "core/decision/file.h"
#include "core/decision/syntax.h"
#include "core/decision/table.h"

enum {
    TABLE_VERSION,
    TABLE_NOTE,
    TABLE_TUNED,
    TABLE_RULES,
    TABLE_MEMBERS
};

enum {
    RULE_COLLECTIVE,
    RULE_KEYS, /* the first of EVCOLL_KEYS */
    RULE_MODE = RULE_KEYS + EVCOLL_KEYS,
    RULE_ORDER,
    RULE_ALGORITHM,
    RULE_PARAMETERS, /* the first of EVCOLL_PARAMETERS */
    RULE_NOTE = RULE_PARAMETERS + EVCOLL_PARAMETERS,
    RULE_MEMBERS
};

/* Sorts an object's members into `values`, which starts out all NULL. A null counts as absent. */
static bool sort_members(json_t *object, const char *const *names, size_t count, json_t **values,
                         evcoll_error_t *error)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        size_t index;
        if (!evcoll_parse_word(name, "key", names, count, &index, error))
            return false;
        if (values[index])
            return evcoll_fail(error, "duplicate key \"%s\"; keep one", names[index]);
        values[index] = json_is_null(value) ? NULL : value;
    }
    return true;
}

/* NULL with a message. */
static const char *read_text(const json_t *value, const char *name, evcoll_error_t *error)
{
    if (!json_is_string(value))
        evcoll_fail(error, "\"%s\" %s", name, value ? "must be text in quotes" : "is missing");
    return json_string_value(value);
}

static bool read_number(const json_t *value, size_t *number, evcoll_error_t *error)
{
    if (json_is_string(value))
        return evcoll_parse_size(json_string_value(value), number, error);
    if (json_is_integer(value) && json_integer_value(value) >= 0) {
        *number = (size_t) json_integer_value(value);
        return true;
    }
    /* Scripts write 4096.0 and 1e6. Doubles are exact below 2^53. */
    const double real = json_is_real(value) ? json_real_value(value) : -1;
    if (real >= 0 && real < 0x1p53 && real == (double) (size_t) real) {
        *number = (size_t) real;
        return true;
    }
    return evcoll_fail(error, "the value must be a whole number such as 8 or \"64K\"");
}

static bool read_interval(const json_t *value, evcoll_interval_t *interval, evcoll_error_t *error)
{
    if (json_is_string(value))
        return evcoll_parse_interval(json_string_value(value), interval, error);
    if (!read_number(value, &interval->least, error))
        return evcoll_fail_after(error, ", or a range such as \"1K..4M\"");
    interval->most = interval->least;
    return true;
}

/* One of `words` or a list of them, as one bit each. */
static bool read_set(const json_t *value, const char *name, const char *const *words, size_t count,
                     unsigned *set, evcoll_error_t *error)
{
    if (!value)
        return true;
    const bool is_list = json_is_array(value);
    const size_t length = is_list ? json_array_size(value) : 1;
    if (length == 0)
        return evcoll_fail(error, "\"%s\" is an empty list; leave it out to match every call",
                           name);
    *set = 0;
    for (size_t i = 0; i < length; i++) {
        const char *text = read_text(is_list ? json_array_get(value, i) : value, name, error);
        size_t index;
        if (!text || !evcoll_parse_word(text, name, words, count, &index, error))
            return false;
        *set |= 1U << index;
    }
    return true;
}

static bool read_conditions(json_t *const *members, evcoll_rule_t *rule, evcoll_error_t *error)
{
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++) {
        const json_t *value = members[RULE_KEYS + key];
        if (value && !read_interval(value, &rule->match[key], error))
            return evcoll_fail_before(error, "%s: ", evcoll_key_name(key));
    }
    const char *modes[EVCOLL_MODES];
    for (evcoll_mode_t mode = 0; mode < EVCOLL_MODES; mode++)
        modes[mode] = evcoll_mode_name(mode);
    const char *orders[EVCOLL_ORDERS];
    for (evcoll_order_t order = 0; order < EVCOLL_ORDERS; order++)
        orders[order] = evcoll_order_name(order);
    return read_set(members[RULE_MODE], "mode", modes, EVCOLL_MODES, &rule->modes, error) &&
           read_set(members[RULE_ORDER], "order", orders, EVCOLL_ORDERS, &rule->orders, error);
}

static bool read_choice(json_t *const *members, evcoll_rule_t *rule, evcoll_error_t *error)
{
    const char *text = read_text(members[RULE_ALGORITHM], "algorithm", error);
    if (!text || !evcoll_parse_choice(text, rule->collective, &rule->choice, error))
        return false;
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++) {
        const json_t *value = members[RULE_PARAMETERS + parameter];
        if (!value)
            continue;
        if (strchr(text, '='))
            return evcoll_fail(error, "there are parameters both inside \"algorithm\" and beside "
                                      "it; put them all in one place");
        size_t number = 0;
        if (!read_number(value, &number, error))
            return evcoll_fail_before(error, "%s: ", evcoll_parameter_name(parameter));
        if (!evcoll_set_parameter(&rule->choice, parameter, number, error))
            return false;
    }
    return true;
}

static bool read_rule(json_t *object, int line, evcoll_table_t *table, evcoll_error_t *error)
{
    const char *names[RULE_MEMBERS] = {
        [RULE_COLLECTIVE] = "collective", [RULE_MODE] = "mode", [RULE_ORDER] = "order",
        [RULE_ALGORITHM] = "algorithm",   [RULE_NOTE] = "note",
    };
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++)
        names[RULE_KEYS + key] = evcoll_key_name(key);
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++)
        names[RULE_PARAMETERS + parameter] = evcoll_parameter_name(parameter);
    json_t *members[RULE_MEMBERS] = {NULL};
    if (!sort_members(object, names, RULE_MEMBERS, members, error))
        return false;

    const char *text = read_text(members[RULE_COLLECTIVE], "collective", error);
    evcoll_collective_t collective;
    if (!text || !evcoll_parse_collective(text, &collective, error))
        return false;
    evcoll_rule_t rule = evcoll_open_rule(collective);
    rule.line = line;
    if (members[RULE_NOTE] && !(rule.note = read_text(members[RULE_NOTE], "note", error)))
        return false;
    return read_conditions(members, &rule, error) && read_choice(members, &rule, error) &&
           evcoll_table_append(table, &rule, error);
}

/* Refuses the JSON files that are most easily taken for tables. */
static bool check_kind(const json_t *root, evcoll_error_t *error)
{
    static const char fix[] = "`evcoll autotune -o FILE` writes an evcoll table";
    const char *format = json_string_value(json_object_get(root, "format"));
    if (json_object_get(root, "rules"))
        return true;
    if (format)
        return evcoll_fail(error, "this file's format is \"%.64s\", not a table; %s", format, fix);
    if (json_object_get(root, "collectives"))
        return evcoll_fail(error, "this looks like a rules file for Open MPI's own coll_tuned; %s",
                           fix);
    return true;
}

static bool check_version(const json_t *value, evcoll_error_t *error)
{
    size_t version = 0;
    if (!read_number(value, &version, error) || version == 0)
        return evcoll_fail(error, "\"version\" is %s; write \"version\": %d",
                           value ? "not a version number" : "missing", EVCOLL_TABLE_VERSION);
    if (version > EVCOLL_TABLE_VERSION)
        return evcoll_fail(error,
                           "the table has format version %zu, and this evcoll reads up to version "
                           "%d; upgrade evcoll, or tune again with this one",
                           version, EVCOLL_TABLE_VERSION);
    return true;
}

/* All but the rules, whose list it returns; NULL with a message. */
static const json_t *read_header(json_t *root, evcoll_table_t *table, evcoll_error_t *error)
{
    static const char *const names[TABLE_MEMBERS] = {"version", "note", "tuned", "rules"};
    json_t *members[TABLE_MEMBERS] = {NULL};
    /* The version comes first, since a newer one may have other keys. */
    const json_t *version = json_object_get(root, "version");
    if (!check_kind(root, error) || (version && !check_version(version, error)) ||
        !sort_members(root, names, TABLE_MEMBERS, members, error) ||
        !check_version(members[TABLE_VERSION], error))
        return NULL;

    const json_t *note = members[TABLE_NOTE];
    table->tuned = json_incref(members[TABLE_TUNED]);
    if (table->tuned && !json_is_object(table->tuned))
        evcoll_fail(error, "\"tuned\" must be an object, in braces");
    else if (!json_is_array(members[TABLE_RULES]))
        evcoll_fail(error, "a table needs a list of rules; write \"rules\": [{...}, {...}]");
    else if (note && !json_is_string(note))
        evcoll_fail(error, "\"note\" must be text in quotes");
    else if (note && !(table->note = strdup(json_string_value(note))))
        evcoll_fail(error, "out of memory");
    else
        return members[TABLE_RULES];
    return NULL;
}

static bool read_table(const evcoll_document_t *document, evcoll_table_t *table,
                       evcoll_error_t *error)
{
    const json_t *rules = read_header(document->root, table, error);
    if (!rules)
        return evcoll_fail_before(error, "%s: ", table->origin);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        json_t *object = json_array_get(rules, i);
        if (!json_is_object(object))
            return evcoll_fail(error, "%s, rule %zu: a rule must be an object, in braces",
                               table->origin, i + 1);
        /* The root has no other list, and all items so far were objects. */
        const int line = document->lines[i];
        if (!read_rule(object, line, table, error))
            return evcoll_fail_before(error, "%s, line %d (rule %zu): ", table->origin, line,
                                      i + 1);
    }
    return true;
}

evcoll_table_t *evcoll_table_parse(const char *text, size_t length, const char *origin,
                                   evcoll_error_t *error)
{
    evcoll_document_t document;
    evcoll_table_t *table = NULL;
    if (evcoll_document_open(&document, text, length, origin, error))
        table = evcoll_table_create(origin, error);
    if (table && !read_table(&document, table, error)) {
        evcoll_table_free(table);
        table = NULL;
    }
    evcoll_document_close(&document);
    return table;
}

evcoll_table_t *evcoll_table_read(const char *path, evcoll_error_t *error)
{
    size_t length;
    char *text = evcoll_read_file(path, EVCOLL_TABLE_MOST_BYTES, &length, error);
    evcoll_table_t *table = text ? evcoll_table_parse(text, length, path, error) : NULL;
    free(text);
    return table;
}

evcoll_table_t *evcoll_table_builtin(evcoll_error_t *error)
{
    const char *text = (const char *) evcoll_builtin_json;
    return evcoll_table_parse(text, strlen(text), "built-in", error);
}
