/* A table in memory: making, growing, comparing and freeing it. */
#include "core/decision/table.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/decision/hash.h"

const evcoll_quantity_t evcoll_conditions[EVCOLL_KEYS] = {
    [EVCOLL_KEY_BYTES] = {.name = "bytes", .is_size = true},
    [EVCOLL_KEY_RANKS] = {.name = "ranks"},
    [EVCOLL_KEY_NODES] = {.name = "nodes"},
    [EVCOLL_KEY_RANKS_PER_NODE] = {.name = "ranks_per_node"},
    [EVCOLL_KEY_TOTAL_BYTES] = {.name = "total_bytes", .is_size = true},
};

evcoll_rule_t evcoll_open_rule(evcoll_collective_t collective)
{
    evcoll_rule_t rule = {
        .collective = collective,
        .modes = (1U << EVCOLL_MODES) - 1,
        .orders = (1U << EVCOLL_ORDERS) - 1,
        .networks = (1U << EVCOLL_NETWORKS) - 1,
    };
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++)
        rule.match[key].most = SIZE_MAX;
    return rule;
}

evcoll_table_t *evcoll_table_create(const char *origin, evcoll_error_t *error)
{
    evcoll_table_t *table = calloc(1, sizeof *table);
    if (table && (table->origin = strdup(origin)))
        return table;
    free(table);
    evcoll_fail(error, "out of memory");
    return NULL;
}

bool evcoll_table_append(evcoll_table_t *table, const evcoll_rule_t *rule, evcoll_error_t *error)
{
    if (table->count == EVCOLL_TABLE_MOST_RULES)
        return evcoll_fail(error, "a table may have at most %d rules; merge some",
                           EVCOLL_TABLE_MOST_RULES);
    evcoll_rule_t copy = *rule;
    evcoll_rule_t *rules = reallocarray(table->rules, table->count + 1, sizeof *rules);
    table->rules = rules ? rules : table->rules;
    if (!rules || (copy.note && !(copy.note = strdup(copy.note))))
        return evcoll_fail(error, "out of memory");
    table->rules[table->count++] = copy;
    return true;
}

void evcoll_table_free(evcoll_table_t *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->count; i++)
        free((char *) table->rules[i].note);
    json_decref(table->tuned);
    free(table->rules);
    free(table->note);
    free(table->origin);
    free(table);
}

static uint64_t mix_rule(uint64_t hash, const evcoll_rule_t *rule)
{
    hash = evcoll_hash_number(hash, rule->collective);
    hash = evcoll_hash_number(evcoll_hash_number(hash, rule->modes), rule->orders);
    hash = evcoll_hash_number(hash, rule->networks);
    for (evcoll_key_t key = 0; key < EVCOLL_KEYS; key++) {
        hash = evcoll_hash_number(hash, rule->match[key].least);
        hash = evcoll_hash_number(hash, rule->match[key].most);
    }
    const evcoll_algorithm_t *algorithm = rule->choice.algorithm;
    if (!algorithm)
        return evcoll_hash_text(hash, "stock");
    hash = evcoll_hash_text(evcoll_hash_number(hash, algorithm->component), algorithm->name);
    for (evcoll_parameter_t i = 0; i < EVCOLL_PARAMETERS; i++) {
        if (evcoll_takes(algorithm, i))
            hash = evcoll_hash_number(hash, rule->choice.parameter[i]);
    }
    return hash;
}

uint64_t evcoll_table_fingerprint(const evcoll_table_t *table)
{
    uint64_t hash = EVCOLL_HASH_START;
    /* Order matters only among the rules of one collective. */
    for (evcoll_collective_t collective = 0; collective < EVCOLL_COLLECTIVES; collective++) {
        for (size_t i = 0; table && i < table->count; i++) {
            if (table->rules[i].collective == collective)
                hash = mix_rule(hash, &table->rules[i]);
        }
    }
    return hash;
}
