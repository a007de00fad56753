/* What --json prints. */
#ifndef EVCOLL_CLI_JSON_H
#define EVCOLL_CLI_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Takes the document. False if it is NULL, as after running out of memory, or cannot be printed. */
static inline bool evcoll_print_json(json_t *document)
{
    const bool printed = json_dumpf(document, stdout, JSON_INDENT(2)) == 0 && puts("") >= 0;
    json_decref(document);
    return printed;
}

#endif
