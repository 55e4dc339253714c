"""Stage 3: write a plan as LLVM's text, and have that made into machine code."""
