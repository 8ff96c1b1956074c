# Model-written before the last change to the code, and never used to adjust it or to train.
en:
  opening: [can someone assist me, good morning, "not sure who to ask", I have a request]
  list: "Here is what I can do for you:\n{items}\nJust tell me which."
  question: Are you after {items}?
  or: ", or "
  wording:
    it_support_agent: Software and hardware faults
    finance_agent: Payments, claims and budgets
    hr_agent: Holidays, pay and contracts
    calendar_agent: Rooms and appointments
    data_query_agent: Sales and user statistics
    report_agent: Summaries and status updates
    research_agent: Competitor and industry insight
    translation_agent: Foreign-language versions
  by_place:
    - ["01", "#1 please", "choice one", "the very first", "I'd say 1", "first, thanks", "1 it is", "top option", "give me number 1", "that'd be the first"]
    - ["2 pls", "[2]", "option #2", "the 2nd", "number two", "second one, cheers", "it would be 2", "middle", "let's do two", "oh, the second I suppose"]
    - ["3.", "no.3", "third option", "the one at the bottom", "I need the third", "3 for me", "last option please", "ok 3", "make it three", "the third, if you would"]
  of_two:
    - ["former", "1 thanks", "the first of those", "option one"]
    - ["latter", "2!", "the second of the two", "the last thing you mentioned"]
  in_words:
    it_support_agent: [software, a hardware fault, the faults one, something technical]
    finance_agent: [payments, budgets please, "it's a claim", accounts payable]
    hr_agent: [holidays, my contract, the holiday one, personnel matters]
    calendar_agent: [rooms, an appointment, the room one, my diary]
    data_query_agent: [statistics, sales please, user stats, the metrics]
    report_agent: [summaries, a status update, the summary one, a written recap]
    research_agent: [competitors, industry insight, the insight one, what rivals are up to]
    translation_agent: [foreign language, a foreign version, the language option, a French copy]
  moves:
    it_support_agent: ["no, my password expired 2 days ago"]
    finance_agent: ["none, I need an invoice reissued"]
    hr_agent: ["is the 1st of May a day off for staff"]
    calendar_agent: ["remind me at 3 to leave"]
    data_query_agent: ["revenue for the last 2 months"]
    report_agent: ["draft my third quarter review"]
    research_agent: ["how large is the market for heat pumps"]
    translation_agent: ["put the first line into Spanish"]
  steps:
    - ask: Outlook won't start
      answer: "Do the following:\n1) Close any open reports\n2) Leave the meeting you are in\n3) Reboot\nWhat version of Office do you have?"
      agent: it_support_agent
      replies: ["2", "365", "1", "done with 3"]
    - ask: I need to pay a new supplier
      answer: "You will need:\n* a translated contract\n* a login for the portal\n* some market research on them\nTell me the number of invoices."
      agent: finance_agent
      replies: ["1", "three", "2 of them", "only one"]
zh:
  opening: [请问有人吗, 早上好, 不知道该找谁, 我有个需求]
  list: "目前支持以下服务：\n{items}\n请告诉我您的选择。"
  question: 请问是要办{items}？
  or: 还是
  wording:
    it_support_agent: 软件和硬件报修
    finance_agent: 付款、报销与预算
    hr_agent: 假期、薪资与合同
    calendar_agent: 场地预订和提醒
    data_query_agent: 销量与用户统计
    report_agent: 总结和周报
    research_agent: 竞品与行业动态
    translation_agent: 多语种版本
  by_place:
    - [1吧, 第一, 就选1, 我要1, 第一条就好, 排第一的那个, "1，谢谢", 来第一项, 最前面的, 选第1个]
    - [2啊, 第二项, 那就第二个, 我选二, 2号服务, 第二个选项, 要2, 当中那个, 嗯2, 给我第二种]
    - [3。, 第三, 我选3, 第三条吧, 末尾那个, 最后的那项, 三号, 3就可以, 第3个谢谢啦, 还是第三个吧]
  of_two:
    - [前者吧, 第1个, 头一种, 前边那个]
    - [是后者, 第二种, 后边的, 2呀]
  in_words:
    it_support_agent: [报修, 软件的, 硬件那个, 技术问题]
    finance_agent: [付款, 预算那项, 要报销, 账务方面]
    hr_agent: [假期, 薪资的, 合同那个, 人力方面]
    calendar_agent: [场地, 提醒吧, 预订那个, 订房间]
    data_query_agent: [销量, 统计那个, 用户统计, 看指标]
    report_agent: [总结, 周报吧, 总结那项, 写个汇报]
    research_agent: [竞品, 行业动态, 动态那个, 友商的情况]
    translation_agent: [多语种, 语种那个, 版本那项, 要英文的]
  moves:
    it_support_agent: [不是这些，我密码过期2天了]
    finance_agent: [都不要，我想重开一张发票]
    hr_agent: [五一放几天假]
    calendar_agent: [3点提醒我出发]
    data_query_agent: [最近2个月的营收是多少]
    report_agent: [起草第三季度的述职报告]
    research_agent: [热泵的市场规模有多大]
    translation_agent: [把第一行译成西班牙语]
  steps:
    - ask: 邮箱客户端打不开
      answer: "可以这样处理：\n（1）关掉正在写的报告\n（2）退出会议\n（3）重启\n您用的是哪个版本？"
      agent: it_support_agent
      replies: ["2", "2021", "1", 3做完了]
    - ask: 我要给新供应商付款
      answer: "需要准备：\n• 翻译好的合同\n• 门户的登录账号\n• 对方的背景调研\n请告知发票张数。"
      agent: finance_agent
      replies: ["1", 三, 2张, 就一张]
