# Timing.
