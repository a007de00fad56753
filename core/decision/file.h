/* Writing a file whole or not at all. */
#ifndef EVCOLL_DECISION_FILE_H
#define EVCOLL_DECISION_FILE_H

#include "core/decision/names.h"

/* On failure, whatever was at `path` is still there. */
bool evcoll_write_file(const char *path, const char *text, size_t length, evcoll_error_t *error);
/* Says before a long run whether evcoll_write_file is likely to succeed after it. */
bool evcoll_check_writable(const char *path, evcoll_error_t *error);

#endif
