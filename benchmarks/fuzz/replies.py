"""The reader of offers and replies: a reply names one of the items, or none."""

from router_model.text.choices import affirmed, offer_in, overlaps, place_in

SEEDS = [
    text.encode()
    for text in (
        "Pick:\n1. rain\n2) snow\n- hail\nWhich one?\0not the first, 2nd please",
        "请选择：①雨；二、雪 b. 风\0不是前者，第三个",
        "Rain, hail or snow?\0option b, the middle one",
    )
]
TOKENS = ["\0", "\n1. ", "\n2. ", "\n- ", " or ", "还是", "第", "十", "②", "last", "not ", "one"]


def check(data: bytes) -> None:
    turn, _, reply = data.decode(errors="ignore").partition("\0")
    for count in (None, 3):
        if items := offer_in(turn, count).items:
            assert place_in(affirmed(reply), len(items)) in (None, *range(len(items)))
            assert all(0 <= share <= 1 for share in overlaps(affirmed(reply), items))
