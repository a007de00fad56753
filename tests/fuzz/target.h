/* What libFuzzer, or replay.c in its place, calls for each input. */
#ifndef EVCOLL_TESTS_FUZZ_TARGET_H
#define EVCOLL_TESTS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
