"""Stage 1: run Python on symbols, and list its operations on a tape."""
