/* Readers for the kinds of value that several subcommands' options take. */
#include "bench/cluster.h"
#include "bench/duration.h"
#include "cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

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

bool evcoll_read_duration(const char *text, void *field, evcoll_error_t *error)
{
    return evcoll_parse_duration(text, field, error);
}

bool evcoll_read_rate(const char *text, void *field, evcoll_error_t *error)
{
    return evcoll_parse_rate(text, field, error);
}

bool evcoll_read_cluster(const char *text, void *field, evcoll_error_t *error)
{
    return evcoll_parse_cluster(text, field, error);
}
