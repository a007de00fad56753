# evhan's algorithms.
