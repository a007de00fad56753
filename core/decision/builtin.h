/* The text of builtin.json, which the build turns into an array. */
#ifndef EVCOLL_DECISION_BUILTIN_H
#define EVCOLL_DECISION_BUILTIN_H

/* Ends with a zero byte. */
extern const unsigned char evcoll_builtin_json[];

#endif
