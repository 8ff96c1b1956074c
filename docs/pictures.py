"""Make the pictures in docs/images: `python -m docs.pictures MODEL`, or `make pictures`.

MODEL is a bundle trained on the example workspace. The script serves it, sends it the example's
test requests, and takes screenshots of the real console and of the report of `evaluate`.
"""

import argparse
import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import httpx
from PIL import Image
from playwright.sync_api import Page, ViewportSize

from tests.support.browser import page_at
from tests.support.processes import ROOT, eventually, run, service

_IMAGES = ROOT / "docs" / "images"
_TEST_ROWS = ROOT / "data" / "test" / "requests.jsonl"
_VIEWPORT: ViewportSize = {"width": 1220, "height": 1070}
_README_HEIGHT = 775  # down to the words that mattered, so that it fits the first screen
_SAMPLE = 100
# For each README: the picture's name, the browser's locale and the request that is typed.
_CONSOLES = (
    ("console", "en-US", "How do I get reimbursed for a taxi to the airport?"),
    ("console.zh", "zh-CN", "出差打车的费用怎么报销？"),
)


def _save(page: Page, name: str) -> None:
    """A palette of 256 colours keeps the file small."""
    picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, dither=Image.Dither.NONE).save(_IMAGES / f"{name}.png", optimize=True)


@contextmanager
def _signed_in(url: str, key: str, locale: str = "en-US") -> Iterator[Page]:
    with page_at(url, locale) as page:
        page.set_viewport_size(_VIEWPORT)
        page.locator("input[type=password]").fill(key)
        page.keyboard.press("Enter")
        yield page


def _label_the_sample(client: httpx.Client, truth: dict[str, str]) -> None:
    for card in client.get(f"/console/api/queue?mode=sample&limit={_SAMPLE}").json()["groups"]:
        (drawn,) = card["members"]
        label = {"decision_ids": [drawn["decision_id"]], "agent": truth[drawn["text"]]}
        client.post("/console/api/label", json=label | {"sampled": True}).raise_for_status()


def _picture_consoles(model: Path, scratch: Path) -> None:
    rows = list(map(json.loads, _TEST_ROWS.read_text("utf-8").splitlines()))
    rows = [row for row in rows if "text" in row]
    requests = [{"text": row["text"]} for row in rows]
    key = secrets.token_hex()
    headers = {"Authorization": f"Bearer {key}"}
    with (
        service(model, "--store", scratch / "store.db", REACH_ADMIN_KEYS=key) as started,
        httpx.Client(base_url=started.url, headers=headers, timeout=60) as client,
    ):
        client.post("/route/batch", json={"requests": requests}).raise_for_status()
        eventually(lambda: client.get("/console/api/traffic").json()["decisions"] == len(requests))
        for name, locale, text in _CONSOLES:
            with _signed_in(f"{started.url}/console#playground", key, locale) as page:
                page.locator("textarea").fill(text)
                page.keyboard.press("Enter")
                page.locator("#result strong").wait_for()
                page.set_viewport_size({**_VIEWPORT, "height": _README_HEIGHT})
                _save(page, name)
        _label_the_sample(client, {row["text"]: row["agent"] for row in rows})
        with _signed_in(f"{started.url}/console#traffic", key) as page:
            page.locator(".bar").first.wait_for()
            _save(page, "traffic")


def _picture_report(model: Path, scratch: Path) -> None:
    report = scratch / "report.html"
    run("evaluate", model, "--logs", _TEST_ROWS, "--report", report, cwd=scratch)
    with page_at(report.as_uri()) as page:
        page.set_viewport_size(_VIEWPORT)
        # The figures and the reliability plot say more at a glance than the advice above them.
        page.get_by_role("heading", name="Figures").evaluate(
            "heading => scrollTo(0, heading.offsetTop - 16)"
        )
        _save(page, "report")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    model = parser.parse_args().model.resolve()
    _IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        _picture_consoles(model, Path(scratch))
        _picture_report(model, Path(scratch))


if __name__ == "__main__":
    main()
