/* Reading a file whole, and writing one whole or not at all. */
#ifndef EVCOLL_DECISION_FILE_H
#define EVCOLL_DECISION_FILE_H

#include "core/decision/names.h"

/* The contents with a zero byte after them, which the caller frees; NULL with a message, also for
 * more than `limit` bytes. */
char *evcoll_read_file(const char *path, size_t limit, size_t *length, evcoll_error_t *error);

/* On failure, whatever was at `path` is still there. A file keeps its permissions, and a link stays
 * a link. Devices, pipes and the process's own output are appended to. */
bool evcoll_write_file(const char *path, const char *text, size_t length, evcoll_error_t *error);
/* Says before a long run whether evcoll_write_file is likely to succeed after it. */
bool evcoll_check_writable(const char *path, evcoll_error_t *error);

#endif
