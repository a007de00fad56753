/* JSON that people have edited: what editors add is ignored, and the usual slips are named. */
#ifndef EVCOLL_DECISION_SYNTAX_H
#define EVCOLL_DECISION_SYNTAX_H

#include <jansson.h>

#include "core/decision/words.h"

typedef struct {
    json_t *root; /* an object */
    /* The line on which each object starts that is in a list directly under the root. */
    int *lines;
    size_t line_count;
} evcoll_document_t;

/* `origin` names the text in messages. Close the document whether or not this succeeds. */
bool evcoll_document_open(evcoll_document_t *document, const char *text, size_t length,
                          const char *origin, evcoll_error_t *error);
void evcoll_document_close(evcoll_document_t *document);

#endif
