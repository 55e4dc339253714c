"""Stage 2: gather a tape's operations into a few large steps, and place the checks."""
