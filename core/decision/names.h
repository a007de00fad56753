/* The words that users write for collectives, components, algorithms, parameters and sizes.
 * Readers ignore letter case. */
#ifndef EVCOLL_DECISION_NAMES_H
#define EVCOLL_DECISION_NAMES_H

#include "core/decision/interval.h"
#include "core/decision/words.h"
#include "core/engine/algorithm.h"

typedef enum {
    EVCOLL_BLOCKING,
    EVCOLL_NONBLOCKING,
    EVCOLL_PERSISTENT,
    EVCOLL_MODES
} evcoll_mode_t;

/* A number that users name: an algorithm's parameter, or a rule's condition. */
typedef struct {
    const char *name;
    bool is_size; /* its values are bytes, which are written like "64K" */
    const char *help;
} evcoll_quantity_t;

extern const evcoll_quantity_t evcoll_parameters[EVCOLL_PARAMETERS];
extern const char *const evcoll_component_names[EVCOLL_COMPONENTS + 1];
extern const char *const evcoll_mode_names[EVCOLL_MODES];
extern const char *const evcoll_order_names[EVCOLL_ORDERS];

const char *evcoll_collective_name(evcoll_collective_t collective);
/* The MPI_Info key that names its algorithm: "evcoll_bcast_algorithm". */
evcoll_label_t evcoll_algorithm_key(evcoll_collective_t collective);

/* "bcast reduce ... ", for help texts. */
#define EVCOLL_COLLECTIVE_WORD(constant, name, ...) #name " "
#define EVCOLL_COLLECTIVE_WORDS EVCOLL_EACH_COLLECTIVE(EVCOLL_COLLECTIVE_WORD)

/* Whether the algorithm, which is NULL for stock, has the parameter. */
static inline bool evcoll_takes(const evcoll_algorithm_t *algorithm, evcoll_parameter_t parameter)
{
    return algorithm && algorithm->range[parameter].most > 0;
}

/* Both components' algorithms, by index from zero; NULL past the last. */
const evcoll_algorithm_t *evcoll_algorithm_at(size_t index);
/* One component's, up to a NULL. */
const evcoll_algorithm_t *const *evcoll_algorithms_of(evcoll_component_t component);

/* These return false, with a message that lists the valid choices. */
bool evcoll_parse_collective(const char *text, evcoll_collective_t *collective,
                             evcoll_error_t *error);
/* "stock", or "chain" for one of the component's; with EVCOLL_COMPONENTS, "evhan:chain". */
bool evcoll_parse_algorithm(const char *text, evcoll_component_t component,
                            evcoll_collective_t collective, evcoll_choice_t *choice,
                            evcoll_error_t *error);
/* "4096", "64K", "1.5MiB": powers of 1024. */
bool evcoll_parse_size(const char *text, size_t *size, evcoll_error_t *error);
/* "500", "500us", "2ms", "1.5s". */
bool evcoll_parse_microseconds(const char *text, size_t *microseconds, evcoll_error_t *error);
/* "100Mbit", "25 Gb/s": powers of 1000. */
bool evcoll_parse_bit_rate(const char *text, double *bits_per_second, evcoll_error_t *error);
/* "1K..4M", "..4M", "1K.." or "1K". */
bool evcoll_parse_interval(const char *text, evcoll_interval_t *interval, evcoll_error_t *error);
/* "stock", "evhan:chain" or "evhan:chain:segment_size=32K:window=4". */
bool evcoll_parse_choice(const char *text, evcoll_collective_t collective, evcoll_choice_t *choice,
                         evcoll_error_t *error);
/* Refuses a parameter that the algorithm lacks, and a value outside its range. */
bool evcoll_parse_parameter(const char *text, evcoll_parameter_t parameter, evcoll_choice_t *choice,
                            evcoll_error_t *error);

/* Exact, in the forms that the readers above accept. */
evcoll_label_t evcoll_size_label(size_t size);
evcoll_label_t evcoll_interval_label(evcoll_interval_t interval, bool sizes);
evcoll_label_t evcoll_parameter_label(evcoll_parameter_t parameter, size_t value);
evcoll_label_t evcoll_algorithm_label(const evcoll_algorithm_t *algorithm); /* NULL is "stock" */
evcoll_label_t evcoll_choice_label(const evcoll_choice_t *choice);

#endif
