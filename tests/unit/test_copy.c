/* The engine's copies move exactly the bytes asked for, at any length and alignment. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/engine/copy.h"

enum {
    LINE = 64,
    LONGEST = 2048 + 2 * LINE, /* past the size from which loops take over */
    ROOM = LONGEST + 2 * LINE
};

static void check(evcoll_reader_t reader, evcoll_copier_t state)
{
    static unsigned char source[ROOM];
    static unsigned char target[ROOM];
    static unsigned char wanted[ROOM];
    for (size_t i = 0; i < ROOM; i++) {
        source[i] = (unsigned char) (1 + i % 251);
    }
    for (size_t bytes = 0; bytes <= LONGEST; bytes++) {
        for (size_t offset = 0; offset < LINE; offset++) {
            memset(target, 0, ROOM);
            memset(wanted, 0, ROOM);
            memcpy(wanted + offset, source + bytes % LINE, bytes);
            evcoll_copier_t copier = state;
            evcoll_copy_for(&copier, target + offset, source + bytes % LINE, bytes, reader);
            if (memcmp(target, wanted, ROOM) != 0) {
                fail_msg("%zu bytes at offset %zu", bytes, offset);
            }
        }
    }
}

static void a_cached_copy_is_exact(void **state)
{
    (void) state;
    check(EVCOLL_READ_HERE, (evcoll_copier_t){0});
    check(EVCOLL_READ_BY_OTHERS, (evcoll_copier_t){.countdown = 1});
    check(EVCOLL_READ_HERE, (evcoll_copier_t){.method = EVCOLL_BY_STRING});
    if (evcoll_new_copier().method != EVCOLL_BY_MEMCPY) {
        check(EVCOLL_READ_HERE, (evcoll_copier_t){.method = EVCOLL_BY_VECTORS});
    }
}

static void an_uncached_copy_is_exact(void **state)
{
    (void) state;
    check(EVCOLL_READ_MUCH_LATER, (evcoll_copier_t){0});
    check(EVCOLL_READ_BY_OTHERS, (evcoll_copier_t){.countdown = 1, .evidence = 1});
}

static void a_trial_is_exact(void **state)
{
    (void) state;
    check(EVCOLL_READ_BY_OTHERS, (evcoll_copier_t){.countdown = 0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cached_copy_is_exact),
        cmocka_unit_test(an_uncached_copy_is_exact),
        cmocka_unit_test(a_trial_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
