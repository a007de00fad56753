#include "core/runtime/mca/parameter.h"

#include <limits.h>
#include <stdio.h>

void evcoll_ignore_parameter(evcoll_error_t *first, const char *owner, const char *name,
                             const evcoll_error_t *cause)
{
    if (first->text[0] == '\0') {
        evcoll_fail(first, "coll_%s_%s is ignored: %s", owner, name, cause->text);
    }
}

bool evcoll_is_set(const char *text)
{
    return text != NULL && !evcoll_same_word(text, "") && !evcoll_same_word(text, "\"\"");
}

const char *evcoll_unquoted(const char *text)
{
    static char inner[PATH_MAX];
    char close = '\0';
    int end = 0;
    const bool quoted = text != NULL &&
                        (sscanf(text, " \"%4095[^\"]%c %n", inner, &close, &end) == 2 ||
                         sscanf(text, " '%4095[^']%c %n", inner, &close, &end) == 2) &&
                        text[end] == '\0';
    return quoted ? inner : text;
}
