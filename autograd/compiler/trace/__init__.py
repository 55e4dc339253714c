"""Stage 1: run Python on symbols, and list its operations on a tape.

the operations      lines, tape, backward; listing and blame put them in words
the numbers         kinds, symbols, converting, wholes, mixed; taking, choosing, dtypes
a private copy      mirror, functions, classes, values, stand_ins, arrays, draws
what is not copied  trust, replacements, uncopied
each later call     layouts, script, outcome
"""
