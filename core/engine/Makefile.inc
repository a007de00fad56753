# The engine.
