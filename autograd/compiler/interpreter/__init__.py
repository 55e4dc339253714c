"""In place of stages 2 and 3, for long tapes: a list of steps that ready-made machine code runs."""
