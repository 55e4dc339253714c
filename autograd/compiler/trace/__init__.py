"""Stage 1: run Python on symbols, and list its operations on a tape.

tape, lines, symbols, taking, backward    the numbers: what is computed
mirror, functions, classes, stand_ins, arrays, draws    a private copy of what a function reaches
trust                                     what may be used as it is, and what must be refused
script, outcome                           what each call reads, checks and writes
"""
