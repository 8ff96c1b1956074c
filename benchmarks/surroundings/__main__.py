"""Route real requests inside model-written surroundings, such as a client's tags or a trail."""

from benchmarks.cases import bundle_of
from benchmarks.suite import parse_with_bundle_options, parser_for
from benchmarks.surroundings.accuracy import surrounded_figures
from benchmarks.surroundings.requests import KINDS, KINDS_APART, load_sample
from benchmarks.targets import markdown
from router_model import Router

SETS = ("clinc150", "massive_zh_2000")

_TITLES = {
    "mean_right": "still right, mean of the kinds",
    "mean_wrong": "sent to a wrong agent",
    "calibration_error": "calibration error",
    **{f"{kind}_right": title for kind, title in KINDS.items()},
    **{f"{kind}_right": f"outside the mean: {title}" for kind, title in KINDS_APART.items()},
}


def main() -> None:
    parser = parser_for(__doc__, SETS)
    parser.add_argument("--rows", type=int, default=300, help="rows for each kind of surrounding")
    asked, found = parse_with_bundle_options(parser), {}
    for name in asked.only:
        router = Router.load(asked.model or bundle_of(name))
        sample = load_sample(asked.data, name, asked.split)
        found[name] = surrounded_figures(router, sample, asked.rows)
    rows = {title: {name: found[name][key] for name in found} for key, title in _TITLES.items()}
    print(*markdown(rows, {name: (name, ".1%") for name in found}), sep="\n")


if __name__ == "__main__":
    main()
