"""The way in and out of a compiled call: one built-in function of Python's, which follows scripts.

Moving thousands of floats in and out of lists and Values would take Python far longer than the
arithmetic takes. So machine code does it, through Python's C interface. It holds Python's lock
and runs no Python, so a call takes effect whole or not at all, even for other threads and Ctrl-C.
"""
