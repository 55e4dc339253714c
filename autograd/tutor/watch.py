"""Running a student's code so that an endless loop ends.

Lines are counted, not seconds, so a busy machine cannot change a verdict.
"""

import dis
import sys
import traceback
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

PROBE_FILE = "<example>"
FIRST_ALLOWANCE = 1_000_000  # a small graph takes some hundreds of lines
LATER_ALLOWANCE = 10_000  # once an engine has looped, it is not waited for so long again
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])


class Runaway(BaseException):
    """Stops code that has used up its lines. ``except Exception`` does not catch it.

    Python stops tracing when a tracer raises. So if a bare ``except:`` swallows this, it calls
    its argument as it is thrown away, and the next line is stopped in turn.
    """

    def __del__(self) -> None:
        self.args[0](sys._getframe().f_back)


class Watch:
    """Keeps, of the latest run, the count of `lines` and the functions that the engine `called`."""

    def __init__(self, allowance: int = FIRST_ALLOWANCE) -> None:
        self.lines = 0
        self.called: set[CodeType] = set()
        self._longest = 0
        self._allowance = allowance

    def run(self, action: Callable[[], object]) -> BaseException | None:
        """Call `action`, and return what it raised. Only Ctrl-C gets through."""
        # An engine with a global tape gets slower as the tape grows; that is no endless loop.
        limit = self._allowance + 10 * self._longest
        lines, called, running = 0, set(), True

        def count(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal lines
            lines += 1
            if lines > limit:
                if not _importing(frame):
                    self._allowance = LATER_ALLOWANCE
                    raise Runaway(resume)
                lines = 0
            return count

        def enter(frame: FrameType, event: str, argument: object) -> Any:
            if frame.f_globals.get("__package__") == __package__:
                return None
            if frame.f_back and frame.f_back.f_code.co_filename != PROBE_FILE:
                called.add(frame.f_code)
            if _JUMP_TO_ITSELF in frame.f_code.co_code:
                frame.f_trace_opcodes = True  # `while True: pass` never starts a new line
            return count

        def resume(frame: FrameType | None) -> None:
            if running and frame:
                frame.f_trace = count
                sys.settrace(enter)

        debugger = sys.gettrace()
        try:
            sys.settrace(enter)
            action()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return error
        finally:
            running = False
            sys.settrace(debugger)
            self.lines, self.called = lines, called
        self._longest = max(self._longest, lines)
        return None


def _importing(frame: FrameType) -> bool:
    """A method may import a large library when it is first called."""
    return any("importlib._boot" in f.f_code.co_filename for f, _ in traceback.walk_stack(frame))
