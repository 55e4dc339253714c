"""Marking: a student's own engine, and numbers worked by hand.

check_engine   members                          what the class calls its data, gradient and pass
               examination                      the order of the checks, and the score
               rules, traversal, combinations   checks of one operation, of backward(), of the whole
               operations, probes, watch        what is tried, and stopping an endless loop
               slopes, mistakes, findings       naming a mistake, and the report
               exercises                        an operation that a teacher sets
grade          exports, grading                 who handed in what; a process for each
               handed_in, sources, cells        a student's files, and the statements in them
               submission, loading              choosing the class, and running only what it needs
check_steps    steps, hints                     the verdicts, and guessing at a slip
               working, spreads                 all the numbers that honest rounding can give
"""

from autograd.tutor.examination import check_engine
from autograd.tutor.exercises import Exercise
from autograd.tutor.findings import EngineReport, Finding
from autograd.tutor.steps import Step, StepReport, check_steps

__all__ = [
    "EngineReport",
    "Exercise",
    "Finding",
    "Step",
    "StepReport",
    "check_engine",
    "check_steps",
]
