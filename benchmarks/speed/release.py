"""Compare `POST /route` on one core with another checkout's, on the same requests."""

import argparse
from pathlib import Path

from benchmarks.cases import rows_of
from benchmarks.speed.serving import compare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--logs", type=Path, required=True, help="the requests, each sent once")
    parser.add_argument("--checkout", type=Path, required=True)
    parser.add_argument("--its-model", type=Path, required=True, help="trained by that checkout")
    asked = parser.parse_args()
    bodies = [{"text": row.text} for row in rows_of(asked.logs)]
    for name, figure in compare(asked.model, asked.checkout, asked.its_model, bodies).items():
        print(f"{name}: {figure:.3g}" if figure < 100 else f"{name}: {figure:.0f}")


if __name__ == "__main__":
    main()
