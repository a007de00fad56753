# Fuzzing the table reader.
