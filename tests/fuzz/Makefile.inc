# Fuzzing the table reader. `make check` replays the corpus with any compiler. `make fuzz` looks for
# new failures with Clang's libFuzzer, and leaves each in a file named crash-* or timeout-*; add it
# to the corpus with the fix.

check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c tests/fuzz/table.c tests/fuzz/target.h
tests_fuzz_replay_LDADD = $(CORE_LIBS)
CLI_TESTS += tests/fuzz/corpus.sh
EXTRA_DIST += tests/fuzz/corpus.sh tests/fuzz/corpus

FUZZ_CC = clang
FUZZ_SECONDS = 60
CLEANFILES += tests/fuzz/fuzzer

# The reader is compiled again with instrumentation; libcore.a supplies only the algorithms.
.PHONY: fuzz
fuzz: libcore.a
	$(MKDIR_P) tests/fuzz/found
	$(FUZZ_CC) $(AM_CPPFLAGS) -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all -o tests/fuzz/fuzzer $(top_srcdir)/tests/fuzz/table.c \
	    $(top_srcdir)/core/decision/*.c $(CORE_LIBS)
	tests/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=4096 -verbosity=0 \
	    -print_final_stats=1 tests/fuzz/found $(top_srcdir)/tests/fuzz/corpus
	rm -rf tests/fuzz/found
