/* Coroutines. setcontext only enters a new stack: it makes a system call, which would be most of
 * the checker's time, so every later switch is a _longjmp. */

/* The fortified longjmp refuses to change stacks. */
#undef _FORTIFY_SOURCE

#include "tests/model/coroutine.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/model/sanitizer.h"

enum {
    STACK_BYTES = 256 * 1024,
    GUARD_BYTES = 64 * 1024
};

struct model_coroutine {
    jmp_buf base; /* in `enter`, whose frame is never left */
    jmp_buf suspended;
    bool fresh;
    void (*body)(void);
    const void *stack;
    size_t stack_bytes;
};

static model_coroutine_t main_stack;
static model_coroutine_t *current;

static void before_switch(const model_coroutine_t *to)
{
#if MODEL_ADDRESS_SANITIZER
    static void *unused_fake_stack;
    __sanitizer_start_switch_fiber(&unused_fake_stack, to->stack, to->stack_bytes);
#else
    (void) to;
#endif
}

static void after_switch(bool from_main)
{
#if MODEL_ADDRESS_SANITIZER
    __sanitizer_finish_switch_fiber(NULL, from_main ? &main_stack.stack : NULL,
                                    from_main ? &main_stack.stack_bytes : NULL);
#else
    (void) from_main;
#endif
}

static void enter(void)
{
    after_switch(true);
    if (_setjmp(current->base) != 0) {
        after_switch(true);
        current->body();
    }
    before_switch(&main_stack);
    _longjmp(main_stack.suspended, 1);
}

static void prime(model_coroutine_t *coroutine, void *stack)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&context, enter, 0);
    current = coroutine;
    if (_setjmp(main_stack.suspended) == 0) {
        before_switch(current);
        setcontext(&context);
    }
    after_switch(false);
}

model_coroutine_t *model_coroutine_create(void)
{
    model_coroutine_t *coroutine = calloc(1, sizeof *coroutine);
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (coroutine == NULL || memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE)) {
        perror("cannot make a rank's stack");
        abort();
    }
    coroutine->stack = memory + GUARD_BYTES;
    coroutine->stack_bytes = STACK_BYTES;
    prime(coroutine, memory + GUARD_BYTES);
    return coroutine;
}

void model_coroutine_reset(model_coroutine_t *coroutine, void (*body)(void))
{
    coroutine->fresh = true;
    coroutine->body = body;
}

void model_coroutine_resume(model_coroutine_t *coroutine)
{
    current = coroutine;
    if (_setjmp(main_stack.suspended) == 0) {
        const bool fresh = current->fresh;
        current->fresh = false;
        before_switch(current);
        _longjmp(fresh ? current->base : current->suspended, 1);
    }
    after_switch(false);
}

void model_coroutine_yield(void)
{
    if (_setjmp(current->suspended) == 0) {
        before_switch(&main_stack);
        _longjmp(main_stack.suspended, 1);
    }
    after_switch(true);
}
