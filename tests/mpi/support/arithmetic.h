/* The data that tests send, and the tests' own arithmetic on it. All of it works on packed bytes.
 */
#ifndef EVCOLL_TESTS_MPI_ARITHMETIC_H
#define EVCOLL_TESTS_MPI_ARITHMETIC_H

#include "tests/mpi/support/typemap.h"

typedef enum {
    EVCOLL_OP_SUM,
    EVCOLL_OP_PROD,
    EVCOLL_OP_MAX,
    EVCOLL_OP_MIN,
    EVCOLL_OP_BAND,
    EVCOLL_OP_BOR,
    EVCOLL_OP_BXOR,
    EVCOLL_OP_LAND,
    EVCOLL_OP_LOR,
    EVCOLL_OP_LXOR,
    EVCOLL_OP_MAXLOC,
    EVCOLL_OP_MINLOC,
    /* User-defined, on any datatype whose size is a multiple of 32 bits. */
    EVCOLL_OP_ADD,     /* commutative */
    EVCOLL_OP_COMPOSE, /* of maps x -> ax + b, which is not; joining digits is the case a = 10 */
    EVCOLL_OPS
} evcoll_test_op_t;

/* The smallest thing that a test sends: a predefined type, or the record. */
typedef struct evcoll_atom evcoll_atom_t;

/* NULL past the last. */
const evcoll_atom_t *evcoll_atom_at(size_t index);
const evcoll_atom_t *evcoll_atom_of(MPI_Datatype predefined);
/* A struct of a char, a double, a short and a char: 12 bytes in an extent of 24. */
const evcoll_atom_t *evcoll_atom_record(void);
size_t evcoll_atom_size(const evcoll_atom_t *atom);
evcoll_typemap_t evcoll_atom_typemap(const evcoll_atom_t *atom);
bool evcoll_atom_allows(const evcoll_atom_t *atom, evcoll_test_op_t op);
bool evcoll_op_is_user(evcoll_test_op_t op);
/* Whether the order of combining can never show, whatever the values. */
bool evcoll_op_is_exact(evcoll_test_op_t op, const evcoll_atom_t *atom);

/* Values for which `op` is exact in any grouping. */
void evcoll_atoms_fill(const evcoll_atom_t *atom, evcoll_test_op_t op, evcoll_dice_t dice,
                       char *packed, size_t bytes);
/* left = left (op) right. */
void evcoll_atoms_fold(const evcoll_atom_t *atom, evcoll_test_op_t op, char *left,
                       const char *right, size_t bytes);
/* Gives equal numbers equal bytes: clears the sign of zero and a long double's padding. */
void evcoll_atoms_normalise(const evcoll_atom_t *atom, char *packed, size_t bytes);

const char *evcoll_op_name(evcoll_test_op_t op);
/* A user operation is new each time, and the caller frees it. */
MPI_Op evcoll_op_handle(evcoll_test_op_t op);
/* A user operation accepts only datatypes that are enrolled. */
void evcoll_op_enrol(const evcoll_typemap_t *map);
void evcoll_op_withdraw(const evcoll_typemap_t *map);

#endif
