/* One stack per rank, so that a rank can be suspended anywhere inside the engine. */
#ifndef EVCOLL_MODEL_COROUTINE_H
#define EVCOLL_MODEL_COROUTINE_H

typedef struct model_coroutine model_coroutine_t;

/* Lives as long as the process. */
model_coroutine_t *model_coroutine_create(void);
/* The next resume calls `body`, whatever the coroutine was doing. */
void model_coroutine_reset(model_coroutine_t *coroutine, void (*body)(void));
/* From the main stack: returns when the coroutine yields or its body ends. */
void model_coroutine_resume(model_coroutine_t *coroutine);
void model_coroutine_yield(void);

#endif
