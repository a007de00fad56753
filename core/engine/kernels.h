/* Vector reductions for the common operations and types.
 *
 * A kernel ignores its `operand` and takes buffers of any alignment. Integers wrap, and the logical
 * operations give 0 or 1. Where neither value is the smaller or the greater (a NaN, or zeros of
 * both signs), MIN and MAX give the left one. */
#ifndef EVCOLL_ENGINE_KERNELS_H
#define EVCOLL_ENGINE_KERNELS_H

#include "core/engine/call.h"

typedef enum {
    EVCOLL_OP_SUM,
    EVCOLL_OP_PROD,
    EVCOLL_OP_MIN,
    EVCOLL_OP_MAX,
    EVCOLL_OP_BAND,
    EVCOLL_OP_BOR,
    EVCOLL_OP_BXOR,
    EVCOLL_OP_LAND,
    EVCOLL_OP_LOR,
    EVCOLL_OP_LXOR,
    EVCOLL_OPS
} evcoll_op_t;

typedef enum {
    EVCOLL_INT8,
    EVCOLL_INT16,
    EVCOLL_INT32,
    EVCOLL_INT64,
    EVCOLL_UINT8,
    EVCOLL_UINT16,
    EVCOLL_UINT32,
    EVCOLL_UINT64,
    EVCOLL_FLOAT,
    EVCOLL_DOUBLE,
    EVCOLL_SCALARS
} evcoll_scalar_t;

typedef enum {
    EVCOLL_ISA_BASELINE, /* 16-byte vectors: SSE2, NEON, VSX */
    EVCOLL_ISA_AVX2,
    EVCOLL_ISA_AVX512,
    EVCOLL_ISAS
} evcoll_isa_t;

/* The widest kernel that this processor runs. NULL for a bitwise or logical operation on a
 * floating-point type, and for EVCOLL_OPS or EVCOLL_SCALARS, which may so stand for "another".
 * Takes a few nanoseconds; any thread may call it. */
evcoll_combine_fn *evcoll_kernel(evcoll_op_t op, evcoll_scalar_t scalar);

/* The same for one instruction set; NULL also if this processor lacks it. */
evcoll_combine_fn *evcoll_kernel_using(evcoll_isa_t isa, evcoll_op_t op, evcoll_scalar_t scalar);

#endif
