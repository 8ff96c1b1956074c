"""Print the share of each kind of hard request that a model of the example gets right."""

import argparse
from itertools import groupby
from pathlib import Path

from benchmarks.hard_requests.cases import answers
from router_model import Router


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="such as demo/model")
    found = list(answers(Router.load(parser.parse_args().model)))
    for kind, group in groupby(found, lambda one: one.kind):
        own = list(group)
        wrong = [one for one in own if not one.is_right]
        print(f"{kind}: {len(own) - len(wrong)} of {len(own)}")
        for one in wrong:
            print(f"    {one.request!r:.100} gave {one.found} ({one.confidence:.2f})")
    print(f"all: {sum(one.is_right for one in found)} of {len(found)}")


if __name__ == "__main__":
    main()
