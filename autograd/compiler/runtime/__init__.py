"""Stage 4: give machine code its memory and its threads, and run it."""
