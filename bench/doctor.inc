# Checking an installation.

libtools_a_SOURCES += bench/processor.c bench/processor.h
