"""Runs a user's code, and gives up on it after a time."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from opseval.core.errors import OpsevalError

Result = TypeVar("Result")


class OutOfTime(OpsevalError):
    """The error of code that was still running at its time limit."""


def within(seconds: float, function: Callable[[], Result]) -> Result:
    """Returns or raises what the function does, or raises OutOfTime.

    It runs in a thread, since a check may share its module's state with the program that called opseval.
    """
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    if wait([outcome], seconds).done:
        return outcome.result()
    # This ends a busy loop, which would slow every later trial. A blocked thread ends once it wakes.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    )
    raise OutOfTime(f"it was still running at its time limit of {seconds:g} s")
