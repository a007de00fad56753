# How the tests run: from the build tree, with nothing installed. `make check` runs every suite and
# `make check-SUITE` one of them. A test that exits with 77 is skipped.

TESTS = $(MPI_TESTS) $(MODEL_TESTS) $(CLI_TESTS) tests/docs.sh
if HAVE_CMOCKA
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
endif

check_PROGRAMS += tests/program
tests_program_CPPFLAGS = $(MPI_PROGRAM_CPPFLAGS)
tests_program_LDADD = $(MPI_LIBS)

EXTRA_DIST += tests/lib.sh tests/docs.sh
TEST_EXTENSIONS = .sh
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = \
    export EVCOLL_BUILD="$(abs_top_builddir)" EVCOLL_SOURCE="$(abs_top_srcdir)" \
    PATH="$(abs_top_builddir):$$PATH";

.PHONY: check-unit check-model check-mpi check-cli check-docs
check-unit:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(UNIT_TESTS)'
check-model:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(MODEL_TESTS)'
check-mpi:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(MPI_TESTS)'
check-cli:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(CLI_TESTS)'
check-docs:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS=tests/docs.sh

# What .ci/lint hands to clang-tidy: enough for any file of the tree.
.PHONY: lint-flags
lint-flags: $(BUILT_SOURCES) config.h folders.h
	@echo $(PLUGIN_CPPFLAGS) $(SIMGRID_CFLAGS) $(CPPFLAGS) -std=c11
