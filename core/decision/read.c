/* From JSON to a table. The format is described in docs/tables.md. */
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/decision/file.h"
#include "core/decision/table.h"

#define HOW_TO_GET_ONE "`evcoll autotune -o FILE` writes an evcoll table"

/* builtin.json, which the build turns into an array. It ends with a zero byte. */
extern const unsigned char evcoll_builtin_json[];

/* Jansson takes up to 80 times the size of a text, and every rank reads the table. So it is given
 * one rule at a time, and before that an outline, in which an empty object stands for each. */
typedef struct {
    const char *text;
    size_t length;
    size_t *rules; /* where each starts */
    size_t count;
    bool flat; /* known to be valid, with no brace inside a rule */
    bool cut;  /* the outline ends before the text does */
} source_t;

/* Jansson says what it stumbled over. This says what to do about it. */
static const char *advice(const char *complaint)
{
    static const char *const by_fragment[][2] = {
        {"duplicate", "keep one"},
        {"byte 0xf", "save the file as UTF-8, not UTF-16"},
        {"decode byte", "save the file as UTF-8"},
        {"near '\x1f", "the file is compressed; unpack it with gunzip"},
        {"near '`'", "remove the Markdown fence (```) around the table"},
        {"'{' expected near end",
         "the file is empty; the smallest table is {\"version\": 1, \"rules\": []}"},
        {"'{' expected", "a table is JSON, so it starts with { and has no comments; a rules file "
                         "for Open MPI's own coll_tuned or coll_han is none, but " HOW_TO_GET_ONE},
        {"near '/'", "JSON has no comments; remove this one, or put its text in a \"note\""},
        {"near '#'", "JSON has no comments; remove this one, or put its text in a \"note\""},
        {"near '''", "JSON needs straight double quotes (\") around keys and text"},
        {"near '\xe2\x80", "JSON needs straight double quotes (\") around keys and text"},
        {"near '\xc2\xa0", "there is a no-break space; replace it with an ordinary one"},
        {"\\u0000", "remove it"},
        {"near 'NaN", "JSON has no NaN; leave the key out"},
        {"near 'Inf", "a range without an end is \"1K..\""},
        {"token near ']'", "JSON allows no comma after the last item"},
        {"string or '}' expected near '}'", "JSON allows no comma after the last item"},
        {"newline", "a closing quote (\") is missing"},
        {"control character 0xd", "a closing quote (\") is missing"},
        {"end of file expected", "remove what follows the table's closing brace"},
        {"end of", "the file is cut short, or a closing bracket is missing"},
    };
    for (size_t i = 0; i < sizeof by_fragment / sizeof *by_fragment; i++) {
        if (strstr(complaint, by_fragment[i][0]))
            return by_fragment[i][1];
    }
    return "look for a missing comma, quote or bracket just before; a size with a unit or a range "
           "needs quotes, as in \"64K\"";
}

/* In any letter case. A null counts as absent. */
static json_t *member(json_t *object, const char *name)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (evcoll_same_word(key, name) && !json_is_null(value))
            return value;
    }
    return NULL;
}

static bool check_keys(json_t *object, const char *const *names, size_t count,
                       evcoll_error_t *error)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        unsigned index;
        if (!evcoll_parse_word(key, "key", names, count, &index, error))
            return false;
        if (!json_is_null(value) && member(object, names[index]) != value)
            return evcoll_fail(error, "duplicate key \"%s\"; keep one", names[index]);
    }
    const json_t *note = member(object, "note");
    return !note || json_is_string(note) || evcoll_fail(error, "\"note\" must be text in quotes");
}

/* A value as it would stand in quotes. Scripts write 4096 as 4096.0 and a million as 1e6. */
static const char *text_of(const json_t *value, evcoll_label_t *room)
{
    *room = (evcoll_label_t){""};
    if (json_is_real(value))
        (void) snprintf(room->text, sizeof room->text, "%.17g", json_real_value(value));
    else if (json_is_integer(value))
        *room = evcoll_label("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (!json_is_string(value))
        (void) json_dumpb(value, room->text, sizeof room->text - 1, JSON_ENCODE_ANY);
    return json_is_string(value) ? json_string_value(value) : room->text;
}

/* One of `words` or a list of them, as one bit each. */
static bool read_set(json_t *object, const char *name, const char *const *words, size_t count,
                     unsigned *set, evcoll_error_t *error)
{
    const json_t *value = member(object, name);
    const bool is_list = json_is_array(value);
    if (is_list && json_array_size(value) == 0)
        return evcoll_fail(error, "\"%s\" is an empty list; leave it out to match every call",
                           name);
    *set = value ? 0 : *set;
    for (size_t i = 0; value && i < (is_list ? json_array_size(value) : 1); i++) {
        evcoll_label_t room;
        unsigned index;
        if (!evcoll_parse_word(text_of(is_list ? json_array_get(value, i) : value, &room), name,
                               words, count, &index, error))
            return false;
        *set |= 1U << index;
    }
    return true;
}

static bool read_conditions(json_t *object, evcoll_rule_t *rule, evcoll_error_t *error)
{
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++) {
        const json_t *value = member(object, evcoll_conditions[key].name);
        evcoll_label_t room;
        if (value && !evcoll_parse_interval(text_of(value, &room), &rule->match[key], error))
            return evcoll_fail_before(error, "%s: ", evcoll_conditions[key].name);
        /* All its calls count as 0 bytes, so a rule for small ones would take the large too. */
        const evcoll_interval_t range = rule->match[key];
        if (evcoll_conditions[key].is_size &&
            evcoll_lengths(rule->collective) == EVCOLL_PRIVATE_LENGTHS && range.most > 0 &&
            (range.least > 0 || range.most < SIZE_MAX))
            return evcoll_fail(error,
                               "in %s a rank knows only its own counts, so the choice cannot "
                               "depend on sizes; remove \"%s\"",
                               evcoll_collective_name(rule->collective),
                               evcoll_conditions[key].name);
    }
    return read_set(object, "network", evcoll_network_names, EVCOLL_NETWORKS, &rule->networks,
                    error) &&
           read_set(object, "mode", evcoll_mode_names, EVCOLL_MODES, &rule->modes, error) &&
           read_set(object, "order", evcoll_order_names, EVCOLL_ORDERS, &rule->orders, error);
}

static bool read_choice(json_t *object, evcoll_rule_t *rule, evcoll_error_t *error)
{
    evcoll_label_t room;
    if (!member(object, "algorithm"))
        return evcoll_fail(error, "\"algorithm\" is missing");
    const char *text = text_of(member(object, "algorithm"), &room);
    const bool has_parameters = strchr(text, '=');
    bool valid = evcoll_parse_choice(text, rule->collective, &rule->choice, error);
    for (evcoll_parameter_t i = 0; valid && i < EVCOLL_PARAMETERS; i++) {
        const json_t *value = member(object, evcoll_parameters[i].name);
        if (value && has_parameters)
            return evcoll_fail(error, "there are parameters both inside \"algorithm\" and beside "
                                      "it; put them all in one place");
        valid = !value || evcoll_parse_parameter(text_of(value, &room), i, &rule->choice, error);
    }
    return valid;
}

static bool read_rule(json_t *object, evcoll_table_t *table, evcoll_error_t *error)
{
    const char *names[7 + EVCOLL_KEYS + EVCOLL_PARAMETERS] = {
        "collective", "network", "mode", "order", "algorithm", "note", "predicted"};
    size_t count = 7;
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++)
        names[count++] = evcoll_conditions[key].name;
    for (evcoll_parameter_t parameter = 0; parameter < EVCOLL_PARAMETERS; parameter++)
        names[count++] = evcoll_parameters[parameter].name;
    if (!json_is_object(object))
        return evcoll_fail(error, "a rule must be an object, in braces");
    const json_t *collective = member(object, "collective");
    evcoll_label_t room;
    evcoll_rule_t rule = evcoll_open_rule(0);
    rule.note = json_string_value(member(object, "note"));
    const json_t *predicted = member(object, "predicted");
    rule.predicted = json_is_true(predicted);
    return check_keys(object, names, count, error) &&
           (!predicted || json_is_boolean(predicted) ||
            evcoll_fail(error, "\"predicted\" must be true or false, without quotes")) &&
           (collective || evcoll_fail(error, "\"collective\" is missing")) &&
           evcoll_parse_collective(text_of(collective, &room), &rule.collective, error) &&
           read_conditions(object, &rule, error) && read_choice(object, &rule, error) &&
           evcoll_table_append(table, &rule, error);
}

/* Refuses the JSON files that are most easily taken for tables. */
static bool check_kind(const json_t *root, evcoll_error_t *error)
{
    const char *format = json_string_value(json_object_get(root, "format"));
    if (!json_is_object(root))
        return evcoll_fail(
            error, "a table is an object; put {\"version\": 1, \"rules\": ...} around the list");
    if (format)
        return evcoll_fail(error, "this file's format is \"%.64s\", not a table; " HOW_TO_GET_ONE,
                           format);
    return !json_object_get(root, "collectives") ||
           evcoll_fail(
               error,
               "this looks like a rules file for Open MPI's own coll_tuned; " HOW_TO_GET_ONE);
}

static bool check_version(const json_t *value, evcoll_error_t *error)
{
    size_t version = 0;
    evcoll_label_t room;
    if (!evcoll_parse_size(text_of(value, &room), &version, error) || version == 0)
        return evcoll_fail(error, "\"version\" is %s; write \"version\": %d",
                           value ? "not a version number" : "missing", EVCOLL_TABLE_VERSION);
    return version <= EVCOLL_TABLE_VERSION ||
           evcoll_fail(error,
                       "the table has format version %zu, and this evcoll reads up to version %d; "
                       "upgrade evcoll, or tune again with this one",
                       version, EVCOLL_TABLE_VERSION);
}

static bool read_header(json_t *root, evcoll_table_t *table, evcoll_error_t *error)
{
    static const char *const names[] = {"version", "note", "tuned", "rules"};
    /* The version comes before the keys, since a newer one may have others. */
    if (!check_kind(root, error) || !check_version(member(root, "version"), error) ||
        !check_keys(root, names, sizeof names / sizeof *names, error))
        return false;
    table->tuned = json_incref(member(root, "tuned"));
    if (table->tuned && !json_is_object(table->tuned))
        return evcoll_fail(error, "\"tuned\" must be an object, in braces");
    const char *note = json_string_value(member(root, "note"));
    if (note && !(table->note = strdup(note)))
        return evcoll_fail(error, "out of memory");
    return json_is_array(member(root, "rules")) ||
           evcoll_fail(error, "a table needs a list of rules; write \"rules\": [{...}, {...}]");
}

/* Jansson reports a failed allocation as some mistake in the text, so errno has to tell. */
static json_t *load(const char *text, size_t length, size_t flags, json_error_t *failure)
{
    errno = 0;
    return json_loadb(text, length, flags | JSON_REJECT_DUPLICATES, failure);
}

/* Its length is then the `position` in `end`. */
static json_t *load_rule(const source_t *source, size_t start, json_error_t *end)
{
    return load(source->text + start, MIN(source->length - start, EVCOLL_TABLE_MOST_PIECE),
                JSON_DISABLE_EOF_CHECK, end);
}

/* Zero if it cannot be read. */
static size_t rule_length(const source_t *source, size_t start)
{
    if (source->flat)
        return strcspn(source->text + start, "}") + 1;
    json_error_t end;
    json_t *rule = load_rule(source, start, &end);
    const size_t length = rule ? (size_t) end.position : 0;
    json_decref(rule);
    return length;
}

/* Puts {} and the rule's line ends in the outline, and moves past the rule. */
static bool skip_rule(source_t *source, size_t *at, char **outline)
{
    const size_t length = rule_length(source, *at);
    if (length == 0)
        return false;
    source->rules[source->count++] = *at;
    *outline = mempcpy(*outline, "{}", 2);
    for (const size_t after = *at + length; *at < after; ++*at) {
        if (source->text[*at] == '\n')
            *(*outline)++ = '\n';
    }
    return true;
}

/* Returns the outline's length, which is at most the text's. A rule that cannot be read is copied,
 * so that Jansson finds the text's first mistake in the outline, on the same line. */
static size_t make_outline(source_t *source, char *outline)
{
    char *end = outline;
    size_t at = 0;
    int depth = 0;
    bool in_list = false;
    bool quoted = false;
    bool escaped = false;
    for (size_t kept = 0; at < source->length && kept < EVCOLL_TABLE_MOST_PIECE &&
                          source->count <= EVCOLL_TABLE_MOST_RULES;) {
        const char next = source->text[at];
        if (!quoted && next == '{' && depth == 2 && in_list) {
            if (skip_rule(source, &at, &end))
                continue;
            const size_t rest = MIN(source->length - at, EVCOLL_TABLE_MOST_PIECE);
            end = mempcpy(end, source->text + at, rest);
            at += rest;
            break;
        }
        if (!quoted && (next == '{' || next == '['))
            in_list = ++depth == 2 ? next == '[' : in_list;
        depth -= !quoted && (next == '}' || next == ']');
        quoted ^= next == '"' && !escaped;
        escaped = quoted && next == '\\' && !escaped;
        kept += quoted || next == '\0' || !strchr(EVCOLL_BLANKS, next);
        *end++ = source->text[at++];
    }
    source->cut = at < source->length;
    return (size_t) (end - outline);
}

static json_t *load_outline(source_t *source, const char *origin, evcoll_error_t *error)
{
    enum {
        LONGEST_CHARACTER = 4
    };
    json_error_t failure = {0};
    char *outline = source->rules ? malloc(source->length + 1) : NULL;
    errno = 0;
    const size_t length = outline ? make_outline(source, outline) : 0;
    bool starved = !outline || errno == ENOMEM;
    json_t *root = outline ? load(outline, length, 0, &failure) : NULL;
    starved |= errno == ENOMEM;
    free(outline);
    if (root && !source->cut)
        return root;
    if (starved)
        evcoll_fail(error, "%s: out of memory", origin);
    else if (!root && (!source->cut || (size_t) failure.position + LONGEST_CHARACTER < length))
        evcoll_fail(error, "%s, line %d: %s; %s", origin, failure.line, failure.text,
                    advice(failure.text));
    else if (source->count > EVCOLL_TABLE_MOST_RULES)
        evcoll_fail(error, "%s: a table may have at most %d rules; merge some", origin,
                    EVCOLL_TABLE_MOST_RULES);
    else
        evcoll_fail(error,
                    "%s, line %d: a rule, and all that is not a rule, may each have at most "
                    "%s bytes; shorten the notes",
                    origin, failure.line, evcoll_size_label(EVCOLL_TABLE_MOST_PIECE).text);
    json_decref(root);
    return NULL;
}

static bool read_table(const source_t *source, json_t *root, evcoll_table_t *table,
                       evcoll_error_t *error)
{
    if (!read_header(root, table, error))
        return evcoll_fail_before(error, "%s: ", table->origin);
    /* The header has no other list, so the objects in this one are the source's rules. */
    const json_t *rules = member(root, "rules");
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(rules); i++) {
        json_t *listed = json_array_get(rules, i);
        json_t *rule = json_is_object(listed) && i < source->count
                           ? load_rule(source, source->rules[i], &(json_error_t){0})
                           : json_incref(listed);
        evcoll_label_t room;
        if (!rule)
            return evcoll_fail(error, "%s: out of memory", table->origin);
        valid = read_rule(rule, table, error);
        if (!valid) {
            evcoll_fail_after(error, "; the rule is %s", text_of(rule, &room));
            evcoll_fail_before(error, "%s, rule %zu: ", table->origin, i + 1);
        }
        json_decref(rule);
    }
    return valid;
}

static evcoll_table_t *parse(const char *text, size_t length, bool flat, const char *origin,
                             evcoll_error_t *error)
{
    static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
    const size_t skip = length >= sizeof byte_order_mark &&
                                memcmp(text, byte_order_mark, sizeof byte_order_mark) == 0
                            ? sizeof byte_order_mark
                            : 0;
    source_t source = {.text = text + skip,
                       .length = length - skip,
                       .flat = flat,
                       .rules = malloc((EVCOLL_TABLE_MOST_RULES + 1) * sizeof *source.rules)};
    json_t *root = load_outline(&source, origin, error);
    evcoll_table_t *table = root ? evcoll_table_create(origin, error) : NULL;
    if (table && !read_table(&source, root, table, error)) {
        evcoll_table_free(table);
        table = NULL;
    }
    json_decref(root);
    free(source.rules);
    return table;
}

evcoll_table_t *evcoll_table_parse(const char *text, size_t length, const char *origin,
                                   evcoll_error_t *error)
{
    return parse(text, length, false, origin, error);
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
    return parse(text, strlen(text), true, "built-in", error);
}
