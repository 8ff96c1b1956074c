# How messages are put together, in any language. All of it is model-written.
#
# {a|b} is a choice, and {name} is one entry of that list, here or in a language's folder. {name?} is
# left out half of the time. `composer.py` says which further slots there are.

# Each of these lists is a kind of surrounding, and holds {ask}.

small_talk_around:
  - "{greeting} {ask}"
  - "{greeting?} {small_talk} {lead_in?} {ask}{stop} {closing?}"
  - "{greeting?} {small_talk} {small_talk} {lead_in?} {ask}{stop} {closing?}"
  - "{greeting?} {lead_in} {ask}{stop} {closing?}"
  - "{greeting?} {ask}{stop} {closing} {small_talk?}"
  - "{lead_in?} {ask}{stop} {chatter} {closing?}"
  - "{greeting}{break}{small_talk?}{break}{lead_in?} {ask}{stop}{break}{closing} {small_talk?}"
  - "{greeting?} {small_talk?} {remark} {lead_in?} {ask}{stop} {closing?}"
  - "{greeting?} {small_talk} {lead_in?} {ask}{stop} {small_talk} {closing?}"
  - "{greeting?} {chatter} {lead_in?} {ask}{stop} {closing?}"
  - "{ask}{stop} {chatter} {closing?}"

retraction_before:
  - "{other}{stop} {retraction} {ask}"
  - "{other}{stop} {retraction} {lead_in} {ask}"
  - "{other}{pause} {retraction} {ask}"
  - "{other}{stop} {retraction} {retraction} {ask}"
  - "{other}{stop}{break}{retraction}{break}{ask}"
  - "{retracted}"
  - "{retracted}"
  - "{retracted}"
  - "{retracted}"
  - "{retracted}"

reference_beside:
  - "{mention} {mention?} {ask}"
  - "{ask}{stop} {|cc |(cc |/cc }{mention}"
  - "/{slug} {ask}"
  - "{/|!|#|\\}{slug}{ |\n}{mention?} {ask}"
  - "{ask}{stop}{ |\n|\n\n}{reference}"
  - "{ask}{stop}{ |\n}{reference}{ |\n}{reference}"
  - "{ask}{stop} {reference_label} {reference}"
  - "{reference_label?} {reference}{ |\n| - |\n\n}{ask}"
  - "{ask} ({reference_label?} {reference})"
  - "[{reference_label} {reference}]{ |\n}{ask}"
  - "{ask}{stop}{ |\n}[{reference_label} {reference}]"
  - "{mention} {ask} {reference}"
  - "{ask} #{slug} {|#}{slug?}"

tags_beside:
  - "{client_block}{break}{ask}"
  - "{ask}{stop}{break}{client_block}"
  - "{client_block}{break}{client_block}{break}{ask}"
  - "{client_block}{break}{ask}{stop}{break}{client_block}"
  - "{ask}{stop}{break}{client_block}{break}{client_block}"
  - "{stamp} {name?}{:|} {ask}"
  - "{client_block}{break}{stamp} {ask}"

tag_around:
  - "{ask_element}"
  - "{ask_element}{break}{client_element}"
  - "{client_element}{break}{ask_element}"
  - "{client_element}{break}{ask_element}{break}{client_element}"
  - "{ask_element}{break}{client_block}"
  - "{client_block}{break}{ask_element}"
  - "{client_block}{break}{ask_element}{break}{client_block}"
  - "{client_block}{break}{client_block}{break}{ask_element}"
  - "{instruction}{break}{client_block?}{break}{ask_element}"
  - "{client_note}{break}{ask_element}{break}{instruction?}"
  - "{\"{program_tag}\": \"{filling}\", \"{ask_tag}\": \"{ask}\"}"
  - "{\"{ask_tag}\": \"{ask}\", \"{program_tag}\": \"{filling}\"}"
  - "{# |## |### |}{ask_tag}{:|}\n{ask}{stop}\n\n{# |## |### |}{program_tag}{:|}\n{filling}"

passages_beside:
  - "{passage_heading}{ |\n|\n|\n\n}{passages}{break}{question_label}{ |\n}{ask}"
  - "{passage_heading}{ |\n|\n|\n\n}{passages}\n\n{question_label?} {ask}"
  - "{instruction}{break}{passage_heading?}\n{passages}{break}{question_label?} {ask}"
  - "{passage_heading}\n{passages}{break}{instruction}{break}{question_label?} {ask}"
  - "{passage_heading}\n{passages}{break}{question_label} {ask}{stop}{break}{instruction}"
  - "{instruction?}{break}{rule}\n{passages}\n{rule}\n{instruction?}\n{question_label?} {ask}{stop}\n{answer_label?}"
  - "{### Task:\n|}{instruction}{break}<{program_tag}>\n{passages}\n</>{break}{question_label?} {ask}"
  - "{question_label?} {ask}{stop}{break}{passage_heading}{ |\n}{passages}"
  - "{question_label} {ask}{stop}{break}{instruction?}\n{passage_heading}\n{passages}"
  - "{passages}\n\n{question_label} {ask}"
  - "{ask}{stop}\n\n{rule?}\n{passage_heading}\n{passages}\n{prose?}"

mail_trail:
  - "{salutation?}{ask}{stop} {closing?}{break}{signed}"
  - "{salutation?}{ask}{stop} {closing?}\n\n{signed}\n\n{trail}"
  - "{salutation?}{ask}{stop}{break}{signed}{break}{trail}"
  - "{salutation?}{ask}{stop}\n\n{signed?}\n\n{trail}\n{trail?}"
  - "{ask}{stop}{break}{trail}"
  - "{subject_line}\n\n{salutation?}{ask}{stop}\n\n{signed}\n\n{trail?}"
  - "> {filling}{break}{ask}"

forwarded:
  - "{greeting?} {hand_off} {closing?}{break}{quoted_ask}"
  - "{hand_off}{break}{quoted_ask}"
  - "{hand_off}{break}{quote_header}\n{quoted_ask}"
  - "{salutation?}{hand_off}\n\n{signed?}\n\n{quote_header}{break}{quoted_ask}{break}{signed?}"
  - "{hand_off} {quoted_ask}"
  - "{hand_off} {hand_off?} {closing?}{break}{quote_header?}\n{quoted_ask}"
  - "{quoted_ask}{break}{hand_off} {closing?}"
  - "{quoted_ask}\n\n{hand_off}"
  - "{quote_header?}\n{name} {n}:{n}\n{ask}{stop}\n\n{hand_off}"
  - "{small_talk?} {hand_off} {closing?}\n\n{quote_header}\n{mail_headers}\n\n{salutation?}{ask}{stop}\n{name?}"
  - "{quote_header}\n{quoted_ask}\n\n{hand_off?}"

paste_beside:
  - "{ask}{stop} {paste}"
  - "{ask}{stop}{break}{divider}{break}{paste}"
  - "{paste}\n{divider?}{break}{ask}{stop}{break}{divider}\n{paste}"
  - "{ask}{stop}{break}{paste}"
  - "{paste}{break}{ask}"
  - "{ask}{:|：}{break}{paste}"
  - "{paste}\n\n{ask}{stop}\n\n{paste}"
  - "{ask}{stop}{break}```\n{paste}\n```"
  - "```{slug?}\n{paste}\n```{break}{ask}"
  - "{ask}{stop}\n\n{prose} {prose} {prose}{break}{prose?} {prose?}"
  - "{ask}{stop}\n\n{prose} {prose} {prose} {prose} {prose?} {prose?}"
  - "{prose} {prose} {prose?}\n\n{ask}"

form:
  - "{field}\n{field?}\n{main_field}{ask}\n{field}\n{field?}"
  - "{field}\n{field}\n{field?}\n{field?}\n{main_field}{ask}"
  - "{main_field}{ask}\n{field}\n{field?}\n{field?}"
  - "{field}{; | |, }{field}{; | |, }{main_field}{ask}"
  - "{main_field}{part}\n{field?}\n{main_field}{ask}{stop}\n{field?}"
  - "{## |### |**|}{main_field}{ask}{stop}\n\n{## |### |**|}{field}\n\n{## |### |**|}{field}"

story:
  - "{greeting?} {paragraph} {ask}{stop} {told?} {closing?}"
  - "{greeting?} {paragraph}{break}{paragraph}{break}{lead_in?} {ask}{stop} {closing?}"
  - "{ask}{stop} {paragraph}{break}{paragraph?}"
  - "{ask}{stop}\n\n{greeting?} {paragraph}{break}{paragraph?}{break}{closing?}"
  - "{title}\n\n{greeting?} {paragraph}{break}{ask}{stop} {told?}{break}{paragraph?}"
  - "{title}\n\n{paragraph}\n\n{paragraph}\n\n{ask}{stop}\n\n{told?} {closing?}"
  - "{title}\n\n{told} {told?} {ask}{stop} {closing?}"
  - "{told} {ask}{stop}"
  - "{told} {told} {ask}{stop} {told?}"

# A text that is to be translated or edited is not the person's own request, whatever its subject.
object_beside:
  - "{ask}{:|：|.|?|}{break}{object}"
  - "{ask}{:|：}{ |}{object}"
  - "{ask}{:|：|}{ |\n}{\"|“|「}{object}{\"|”|」}"
  - "{object}{\n|\n\n|\n\n}{ask}{stop}"
object: ["{other}{stop}", "{prose}", "{situation} {other}{stop}", "{prose} {prose} {prose?}", "{prose} {prose} {prose} {prose} {prose?}", "{paragraph}", "{salutation}{paragraph}\n\n{signed}"]

# What a person writes around the asking clause.
title: ["{part}", "{other}{stop}", "{situation}", "[{part}] {other}", "{part} {-|:|,} {part}", "{part} ({part}){stop}"]
paragraph:
  - "{told} {told}"
  - "{told} {told} {told}"
  - "{told} {told} {told} {told} {told?}"
  - "{told}\n{-|*} {told}\n{-|*} {told}\n{-|*} {told?}"
  - "{told}\n1. {told}\n2. {told}"
  - "{told}{break}{paste}{break}{told?}"
told:
  - "{situation}"
  - "{situation}"
  - "{situation}"
  - "{prose}"
  - "{prose}"
  - "{small_talk}"
  - "{long_request}"
  - "{connective} {situation}"
  - "{connective} {prose}"
  - "{situation} ({prose})"
  - "{connective} \"{other}\" {situation}"
  - "{part} {reference} {situation}"

# Messages that ask for nothing.

client_message:
  - "{client_block}"
  - "{client_block}"
  - "{client_block}{break}{client_block}"
  - "{stamp} {client_note}"
  - "{[system]|[System note]|(system)|[auto]|[notice]|【系统】|【系统提示】|【系统消息】|[系统]} {client_note}"
  - "[{client_note}]"
  - "{system_label}{:|：} {client_note}"
  - "{***|**|--|==|~~|//|::|>>} {client_note} {***|**|--|==|~~|}"
  - "{(|（|_|*}{client_note}{)|）|_|*}"

no_request:
  - "{auto_reply}"
  - "{auto_reply}"
  - "{remark}"
  - "{greeting?} {remark} {closing?}"
  - "{remark}"
  - "{### Task:\n|}{errand}{break}{transcript}"
  - "{errand} {instruction?}{break}<{program_tag}>\n{transcript}\n</>"
  - "{transcript}{break}{errand}"

# The pieces. </> closes the element that was opened last.

system_label: ["{System|Event|Status|Auto|Notice|Bot|Info|App|Log}{| event| message| update| notice}", "{系统|平台|客户端|自动|后台|状态}{|通知|提示|消息|事件|更新}"]
divider: ["{paste_label}", "{rule} {paste_label} {rule}", "{rule}\n{paste_label}", "{……|...} {paste_label}"]
chatter: ["{small_talk}", "{small_talk} {small_talk}", "{closing} {small_talk}", "{small_talk} {closing} {small_talk?}"]
client_element: ["<{program_tag}>{other}</>", "<{program_tag}>{other}{; |, |；|\n}{other}</>", "<{program_tag}>\n{filling}\n</>"]
client_block:
  - "{client_element}"
  - "<{program_tag}>{filling}</>"
  - "<{program_tag}>\n{filling}\n{filling?}\n</>"
  - "<{program_tag} {word}=\"{slug}\">{filling}</>"
  - "<{program_tag}>{client_note} {other}</>"
  - "<{program_tag}>\n<{program_tag}>{filling}</>\n</>"
  - "<{program_tag}>\n# {part}\n{reference}\n{client_note}\n</>"
  - "<{program_tag} {word}=\"{reference}\"/>"
  - "[{client_note}]"
  - "[{program_tag}{:|：} {filling}]"
  - "{[system]|[System note]|(system)|[auto]|SYSTEM:|[notice]|【系统】|【系统提示】|[[meta]]} {client_note}"
  - "({client_note})"
  - "【{client_note}】"
  - "<!-- {filling} -->"
  - "[{program_tag}]{ |\n}{filling}{ |\n}[/{program_tag}]"
  - "{program_tag} {program_tag?}{| (untrusted metadata)}:\n```json\n{json}\n```"
  - "{json}"
  - "---\n{program_tag}: {filling}\n{word}: {slug}\n---"
filling: ["{other}", "{other}{stop}", "{other}{stop} {other}", "{client_note}", "{client_note}", "{prose}", "{word} {word?}: {other}",
  "{word}: {reference}, {reference}", "{instruction}", "{part}", "{passage_heading} {other}", "{stamp}", "{other}\n{other}"]
json:
  - "{\"{word}\": \"{slug}\", \"{program_tag}\": \"{filling}\"}"
  - "{\n  \"{slug}\": {n},\n  \"{word}\": \"{part}\",\n  \"{program_tag}\": \"{filling}\"\n}"
program_tag:
  - "{context|environment|env|metadata|meta|memory|memories|history|system|note|notes|notice|reminder|hint|state|status|session|workspace}"
  - "{document|documents|doc|source|sources|snippet|attachment|attachments|file|files|selection|clipboard|page|screen|tab|editor|terminal}"
  - "{profile|preferences|settings|rules|policy|tools|output|result|results|log|event|events|info|background|reference|knowledge|retrieved|summary}"
  - "{system|client|app|ide|editor|browser|session|page|user|additional|extra|current|active|tool|runtime|workspace}{_|-}{context|info|state|note|notice|reminder|details|data|metadata|status|memory|profile|settings|output|result|hint|event}"
  - "{recent|previous|last|earlier|past|related|similar|saved|open|opened|cached|pinned|suggested}{_|-}{files|tabs|activity|searches|queries|query|requests|request|messages|message|tickets|task|tasks|items|questions|topic}"
  - "{program_name}"
  - "{program_name}"
  - "{word}{_|-}{word}"
  - "{word}"
ask_element:
  - "<{ask_tag}>{ask}{stop}</>"
  - "<{ask_tag}>\n{ask}{stop}\n</>"
  - "<{ask_tag} {word}=\"{slug}\">{ask}{stop}</>"
  - "<{program_tag}><{word}>{slug}</><{word}>{n}</><{ask_tag}>{ask}{stop}</></>"
  - "[{ask_tag}]{ |\n}{ask}{stop}{ |\n}{[/user]|[/request]|[end]|}"
ask_tag:
  - "{task|query|question|request|prompt|input|message|feedback|user|human|ask|instruction|utterance|goal|text|msg|issue|answer}"
  - "{user|human|customer|current|new|latest|actual|caller|my}{_|-|}{query|question|request|prompt|input|message|task|text|ask|said|msg|turn|utterance}"
  - "{user|human|customer|current}{_|-}{query|question|request|prompt|input|message}"
  - "{ask_name}"
  - "{ask_name}"
  - "{ask_name}"
  - "{content|body|transcript|speech|voice|asr|audio}{|_text|_result|_input}"
  - "command-args"
stamp:
  - "[{Mon|Tue|Wed|Thu|Fri|Sat|Sun|} {n}-{n}-{n} {n}:{n} {GMT+8|UTC|PST|}]"
  - "[{n}:{n}{| AM| PM}]"
  - "[{Slack|Teams|Telegram|WhatsApp|web|sms|飞书|钉钉|企业微信} {#|@|}{slug} {n}:{n}]"
mention: ["@{slug}", "@{name}", "<@U{n}>", "@{word}", "@{slug}{,|:}"]
reference:
  - "https://{word}.example.{com|org|cn}/{slug}/{slug}{||?id=7|#top}"
  - "https://example.com/{slug}"
  - "{slug}.{pdf|xlsx|docx|csv|png|txt|md|py|sql|pptx|zip|log}"
  - "{part}{|_v2|_final|(1)}.{pdf|xlsx|docx|csv|png}"
  - "{/|./|~/|C:\\}{word}/{slug}/{slug}{|.txt|.json}"
  - "[{part}](https://example.com/{slug})"
  - "{slug}@example.com"
reference_label: ["{see|ref|link|file|attached|attachment|source|from|via|uploaded|screenshot|image|re|url}{:|}", "{附件|链接|文件|参考|见|图片|来源}{：|}", "📎"]
passages:
  - "{passage}"
  - "{passage} {passage}"
  - "{passage}\n{passage}"
  - "- {passage}\n- {passage}"
  - "{passage_label} {passage}\n{passage_label} {passage}"
  - "{passage_label}\n{passage} {passage?}\n\n{passage_label}\n{passage}"
  - "[{n}] {passage}\n[{n}] {passage}\n[{n}] {passage}"
  - "{n}. {passage}\n{n}. {passage}"
  - "<{program_tag} id=\"{n}\">{passage}</>\n<{program_tag} id=\"{n}\">{passage}</>"
  - "{Q|问}{:|：} {other}{stop}{ |\n}{A|答}{:|：} {prose}"
  - "\"{passage}\"{ |\n}\"{passage}\""
passage: ["{prose}", "{prose}", "{other}{stop}", "{other}{stop}", "{prose} \"{other}\"", "{part}{:|：} {prose}", "{part} {word} {word} {other} {word} {word}{stop}"]
rule: ["---", "-----", "===", "\"\"\"", "```", "***"]
answer_label: ["{Answer|Response|A|Helpful answer|回答|答案}{:|：}"]
salutation: ["{greeting}\n\n", "{greeting}\n", "{name}{,|:}\n"]
subject_line: ["{Subject|主题}{:|：} {Re: |Fwd: |RE: |回复：|}{part}"]
mail_headers: ["{From|发件人}{:|：} {name} {|<}{slug}@example.com{|>}\n{subject_line?}", "{From|发件人}{:|：} {name}\n{Date|To|日期|收件人}{:|：} {n}"]
signed:
  - "{sign_off}\n{name}"
  - "{sign_off}\n{name}\n{signature}"
  - "{sign_off?}\n{name} {-|/|·} {part}\n{signature}\n{signature?}"
  - "{signature}"
  - "{--|-- |—|___}\n{name}{, |\n}{signature}\n{prose?}"
  - "{sign_off} {name}"
  - "{signature}"
trail:
  - "{quote_header}\n> {passage}\n> {passage?}"
  - "{quote_header}\n> {other}{stop}"
  - "{quote_header}{break}{other}{stop} {closing?}"
  - "{quote_header}{break}{salutation?}{passage} {passage?}\n{signed?}"
  - "> {quote_header}\n> {greeting?} {other}{stop}\n>\n> {sign_off?}"
  - "{rule?} {quote_header?} {rule?}\n{From|发件人}{:|：} {name}\n{Sent|Date|To|发送时间|收件人}{:|：} {n} {word?}\n{subject_line?}{break}{passage}"
  - "> {other}{stop}\n{>> |> }{passage}"
quoted_ask:
  - "> {ask}{stop}"
  - "> {greeting?} {ask}{stop} {closing?}"
  - "> {ask}{stop}\n> {sign_off} {name}"
  - "> {From|发件人}{:|：} {name}\n> {ask}{stop}"
  - "\"{ask}{stop}\""
  - "“{ask}{stop}”"
  - "{「|'|«}{ask}{」|'|»}"
  - "{stamp?} {name}{:|：} {ask}{stop}"
  - "{rule}\n{ask}{stop}\n{rule?}"
  - "{ask}{stop}"
paste:
  - "{machine_line}\n{machine_line}\n{machine_line?}\n{machine_line?}"
  - "{machine_line}\n{machine_line}\n{log_line}\n{machine_line}\n{machine_line}"
  - "{machine_line}"
  - "{log_line}\n{log_line}\n{log_line}"
  - "{code_line}\n{code_line}\n{code_line}\n{code_line?}"
  - "{word},{word},{word}\n{n},{slug},{n}\n{n},{slug},{n}\n{n},{part},{n}"
  - "{word}\t{word}\t{word}\n{part}\t{n}\t{n}%\n{part}\t{n}\t{n}%"
  - "{json}\n{json}"
  - "Traceback (most recent call last):\n  File \"{slug}.py\", line {n}, in {slug}\n    {code_line}\n{word}Error: {word} {word} {word}"
log_line:
  - "{n}-{n}-{n} {n}:{n}:{n} {INFO|WARN|ERROR|DEBUG} {slug}{:| -|} {word} {word} {word?} {word}={n}"
  - "[{n}] {INFO|WARN|ERROR|DEBUG|} {word}[{n}]: {word} {word} {n}{ms|%|}"
  - "{n}.{n}.{n}.{n} - \"{GET|POST} /{slug} HTTP/1.1\" {n} {n}"
  - "{at|in|from} {word}.{word}.{slug}({reference}:{n})"
code_line:
  - "{slug} = {word}({word}, {n})"
  - "{if|for|while|def|return|import|const|SELECT} {word} {==|in|FROM|=>|<} {slug}{:|;|()}"
  - "{#|//} {part}"
transcript:
  - "{USER|User|Human|用户}{:|：} {other}{stop}\n{ASSISTANT|Assistant|AI|助手}{:|：} {assistant_statement}"
  - "{USER|User|用户}{:|：} {other}{stop}"
break: ["\n", "\n\n", "\n\n", "\n", " "]
pause: [",", ",", "...", " -", " —", "", ";"]

# What the assistant says before a turn that is a new request, and such a turn.
before_new_request: ["{assistant_question}", "{assistant_question}", "{assistant_offer}", "{assistant_statement}", "{assistant_statement} {assistant_offer}"]
new_request: ["{ask}", "{ask}", "{new_subject} {ask}", "{new_subject} {lead_in?} {ask}", "{retraction} {ask}"]

# A request on any subject, where a team's own are few.
any_request: ["{request}", "{request}", "{off_topic}"]

# A request with circumstances, which are part of it.
with_situation: ["{situation} {ask}", "{situation} {ask}", "{ask}{stop} {situation}", "{situation} {ask}{stop} {situation}"]

# The answer to a question, mostly in words that belong to some other request.
reply: ["{part}", "{part}", "{part}", "{wrapped_answer}", "{wrapped_answer}", "{wrapped_answer}", "{wrapped_answer}", "{answer}", "{answer}", "{answer}"]
