/* Every kernel of every instruction set that this processor has, against plain scalar code. */
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

#include "core/engine/kernels.h"

enum {
    LONGEST = 2048 + 200, /* bytes; enough for the wide kernels to align their stores */
    ROOM = LONGEST + 128,
};

static const size_t widths[EVCOLL_SCALARS] = {1, 2, 4, 8, 1, 2, 4, 8, 4, 8};

typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f;
    double d;
} value_t;

static uint64_t widen(value_t value, size_t width)
{
    return width == 1 ? value.u8 : width == 2 ? value.u16 : width == 4 ? value.u32 : value.u64;
}

static value_t truncate_to(uint64_t bits, size_t width)
{
    if (width == 1)
        return (value_t){.u8 = (uint8_t) bits};
    if (width == 2)
        return (value_t){.u16 = (uint16_t) bits};
    return width == 4 ? (value_t){.u32 = (uint32_t) bits} : (value_t){.u64 = bits};
}

static value_t expected(evcoll_op_t op, evcoll_scalar_t scalar, value_t left, value_t right)
{
    if (scalar >= EVCOLL_FLOAT) {
        const double a = scalar == EVCOLL_FLOAT ? left.f : left.d;
        const double b = scalar == EVCOLL_FLOAT ? right.f : right.d;
        const double results[] = {a + b, a * b, b < a ? b : a, b > a ? b : a};
        return scalar == EVCOLL_FLOAT ? (value_t){.f = (float) results[op]}
                                      : (value_t){.d = results[op]};
    }
    const size_t width = widths[scalar];
    const uint64_t a = widen(left, width);
    const uint64_t b = widen(right, width);
    /* Flipping the sign bit puts signed numbers in unsigned order. */
    const uint64_t sign = scalar < EVCOLL_UINT8 ? 1ULL << (8 * width - 1) : 0;
    const bool less = (a ^ sign) < (b ^ sign);
    const uint64_t results[EVCOLL_OPS] = {a + b, a * b, less ? a : b, less ? b : a, a & b,
                                          a | b, a ^ b, a && b,       a || b,       !a != !b};
    return truncate_to(results[op], width);
}

/* A quarter of the values are zero, for the logical operations; the rest overflow often. */
static void fill(unsigned char *buffer, evcoll_scalar_t scalar, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at < bytes; at += widths[scalar]) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        const uint64_t bits = seed >> 62 ? seed ^ seed >> 29 : 0;
        value_t value = truncate_to(bits, widths[scalar]);
        if (scalar == EVCOLL_FLOAT)
            value.f = (float) (bits % 20001) / 7 - 1000;
        if (scalar == EVCOLL_DOUBLE)
            value.d = (double) (bits % 20001) / 7 - 1000;
        memcpy(buffer + at, &value, widths[scalar]);
    }
}

/* `target` is 0 for `left`, 1 for `right` and 2 for a buffer of its own. */
static void check(evcoll_combine_fn *kernel, evcoll_op_t op, evcoll_scalar_t scalar, size_t bytes,
                  size_t offset, size_t target)
{
    static _Alignas(64) unsigned char buffers[3][ROOM];
    static unsigned char wanted[3][ROOM];
    const size_t starts[3] = {offset, 2 * offset, 3 * offset};
    const size_t width = widths[scalar];
    memset(buffers, 0xa5, sizeof buffers);
    fill(buffers[0] + starts[0], scalar, bytes, bytes);
    fill(buffers[1] + starts[1], scalar, bytes, ~bytes);
    memcpy(wanted, buffers, sizeof wanted);
    for (size_t at = 0; at < bytes; at += width) {
        value_t operands[2] = {{.u64 = 0}, {.u64 = 0}};
        for (size_t i = 0; i < 2; i++)
            memcpy(&operands[i], buffers[i] + starts[i] + at, width);
        const value_t result = expected(op, scalar, operands[0], operands[1]);
        memcpy(wanted[target] + starts[target] + at, &result, width);
    }
    kernel(NULL, buffers[target] + starts[target], buffers[0] + starts[0], buffers[1] + starts[1],
           bytes);
    if (memcmp(buffers, wanted, sizeof wanted) != 0)
        fail_msg("op %d, type %d, %zu bytes at offset %zu into buffer %zu", op, scalar, bytes,
                 offset, target);
}

static void check_shapes(evcoll_combine_fn *kernel, evcoll_op_t op, evcoll_scalar_t scalar)
{
    static const size_t counts[] = {0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129};
    static const size_t offsets[] = {0, 1, 16};
    for (size_t i = 0; i < sizeof offsets / sizeof offsets[0]; i++) {
        for (size_t target = 0; target < 3; target++) {
            for (size_t j = 0; j < sizeof counts / sizeof counts[0]; j++)
                check(kernel, op, scalar, counts[j] * widths[scalar], offsets[i], target);
            check(kernel, op, scalar, LONGEST, offsets[i], target);
        }
    }
}

static void kernels_agree_with_scalar_code(void **state)
{
    (void) state;
    for (evcoll_op_t op = 0; op < EVCOLL_OPS; op++) {
        for (evcoll_scalar_t scalar = 0; scalar < EVCOLL_SCALARS; scalar++) {
            evcoll_combine_fn *widest = NULL;
            for (evcoll_isa_t isa = 0; isa < EVCOLL_ISAS; isa++) {
                evcoll_combine_fn *kernel = evcoll_kernel_using(isa, op, scalar);
                if (kernel) {
                    check_shapes(kernel, op, scalar);
                    widest = kernel;
                }
            }
            assert_true(evcoll_kernel(op, scalar) == widest);
            assert_int_equal(widest != NULL, scalar < EVCOLL_FLOAT || op <= EVCOLL_OP_MAX);
        }
    }
}

static void there_is_no_kernel_for_others(void **state)
{
    (void) state;
    assert_true(evcoll_kernel(EVCOLL_OPS, EVCOLL_INT32) == NULL);
    assert_true(evcoll_kernel(EVCOLL_OP_SUM, EVCOLL_SCALARS) == NULL);
}

/* Otherwise a result would depend on where segments end. */
static void unordered_values_give_the_left_one_in_every_lane(void **state)
{
    (void) state;
    enum {
        COUNT = 23
    };
    const double pairs[][2] = {{NAN, 1}, {1, NAN}, {0.0, -0.0}, {-0.0, 0.0}};
    for (evcoll_op_t op = EVCOLL_OP_MIN; op <= EVCOLL_OP_MAX; op++) {
        for (size_t pair = 0; pair < sizeof pairs / sizeof pairs[0]; pair++) {
            double left[COUNT];
            double right[COUNT];
            for (size_t i = 0; i < COUNT; i++) {
                left[i] = pairs[pair][0];
                right[i] = pairs[pair][1];
            }
            evcoll_kernel(op, EVCOLL_DOUBLE)(NULL, right, left, right, sizeof left);
            assert_memory_equal(right, left, sizeof left);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_agree_with_scalar_code),
        cmocka_unit_test(there_is_no_kernel_for_others),
        cmocka_unit_test(unordered_values_give_the_left_one_in_every_lane),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
