/* The reduction kernels, written once in the vector extension of GCC and Clang, so that they are
 * vectors at any optimisation level and on any processor. */
#include "core/engine/kernels.h"

#include <stdbool.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

/* A comparison of vectors gives all ones or all zeros in each lane. `value_t` is the vector type of
 * the loop that these expand in, and `bits_t` the unsigned one of the same shape. */
#define PICK(condition, yes, no)                                                                   \
    ((value_t) (((bits_t) (condition) & (bits_t) (yes)) | (~(bits_t) (condition) & (bits_t) (no))))
#define TRUTH(condition) ((bits_t) (condition) &1)

#define SUM(a, b) ((a) + (b))
#define PROD(a, b) ((a) * (b))
#define MIN(a, b) PICK((b) < (a), b, a)
#define MAX(a, b) PICK((b) > (a), b, a)
#define BAND(a, b) ((a) & (b))
#define BOR(a, b) ((a) | (b))
#define BXOR(a, b) ((a) ^ (b))
#define LAND(a, b) TRUTH(((a) != 0) & ((b) != 0))
#define LOR(a, b) TRUTH(((a) | (b)) != 0)
#define LXOR(a, b) TRUTH(((a) != 0) ^ ((b) != 0))

/* Combines from `done` on, while `width` bytes are left. Lanes are never promoted to int, so
 * unsigned ones wrap. Both loads come before the store, which lets `to` be either operand. */
#define SWEEP(op, type, bits, width)                                                               \
    for (; bytes - done >= (width); done += (width)) {                                             \
        typedef type value_t __attribute__((vector_size(width), aligned(1), may_alias));           \
        typedef bits bits_t __attribute__((vector_size(width), unused));                           \
        const value_t a = *(const value_t *) ((const char *) left + done);                         \
        const value_t b = *(const value_t *) ((const char *) right + done);                        \
        *(value_t *) ((char *) to + done) = op(a, b);                                              \
    }

/* Out of line, so that the wide kernels share one copy for their remainders. */
#define BASELINE_KERNEL(op, type, bits)                                                            \
    __attribute__((noinline)) static void op##_##type##_baseline(                                  \
        void *operand, void *to, const void *left, const void *right, size_t bytes)                \
    {                                                                                              \
        (void) operand;                                                                            \
        size_t done = 0;                                                                           \
        SWEEP(op, type, bits, 16)                                                                  \
        SWEEP(op, type, bits, sizeof(type))                                                        \
    }

/* Compilers do not always clear the upper halves of the vector registers before a tail call, and
 * while those are in use, all the program's SSE code runs slower. */
#define WIDE_KERNEL(op, type, bits, isa, features, width)                                          \
    __attribute__((target(features))) static void op##_##type##_##isa(                             \
        void *operand, void *to, const void *left, const void *right, size_t bytes)                \
    {                                                                                              \
        if (bytes < (width)) {                                                                     \
            op##_##type##_baseline(operand, to, left, right, bytes);                               \
            return;                                                                                \
        }                                                                                          \
        size_t done = lead_in(to, bytes, width) / sizeof(type) * sizeof(type);                     \
        if (done > 0)                                                                              \
            op##_##type##_baseline(operand, to, left, right, done);                                \
        SWEEP(op, type, bits, width)                                                               \
        __builtin_ia32_vzeroupper();                                                               \
        op##_##type##_baseline(operand, (char *) to + done, (const char *) left + done,            \
                               (const char *) right + done, bytes - done);                         \
    }

#ifdef __x86_64__
/* The bytes before `to` is aligned, if there are enough after them to repay a separate start. A
 * vector that straddles two cache lines costs double, and malloc aligns to only 16 bytes. */
static inline size_t lead_in(const void *to, size_t bytes, size_t width)
{
    enum {
        WORTH_ALIGNING = 2048
    };
    return bytes < WORTH_ALIGNING ? 0 : -(uintptr_t) to % width;
}

#define KERNELS(op, type, bits)                                                                    \
    BASELINE_KERNEL(op, type, bits)                                                                \
    WIDE_KERNEL(op, type, bits, avx2, "avx2", 32)                                                  \
    WIDE_KERNEL(op, type, bits, avx512, "avx512f,avx512bw,avx512dq", 64)
#define ENTRY(op, type) op##_##type##_baseline, op##_##type##_avx2, op##_##type##_avx512
#else
#define KERNELS(op, type, bits) BASELINE_KERNEL(op, type, bits)
#define ENTRY(op, type) op##_##type##_baseline
#endif

#define INTEGER_KERNELS(op, sign)                                                                  \
    KERNELS(op, sign##8_t, uint8_t)                                                                \
    KERNELS(op, sign##16_t, uint16_t)                                                              \
    KERNELS(op, sign##32_t, uint32_t)                                                              \
    KERNELS(op, sign##64_t, uint64_t)
#define REAL_KERNELS(op)                                                                           \
    KERNELS(op, float, uint32_t)                                                                   \
    KERNELS(op, double, uint64_t)

/* NOLINTEND(bugprone-macro-parentheses) */

/* In two's complement only MIN and MAX care about the sign. The rest use the unsigned kernels for
 * signed types too, whose overflow would be undefined. */
INTEGER_KERNELS(SUM, uint)
INTEGER_KERNELS(PROD, uint)
INTEGER_KERNELS(MIN, uint)
INTEGER_KERNELS(MIN, int)
INTEGER_KERNELS(MAX, uint)
INTEGER_KERNELS(MAX, int)
INTEGER_KERNELS(BAND, uint)
INTEGER_KERNELS(BOR, uint)
INTEGER_KERNELS(BXOR, uint)
INTEGER_KERNELS(LAND, uint)
INTEGER_KERNELS(LOR, uint)
INTEGER_KERNELS(LXOR, uint)
REAL_KERNELS(SUM)
REAL_KERNELS(PROD)
REAL_KERNELS(MIN)
REAL_KERNELS(MAX)

#define INTEGERS(op, sign)                                                                         \
    [EVCOLL_INT8] = {ENTRY(op, sign##8_t)}, [EVCOLL_INT16] = {ENTRY(op, sign##16_t)},              \
    [EVCOLL_INT32] = {ENTRY(op, sign##32_t)}, [EVCOLL_INT64] = {ENTRY(op, sign##64_t)},            \
    [EVCOLL_UINT8] = {ENTRY(op, uint8_t)}, [EVCOLL_UINT16] = {ENTRY(op, uint16_t)},                \
    [EVCOLL_UINT32] = {ENTRY(op, uint32_t)}, [EVCOLL_UINT64] = {ENTRY(op, uint64_t)}
#define REALS(op) [EVCOLL_FLOAT] = {ENTRY(op, float)}, [EVCOLL_DOUBLE] = {ENTRY(op, double)}

static evcoll_combine_fn *const kernels[EVCOLL_OPS][EVCOLL_SCALARS][EVCOLL_ISAS] = {
    [EVCOLL_OP_SUM] = {INTEGERS(SUM, uint), REALS(SUM)},
    [EVCOLL_OP_PROD] = {INTEGERS(PROD, uint), REALS(PROD)},
    [EVCOLL_OP_MIN] = {INTEGERS(MIN, int), REALS(MIN)},
    [EVCOLL_OP_MAX] = {INTEGERS(MAX, int), REALS(MAX)},
    [EVCOLL_OP_BAND] = {INTEGERS(BAND, uint)},
    [EVCOLL_OP_BOR] = {INTEGERS(BOR, uint)},
    [EVCOLL_OP_BXOR] = {INTEGERS(BXOR, uint)},
    [EVCOLL_OP_LAND] = {INTEGERS(LAND, uint)},
    [EVCOLL_OP_LOR] = {INTEGERS(LOR, uint)},
    [EVCOLL_OP_LXOR] = {INTEGERS(LXOR, uint)},
};

/* The compiler's run-time library asks the processor and the kernel once, at load time. */
static evcoll_isa_t widest_isa(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return EVCOLL_ISA_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return EVCOLL_ISA_AVX2;
#endif
    return EVCOLL_ISA_BASELINE;
}

evcoll_combine_fn *evcoll_kernel_using(evcoll_isa_t isa, evcoll_op_t op, evcoll_scalar_t scalar)
{
    const bool exists = isa <= widest_isa() && op < EVCOLL_OPS && scalar < EVCOLL_SCALARS;
    return exists ? kernels[op][scalar][isa] : NULL;
}

evcoll_combine_fn *evcoll_kernel(evcoll_op_t op, evcoll_scalar_t scalar)
{
    return evcoll_kernel_using(widest_isa(), op, scalar);
}
