/* Readers for the kinds of value that several subcommands' options take. */
#include "bench/cluster.h"
#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_integer(const char *text, int least, int *value, evcoll_error_t *error)
{
    char *end;
    errno = 0;
    const long number = strtol(text, &end, 10);
    if (!isdigit((unsigned char) *text) || *end || errno || number < least || number > INT_MAX)
        return evcoll_fail(error, "'%s' is not a whole number from %d to %d", text, least, INT_MAX);
    *value = (int) number;
    return true;
}

bool evcoll_read_count(const char *text, void *field, evcoll_error_t *error)
{
    return read_integer(text, 1, field, error);
}

bool evcoll_read_index(const char *text, void *field, evcoll_error_t *error)
{
    return read_integer(text, 0, field, error);
}

bool evcoll_read_size(const char *text, void *field, evcoll_error_t *error)
{
    return evcoll_parse_size(text, field, error);
}

/* Returns what follows a finite number that is not negative, or NULL if none starts `text`. */
static const char *skip_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && isfinite(*number) && *number >= 0 ? end : NULL;
}

bool evcoll_read_number(const char *text, void *field, evcoll_error_t *error)
{
    const char *rest = skip_number(text, field);
    return (rest && !*rest) || evcoll_fail(error, "'%s' is not a number from zero up", text);
}

bool evcoll_read_duration(const char *text, void *field, evcoll_error_t *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},  {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3},
                 {"s", 1}, {"m", 60},    {"min", 60},  {"h", 3600}};
    double number;
    const char *unit = skip_number(text, &number);
    for (size_t i = 0; unit && i < sizeof units / sizeof *units; i++) {
        if (strcmp(unit, units[i].name) == 0) {
            *(double *) field = number * units[i].seconds;
            return true;
        }
    }
    return evcoll_fail(
        error, "'%s' is not a time; write a number and one of ns, us, ms, s, m and h, as in 90s",
        text);
}

bool evcoll_read_rate(const char *text, void *field, evcoll_error_t *error)
{
    return evcoll_parse_rate(text, field, error);
}

bool evcoll_read_cluster(const char *text, void *field, evcoll_error_t *error)
{
    return evcoll_parse_cluster(text, field, error);
}
