"""The `embedlab` command. Each verb is a module, imported only when it is used."""

import argparse
import atexit
import gc
import io
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from embedlab import distributed
from embedlab.console import discard, printable, surviving_a_closed_pipe
from embedlab.errors import UserError

_VERBS = {
    "train": "train a model and save the run",
    "tune": "search for the best settings",
    "reproduce": "run a paper's table",
    "predict": "ask a run about nodes, users or texts",
    "similar": "list a name's nearest neighbours in a run",
    "export": "write a run's vectors for other tools",
    "report": "write a page and figures for a run or a study",
    "crawl": "collect a graph of Wikipedia's See also links",
}
_LONG_JOBS = ("train", "tune", "reproduce", "crawl")  # what they save matters, read or not
_RANK_0_FIRST = 3  # seconds


def _skip_the_last_sweep() -> None:
    if "triton" not in sys.modules:  # which would print pages about what was not freed
        gc.freeze()


def _is_from_users_code(error: Exception) -> bool:
    from embedlab.config.imports import is_users_file

    return any(is_users_file(frame.filename) for frame in traceback.extract_tb(error.__traceback__))


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    # Importing torch makes a million lasting objects. Sweeping them again and again, and once more
    # at the end, would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(_skip_the_last_sweep)
    verbs = "\n".join(f"  {verb:<11}{summary}" for verb, summary in _VERBS.items())
    parser = argparse.ArgumentParser(
        prog="embedlab",
        usage="embedlab VERB [--help] ...",
        description=f"verbs:\n{verbs}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("verb", choices=_VERBS, metavar="VERB", help=argparse.SUPPRESS)
    verb = parser.parse_args(arguments[:1] or ["--help"]).verb

    module = import_module(f"embedlab.cli.{verb}")
    parser = argparse.ArgumentParser(
        prog=f"embedlab {verb}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    module.add_arguments(parser)
    options = parser.parse_intermixed_args(arguments[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with surviving_a_closed_pipe() if verb in _LONG_JOBS else nullcontext():
            module.run(options)
            sys.stdout.flush()
    except (UserError, OSError) as error:
        if isinstance(error, BrokenPipeError) and verb not in _LONG_JOBS:  # `| head` has enough
            discard(sys.stdout)
            return 0
        if isinstance(error, OSError) and _is_from_users_code(error):
            raise
        if distributed.rank():  # if rank 0 has failed too, it says why, and torchrun ends this one
            time.sleep(_RANK_0_FIRST)
        with surviving_a_closed_pipe():
            print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
