/* For the path of a small blocking call, on which a function call is a cost that shows. */
#ifndef EVCOLL_ENGINE_INLINE_H
#define EVCOLL_ENGINE_INLINE_H

#define EVCOLL_INLINE static inline __attribute__((always_inline))

#endif
