/* Runs the fuzz target without libFuzzer: on each file named, and on every truncation of it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/decision/file.h"
#include "core/decision/table.h"
#include "tests/fuzz/target.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        evcoll_error_t error;
        size_t length;
        char *text = evcoll_read_file(argv[i], EVCOLL_TABLE_MOST_BYTES, &length, &error);
        if (!text) {
            (void) fprintf(stderr, "%s\n", error.text);
            return EXIT_FAILURE;
        }
        (void) fprintf(stderr, "%s\n", argv[i]);
        /* Each input ends where the allocation does, so a sanitizer sees any read past it. */
        uint8_t *copy = malloc(length);
        if (!copy)
            abort();
        for (size_t size = 0; size <= length; size++)
            LLVMFuzzerTestOneInput(memcpy(copy + length - size, text, size), size);
        free(copy);
        free(text);
    }
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
