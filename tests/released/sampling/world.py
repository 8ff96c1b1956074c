"""What a sample bundle is trained on: seven agents, in English and Chinese. It is model-written."""

import json
import random
import string

TOPICS = {
    "billing": (
        "invoice refund payment charge receipt price card tax",
        "发票 退款 付款 收据 价格 账单",
    ),
    "travel": (
        "flight hotel train airport visa luggage taxi ticket",
        "航班 酒店 火车 签证 行李 出差",
    ),
    "天气": ("rain snow wind sunny storm forecast cloud frost", "下雨 下雪 刮风 晴天 气温 台风"),
    "it_support": (
        "laptop password printer wifi monitor keyboard server login",
        "电脑 密码 打印 网络 键盘 登录",
    ),
    "calendar": (
        "meeting schedule agenda invite reminder room slot workshop",
        "会议 日程 邀请 提醒 安排 时间",
    ),
    "legal": (
        "contract lawsuit clause patent licence court lawyer trademark",
        "合同 诉讼 条款 专利 律师 商标",
    ),
    "canteen": ("lunch menu soup noodles salad coffee", "午饭 菜单 面条 咖啡"),
    "parking": ("parking garage permit barrier bicycle", "停放 泊位 通道"),
    "payroll": ("salary bonus payslip pension overtime", "工资 奖金 薪水"),
}
LOGGED = ("billing", "travel", "天气", "it_support", "calendar", "legal")
ENGLISH = (
    "please check the {} and {} {}",
    "i need help with my {} {}",
    "what about the {} {} today",
    "can you look at this {} {} {}",
    "show me the {} for the {}",
    "my {} {} is wrong",
    "{} {} {} now",
)
CHINESE = ("帮我查一下{}和{}", "请问{}{}怎么办", "我想看{}的{}{}", "{}{}有问题", "今天的{}{}")
FOLLOW_UPS = ("and tomorrow", "yes please", "what about last month", "那明天呢", "好的", "再来一次")
OFF_TOPIC = ("who won the match", "tell me a joke", "how old is the moon", "讲个笑话", "谁赢了比赛")
# Each way of telling whether two requests are the same treats some of these in its own way.
SPELLINGS = ("ＯＫ　{}", " {} \n Now ", "請問{}", "{}?!", "{} 42", "{}\u200b ann@example.com")

CAPABILITIES = [
    {
        "name": "billing",
        "description": "Handles each invoice, refund and payment. 处理发票和退款。",
        "not_good_at": ["salary and bonus payment", "工资付款"],
    },
    {"name": "travel", "good_at": ["flight and hotel"], "examples": ["a taxi to the airport"]},
    {"name": "legal", "description": "Reads each contract and clause.", "threshold": 0.9},
    {
        "name": "canteen",  # It has a file and no logs.
        "description": "Knows the lunch menu. 午饭菜单。",
        "examples": ["soup and salad for lunch", "noodles on the menu", "coffee now", "午饭面条"],
    },
]
ADDED_LIVE = {
    "parking": {
        "description": "Gives out each parking permit. Opens the garage barrier.",
        "scenarios": ["bicycle parking"],
        "not_good_at": ["airport parking"],
        "examples": ["my garage permit", "the parking barrier", "停放泊位", "泊位通道"],
    },
    "payroll": {"description": "salary, bonus, payslip and pension", "threshold": 0.7},
}
RULES = """\
default_agent: general
rules:
  - {name: vip, agent: concierge, pinned: true, match: [{field: user.tier, equals: vip}]}
  - name: outage
    agent: it_support
    pinned: true
    priority: 5
    match:
      - any: [{field: text, word: [outage, 断网, C++]}, {field: tags, equals: sev1}]
      - not: {field: text, contains: drill}
  - {name: codes, agent: billing, match: [{field: text, regex: 'ZZ-[0-9]{3}'}]}
  - {name: exports, agent: calendar, match: [{field: task.type, contains: export}]}
  - {name: urgent, agent: legal, priority: 9, match: [{field: text, word: [urgent, 紧急]}]}
"""


def conversation(*texts):
    """The user speaks first, and the two take turns."""
    roles = ("user", "assistant")
    return [{"role": roles[index % 2], "content": text} for index, text in enumerate(texts)]


# Labels from feedback, which go against the logs. Format 1 reads them as ordinary rows.
CORRECTIONS = [
    {"text": "Hotel Invoice for the flight", "agent": "legal"},
    {"text": "会议电脑怎么办", "agent": "天气"},
    {"text": "rain refund now", "agent": "out_of_scope"},
    {"text": "send the receipt to <email> or <phone>", "agent": "calendar"},
    {"messages": conversation("printer login", "Done.", "and the other one"), "agent": "travel"},
    {
        "messages": conversation("rain", "a", "snow", "b", "wind", "c", "storm"),
        "agent": "billing",
    },
    {"text": "my laptop " + "x y " * 1500 + "is wrong", "agent": "travel"},
]


def sentence(agent, chinese, chance):
    template = chance.choice(CHINESE if chinese else ENGLISH)
    return template.format(*chance.sample(TOPICS[agent][chinese].split(), template.count("{}")))


def log_rows():
    chance = random.Random(0)
    rows = [
        {"text": sentence(agent, index % 3 == 0, chance), "agent": agent}
        for agent in LOGGED
        for index in range(150)
    ]
    for index, follow_up in enumerate(FOLLOW_UPS * 4):
        agent = chance.choice(LOGGED)
        messages = conversation(sentence(agent, not follow_up.isascii(), chance), "ok", follow_up)
        rows.append({"messages": messages, "agent": agent, "session_id": f"s-{index}"})
    for index, spelling in enumerate(SPELLINGS * 12):
        agent = chance.choice(LOGGED)
        rows.append({"text": spelling.format(sentence(agent, index % 2, chance)), "agent": agent})
    rows += [{"text": text, "agent": "out_of_scope"} for text in OFF_TOPIC]
    return rows + [row | {"feedback_at": "2026-01-02T03:04:05Z"} for row in CORRECTIONS]


def labelled_rows():
    """Those of `labelled.jsonl`: new requests, of which some are terse, mixed or in a chat."""
    chance, rows = random.Random(7), []
    for index in range(600):
        (agent, other), chinese = chance.sample(LOGGED, 2), index % 3 == 0
        own, stray = sentence(agent, chinese, chance), chance.choice(TOPICS[other][chinese].split())
        texts = chance.choice(
            [
                [own],
                [own],
                [own],
                [f"{own} {stray}"],
                [chance.choice(TOPICS[agent][chinese].split())],
                [f"{chance.choice(OFF_TOPIC)}. {own}"],
                [own, "ok", chance.choice(FOLLOW_UPS)],
                [sentence(other, chinese, chance), "ok", own],
            ]
        )
        rows.append({"messages": conversation(*texts), "agent": agent})
    for _ in range(60):
        text = " ".join(chance.sample([*OFF_TOPIC, "qwv zzz", "how do penguins sleep"], 2))
        rows.append({"messages": conversation(text), "agent": "out_of_scope"})
    return rows


def write_workspace(folder):
    lines = (json.dumps(row) + "\n" for row in log_rows())
    (folder / "logs.jsonl").write_text("".join(lines))
    (folder / "agents.json").write_text(json.dumps({"agents": CAPABILITIES}))
    (folder / "rules.yaml").write_text(RULES, encoding="utf-8")
    _save_encoder(folder / "encoder")


def _save_encoder(folder):
    """Its weights are random, but a topic's words lie together, as in a pretrained encoder."""
    import torch
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    def tokens_in(texts):
        words = " ".join(texts).replace("{}", " ").split()
        return sorted({token for word in words for token in ([word] if word.isascii() else word)})

    letters = [mark + letter for mark in ("", "##") for letter in string.ascii_lowercase]
    topics = [tokens_in(topic) for topic in TOPICS.values()]
    others = tokens_in([*ENGLISH, *CHINESE, *FOLLOW_UPS, *OFF_TOPIC])
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *others]
    tokens += [token for topic in topics for token in topic]
    ids = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]").save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "max_position_embeddings": 128}
    model = BertModel(
        BertConfig(vocab_size=len(ids), num_hidden_layers=1, num_attention_heads=2, **sizes)
    )
    with torch.no_grad():
        vectors = model.embeddings.word_embeddings.weight.mul_(20)
        for topic in topics:
            vectors[[ids[token] for token in topic]] += 0.5 * torch.randn(64)
    model.save_pretrained(folder)
