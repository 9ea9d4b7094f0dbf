"""Every verb, on a small and a larger input: from the shell with a cold and then a warm kernel
cache, and from a warm Python process. The other benchmarks hold the peers."""

import contextlib
import io
import os
import tempfile
from functools import partial

from embedlab.cli.main import main
from timing import process, timed

COMMANDS = [
    "--help",
    "train model=gcn dataset=karate",
    "train model=gcn dataset=pubmed output_dir=RUN/gcn",
    "train model=deepwalk dataset=lesmis output_dir=RUN/small",
    "train model=deepwalk output_dir=RUN/walks",
    "train model=hetero_link dataset=southern_women",
    "train model=hetero_link output_dir=RUN/movies",
    "train model=embedding_bag dataset=phrases",
    "train model=embedding_bag output_dir=RUN/text",
    "tune model=gcn trials=10",
    "reproduce table=gcn_table2 rows=GCN runs=3",
    "predict RUN/gcn",
    "predict RUN/movies 42",
    "predict RUN/movies --liked 1",
    "predict RUN/text dull",
    "similar RUN/walks robotics",
    "export RUN/small",
    "export RUN/walks",
    "report RUN/small",
    "report RUN/walks",
]


def in_python(arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        assert main(arguments) == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        for number, command in enumerate(COMMANDS):
            cold, warm, inside = (command.replace("RUN", f"{home}/{way}").split() for way in "abc")
            os.environ["NUMBA_CACHE_DIR"] = f"{home}/cache{number}"
            times = [process("-m", "embedlab", *arguments) for arguments in (cold, warm)]
            times.append(timed(partial(in_python, inside)))
            print(
                f"| `{command.split(' output_dir')[0]}` |",
                *(f"{t.seconds:.2f} s |" for t in times),
                flush=True,
            )
