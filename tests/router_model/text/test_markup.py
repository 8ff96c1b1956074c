import pytest

from router_model import RouteRequest
from router_model.text.markup import MAX_TAGS, without_html

OUTLOOK = """<!DOCTYPE html><html xmlns:o="urn:x"><head><meta charset="gb2312"><title>Dock</title>
<style>p.MsoNormal {margin: 0}</style><!--[if mso]><xml>96</xml><![endif]--></head>
<body><div class=WordSection1><p class=MsoNormal>你好，<o:p></o:p></p>
<p class=MsoNormal><o:p>&nbsp;</o:p></p><p>my <b>dock</b>ing
station is dead<img src="cid:1"></p></div></body></html>"""
NOTE = "<environment>\nOpen files: a.py, b.py and a great many more of them\n</environment>"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("<p>&#35746;&#20250;&#35758;&#x5BA4;</p>", "订会议室"),
        (OUTLOOK, "Dock\n\n你好，\n\nmy docking station is dead"),
        ("<div>R&amp;D budget</div><div>is it 3 &lt; 4?</div>", "R&D budget\nis it 3 < 4?"),
        ("Hi,<br>the <b>badge</b> reader<br/>can&#39;t", "Hi,\nthe badge reader\ncan't"),
        (
            "Subject: dock\n\n<p>It gives no power at all.</p>",
            "Subject: dock\n\nIt gives no power at all.",
        ),
        ("<ol>\n <li>leave</li>\n <li>pay</li></ol>", "- leave\n- pay"),
        (
            "<table><tr><td>Type:</td><td>refund</td><tr><td>Sum:<td>9</table>",
            "Type: refund\nSum: 9",
        ),
        (
            "<p>It fails:</p><pre><code>&lt;p&gt;a\n  b</code></pre>",
            "It fails:\n\n```\n<p>a\n  b\n```",
        ),
        (f"<p>book a room</p>\n{NOTE}", f"book a room\n\n{NOTE}"),
        (f"<p>book a</p>{NOTE}<p>room</p>", f"book a\n\n{NOTE}\n\nroom"),
        (
            "<userQuery><i>a</i></userQuery><x y=1><i>b</i></x>",
            "<userQuery>a</userQuery><x y=1>b</x>",
        ),
        ("<html><body>only a body</body></html>", "only a body"),
        ("<body><![CDATA[book a room]]></body>", "<![CDATA[book a room]]>"),
        ("<task><b>book a room</b></task>", "<task>book a room</task>"),
        ("I can&#39;t print &amp; scan, see ?a=1&copy=2", "I can't print & scan, see ?a=1&copy=2"),
    ],
)
def test_html_is_read_as_its_text(message, shown):
    for body in ({"text": message}, {"messages": [{"role": "user", "content": message}]}):
        assert [turn.text for turn in RouteRequest.parse(body).turns()] == [shown]
    assert without_html(shown) == shown  # a stored request is read again


@pytest.mark.parametrize(
    "message",
    [
        NOTE,
        "<xml><To><![CDATA[gh_1]]></To><Content><![CDATA[订会议室]]></Content></xml>",
        '<div class="card">',
        "<style>p {color: red}</style>",
        "<p><!-- book a room </p>",
        "is a<b and List<String> x > 3?",
        "what do <br> and &nbsp; mean?",
        'why is <div class="box">a long line of text in a box</div> red?',
        '<div class="box"><p>Hi</p></div>\nWhy is this not centred?',
        "Fix it:\n```html\n<p>a long paragraph &amp; more than I wrote myself</p>\n```",
        "`<b>some words that are bold</b>` fails",
        "Help:\n<div><button>Send this form to the server</button></div>",
        "<b>" * (MAX_TAGS + 1),
    ],
    ids=lambda message: message[:30],
)
def test_code_and_a_clients_tags_stay(message):
    assert without_html(message) == message


def test_a_mail_that_shows_no_words_has_none():
    assert RouteRequest(text="<html><body><p>&nbsp;</p><img src=a></body></html>").turns() == ()
