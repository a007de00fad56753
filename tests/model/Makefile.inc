# The schedule checker.
