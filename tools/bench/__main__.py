"""Prints a Markdown row for each measure: python -m tools.bench [NAME…]"""

import contextlib
import sys
import tempfile

from opseval.core.process import take_over
from tools.bench import calls, first_chunk, floods, forwarding, kills, small_things, soaks, trials

MEASURES = {
    "trials": trials.per_cpu_second,
    "described": trials.described_beside_portal,
    "world": small_things.world,
    "help": small_things.start_up,
    "search": small_things.lab_search,
    "proxy": forwarding.beside_mitmproxy,
    "model": first_chunk.delay,
    "waiting": soaks.waiting,
    "workers": soaks.workers,
    "floods": floods.peak_memory,
    "kills": kills.losses,
    "answering": calls.answering,
    "hearing": calls.hearing,
    "voicemails": calls.voicemails,
    "growth": soaks.growth,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - MEASURES.keys():
        sys.exit(f"unknown measure {min(unknown)}; choose from {', '.join(MEASURES)}")
    take_over()  # as the command does
    print("| Measure | Target | Found |\n|---|---|---|")
    for name in names or MEASURES:
        with tempfile.TemporaryDirectory(prefix="opseval-") as folder, contextlib.chdir(folder):
            for row in MEASURES[name]():
                print(row, flush=True)


main(sys.argv[1:])
