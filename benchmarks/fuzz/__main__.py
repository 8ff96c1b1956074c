"""Fuzz one parser with atheris, from the extra `fuzz`. Other arguments go to libFuzzer.

The corpus and any input that fails are kept in benchmarks/.work/fuzz. To replay an input, name it.
"""

import argparse
import importlib
import os
import sys
import time
from pathlib import Path

import atheris

TARGETS = ("messages", "tags", "replies", "splitter", "frames")
WORK = Path(__file__).parents[1] / ".work" / "fuzz"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    asked, others = parser.parse_known_args()
    with atheris.instrument_imports(include=["router_model", "agent_reach", "gateway_plugin"]):
        target = importlib.import_module(f"benchmarks.fuzz.{asked.target}")

    (corpus := WORK / asked.target).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    end, runs = time.process_time() + asked.seconds, 0

    def check(data: bytes) -> None:
        nonlocal runs
        target.check(data)
        runs += 1
        if time.process_time() > end:
            print(f"No failure in {runs:,} inputs and {asked.seconds:.0f} s of CPU.", flush=True)
            os._exit(0)  # libFuzzer takes any other exit for a crash

    options = [f"-artifact_prefix={corpus}-", "-timeout=30", "-max_len=2048"]
    if tokens := getattr(target, "TOKENS", ()):  # a regular expression gives no coverage to follow
        lines = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in tokens)
        (dictionary := corpus.with_suffix(".dict")).write_text("".join(f'"{x}"\n' for x in lines))
        options.append(f"-dict={dictionary}")
    inputs = [] if any(not other.startswith("-") for other in others) else [str(corpus)]
    mutator = getattr(target, "mutate", None)
    atheris.Setup([sys.argv[0], *options, *others, *inputs], check, custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
