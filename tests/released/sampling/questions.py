"""The bodies of `POST /route` that a sample is asked, by kind. They are model-written."""

import random

from world import CORRECTIONS, LOGGED, conversation, sentence

_LOG = "\n".join(f"2026-01-0{n} 12:00:0{n} WARN [pool-{n}] retry={n} code=50{n}" for n in range(9))
_PROSE = "The moon is old and the match was long, so nobody could say who won it. " * 9
_TABLE = "\n".join(f"| {n} | {n * 37} | {n * 911} |" for n in range(30))


def _texts(*texts, **fields):
    return [{"text": text, **fields} for text in texts]


def _conversations(*each, **fields):
    return [{"messages": conversation(*texts), **fields} for texts in each]


def _plain():
    chance = random.Random(1)
    languages = (False, False, True)
    return [sentence(agent, chinese, chance) for agent in LOGGED for chinese in languages]


QUESTIONS = {
    "plain": _texts(*_plain(), "soup on the lunch menu", "午饭菜单", "invoice", "航班"),
    "own threshold": _texts(
        "contract", "the clause for the hotel contract", "patent joke moon", "合同条款和发票"
    ),
    "not good at": _texts("salary and bonus payment", "my bonus payment is wrong", "工资付款"),
    "two agents": _texts(
        *("invoice flight", "rain meeting", "laptop contract", "发票酒店", "会议下雨"),
        *("please check the refund price and hotel taxi", "wifi storm agenda"),
        "invoice flight rain laptop meeting contract",
    ),
    "spelling": _texts(
        *("my pasword prniter is wrong", "hotel fligth taxi", "show me the invocie for the refnud"),
        *("ＲＥＦＵＮＤ　ＩＮＶＯＩＣＥ", "請問發票退款怎麼辦", "meet\u200bing   AGENDA\n"),
        *("帮我查一下 wifi password", "snow ❄️ forecast!!!"),
    ),
    "off topic": _texts(
        *("who won the match", "how do penguins sleep", "qwv xkcd zzz", "谁赢了比赛", "写一首诗"),
        *("счёт на оплату", "refund invoice tax счёт", "12345", "???", "🙂", "yes please"),
        "refund invoice tax of the roman empire",
    ),
    "blank": [
        *_texts("", " \n\u200b"),
        *_texts("", context={"task": {"type": "export"}}),
        *_texts("", context={"user": {"tier": "vip"}}),
        *_texts("", agents=["travel"]),
        {"messages": [{"role": "system", "content": "invoice refund"}]},
        {"messages": [{"role": "user", "content": None}]},
    ],
    "rules": [
        *_texts("hotel flight outage", "酒店断网了", "my C++ invoice", "hotel flight outage drill"),
        *_texts("outages of rain and snow", "zz-123", "ＺＺ-４５６", "urgent ZZ-123", "很紧急"),
        *_texts("urgent flight hotel taxi", "ZZ-12", "urgent invoice flight"),
    ],
    "context": [
        *_texts("refund invoice", "outage", context={"user": {"tier": "VIP"}}),
        *_texts("rain snow", context={"tags": ["new", "sev1"]}),
        *_texts("qwv", "rain snow wind", context={"task": {"type": "csv_export"}}),
        *_texts("qwv", context={"user": {"tier": "basic"}, "task": 3}),
    ],
    "agents": [
        *_texts("refund invoice tax", "invoice flight", "ZZ-123", agents=["travel", "天气"]),
        *_texts("refund invoice tax", "qwv", agents=["billing", "general"]),
        *_texts("rain snow outage", agents=["天气"]),
        *_texts("rain snow", agents=["nobody"]),
        *_texts("rain snow", agents=[]),
        *_texts("laptop contract", top_k=1),
        *_texts("laptop contract", top_k=7, session_id="s-1"),
    ],
    "conversation": [
        *_conversations(
            ("rain forecast today", "It is sunny.", "and tomorrow"),
            ("帮我查一下航班和酒店", "好", "那明天呢"),
            ("my invoice refund", "Done.", "yes please", "Done.", "what about last month"),
            ("my invoice refund", "Done.", "i need help with my laptop password"),
            ("会议日程", "好", "请问合同条款怎么办"),
            ("meeting agenda", "Done.", "tell me a joke"),
            ("tell me a joke", "No.", "yes please"),
            ("printer wifi", "Which printer?"),
            ("hotel taxi", "Done.", "the price"),
            ("hotel taxi", "Done.", "outage"),
            ("wifi login", "Done.", "storm wind", "Done.", "好的"),
        ),
        *_conversations(("rain forecast", "Sunny.", "and tomorrow"), agents=["travel", "general"]),
        {
            "messages": [
                {"role": "system", "content": "You know each contract and lawsuit."},
                {
                    "role": "user",
                    "content": [{"type": "image_url"}, {"type": "text", "text": "visa luggage"}],
                },
                {"role": "tool", "content": "invoice refund"},
            ]
        },
        {"text": "invoice refund", "messages": conversation("frost cloud")},
    ],
    "paste": _texts(
        f"my server login is wrong\n{_LOG}",
        f"{_LOG}\nplease check the invoice and refund tax",
        f"{_LOG}\n\nshow me the agenda for the meeting\n\n{_TABLE}",
        f"hi\n帮我查一下合同和条款\n{_TABLE}",
        f"{_TABLE}\nwhat about the rain forecast today\nthanks",
        f"Can you look at this flight ticket? {_PROSE}",
        f"{_PROSE}{_PROSE}My printer password is wrong.",
        _LOG,
        # In these two the paste itself is some agent's work, and competes with the ask.
        "what about the rain\n" + "please check the invoice and refund tax, " * 7,
        "qwv xkcd\n" + "show me the flight for the hotel\n" * 8 + "hotel invoice",
        "refund invoice " * 30,
    ),
    "split": [
        *_texts(
            "check the invoice refund and then show me the flight hotel",
            "帮我查一下航班酒店，然后看会议日程",
            "rain forecast today; my laptop password is wrong; also the meeting agenda",
            "check the invoice refund and the payment receipt",
            "my printer login, the hotel taxi",
            "show me the flight hotel; check the invoice refund; rain forecast today",
            "my laptop password is wrong; check the invoice refund; rain forecast today",
            "tell me a joke and then the storm forecast",
            "wifi password outage and also the hotel flight",
            "",
            split=True,
        ),
        *_texts("invoice refund and flight hotel", split=True, agents=["travel"]),
        *_conversations(("hi", "Hello.", "snow wind today and contract clause now"), split=True),
    ],
    "correction": [
        *({key: row[key] for key in ("text", "messages") if key in row} for row in CORRECTIONS),
        *_texts("ＨＯＴＥＬ  invoice for the flight", "會議電腦怎麼辦"),
        *_texts("hotel invoice for the flight?", "rain refund now please"),
        *_texts("send the receipt to ann@example.com or 138 0013 8000"),
        *_texts("my laptop " + "x y " * 700 + "z " * 50 + "x y " * 700 + "is wrong"),
        *_conversations(
            ("printer login", "Another answer.", "and the other one"),
            ("frost", "d", "snow", "e", "wind", "f", "storm"),
            ("wifi login", "Done.", "and the other one"),
        ),
    ],
    "explain": [
        *_texts(*_plain()[::2], "invoice flight", "urgent qwv", "酒店断网", "", explain=True),
        *_texts("Hotel Invoice for the flight", f"my server login\n{_LOG}", explain=True),
        *_texts("hotel taxi invoice", explain=True, agents=["billing"]),
        *_conversations(("rain forecast today", "Sunny.", "and tomorrow"), explain=True),
    ],
}

AFTER_ADDING = [
    *_texts("i need help with my parking permit", "garage barrier", "帮我查一下泊位和通道"),
    *_texts("airport parking", "my pakring premit", "my salary payslip is wrong", "pension"),
    *_texts("parking invoice", "who won the match", "Hotel Invoice for the flight", *_plain()[::3]),
    *_texts("garage permit now and then the flight hotel", split=True),
    *_texts("bicycle garage", "refund invoice tax now", explain=True),
    *_conversations(("my garage permit", "Done.", "and tomorrow")),
]
