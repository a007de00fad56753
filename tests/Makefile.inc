# How the tests run: from the build tree, with nothing installed. `make check` runs every suite and
# `make check-SUITE` one of them. A test that exits with 77 is skipped.

TESTS = $(MPI_TESTS) $(MODEL_TESTS) $(CLI_TESTS)
if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

EXTRA_DIST += tests/lib.sh
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
    export EVCOLL_BUILD="$(abs_top_builddir)" EVCOLL_SOURCE="$(abs_top_srcdir)" \
    PATH="$(abs_top_builddir):$$PATH";

.PHONY: check-unit check-model check-mpi check-cli
check-unit:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(UNIT_TESTS)'
check-model:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(MODEL_TESTS)'
check-mpi:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(MPI_TESTS)'
check-cli:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(CLI_TESTS)'
