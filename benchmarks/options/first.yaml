# Model-written before the code that reads such replies. Its totals prompted one change to that code.
en:
  opening: [I need some help, hello, got a question]
  list: "I can help with a few things:\n{items}\nWhich one do you need?"
  question: Is this about {items}?
  or: " or "
  wording:
    it_support_agent: trouble with a device or an account
    finance_agent: invoices and getting money back
    hr_agent: time off and staff benefits
    calendar_agent: arranging a meeting
    data_query_agent: looking up our figures
    report_agent: drafting a write-up
    research_agent: studying the market
    translation_agent: putting text into another language
  by_place:  # of three
    - ["1", "1.", "#1", option 1, the first one, first, "number one please", "I'll take the first", "1st", "let's go with 1", the top one, "one", "the first option, thanks", "(1)", "Definitely the first thing you said"]
    - ["2", "2)", "no. 2", "Option two", the second, "2nd one", "it's number 2", "second please", the middle one, "two", "I think 2", "go with the second choice", "um, 2 I guess", "not the first, the second", "２"]
    - ["3", "3!", "choice 3", the third one, "third", "three", "the last one", "last", "I'd like option 3 please", "the bottom one", "yes, 3", "3rd", "The final option sounds right", "item 3", "probably the third"]
  of_two:
    - [the former, the first, "1", "first one pls", "I meant the first"]
    - [the latter, the second one, "2", "the last one", "I meant the latter, sorry"]
  in_words:
    it_support_agent: [the device one, my account, "it's a device problem", IT, tech support please, the trouble with my account]
    finance_agent: [invoices, the money one, getting my money back, finance, "it's about an invoice", the refund thing]
    hr_agent: [time off, benefits please, the staff one, HR, "it's about my holiday", the time off option]
    calendar_agent: [the meeting, arranging, a meeting please, calendar, the scheduling one, I want to arrange one]
    data_query_agent: [the figures, look them up, just the numbers, data query, the lookup, our figures please]
    report_agent: [the write-up, drafting, a draft please, report, the writing one, write it up]
    research_agent: [the market, studying the market, market study, research, the market one, the competitor side]
    translation_agent: [another language, the language one, translating, translation, the text thing, put it into another language]
  moves:
    it_support_agent: ["neither, my printer is jammed", "forget it, I'm locked out of my 2 laptops"]
    finance_agent: ["actually I need to claim 3 train tickets", "none of those. when will the supplier be paid?"]
    hr_agent: ["how many sick days do I have left", "first, I need 2 days of annual leave"]
    calendar_agent: ["book a room for 2", "never mind, move my 3 o'clock meeting"]
    data_query_agent: ["show sales for the first quarter", "how many orders did we get last week"]
    report_agent: ["no, write my weekly report", "summarise this in one page"]
    research_agent: ["who are our top 3 competitors", "something else: industry news on batteries"]
    translation_agent: ["translate the second paragraph into German", "how do you say thank you in Korean"]
  steps:  # the request, the assistant's answer, its agent, and replies that must stay with it
    - ask: my VPN keeps dropping
      answer: "Try this:\n1. Restart the laptop\n2. Check the calendar for maintenance windows\n3. Send us a report of the errors\nHow many times did it drop today?"
      agent: it_support_agent
      replies: ["2", "3", three, "3 times", "step 2 didn't help"]
    - ask: how do I claim travel expenses
      answer: "1. Log in with your password\n2. Translate any foreign receipts\n3. Book a meeting with your manager to sign"
      agent: finance_agent
      replies: ["1", "2", "ok, 3", "I'm stuck on the second", "250"]
    - ask: I want to take annual leave
      answer: "Before you go:\n- hand in your weekly report\n- cancel your meetings\n- submit open invoices\n\nHow many days will you take?"
      agent: hr_agent
      replies: ["1", "2", "3", two, "3 days"]
zh:
  opening: [有个事想问下, 你好, 需要帮忙]
  list: "我可以帮您处理：\n{items}\n请问您需要哪一项？"
  question: 您是想{items}？
  or: ，还是
  wording:
    it_support_agent: 解决设备或账号故障
    finance_agent: 处理发票和费用
    hr_agent: 咨询休假和福利
    calendar_agent: 安排会议日程
    data_query_agent: 查询业务数据
    report_agent: 撰写汇报材料
    research_agent: 了解市场和同行
    translation_agent: 把文字译成外语
  by_place:
    - ["1", 一, 第一个, 选1, 第1项, 我选第一个, 第一个吧, "①", 头一个, 最上面那个, 1号, 就第一种, 要第一个，谢谢, 选项一, 嗯，第一条]
    - ["2", 二, 第二个, 选2, 第2个, 我要第二项, 第二个就行, "②", 中间那个, 是2, 2吧, 第二種, 不是第一个，是第二个, 麻烦选第二个, 应该是第二个]
    - ["3", 三, 第三个, 选3。, 最后一个, 最后那个, 第三项谢谢, "③", 最下面的, 那就3吧, 3号, 我想要第三种, 最后一项, 选三, 帮我办第三个]
  of_two:
    - [前者, 第一个, "1", 前面那个, 前一个]
    - [后者, 第二个, "2", 后面那个, 我说的是后一种]
  in_words:
    it_support_agent: [设备故障, 账号的, 账号那个, 是设备的问题, 找IT, 故障那项]
    finance_agent: [发票, 费用的事, 发票那个, 财务, 是费用问题, 钱的事]
    hr_agent: [休假, 福利那个, 问福利, 人事, 是休假的事, 假期方面]
    calendar_agent: [会议, 日程那个, 安排一下会, 日历, 是开会的事, 排日程]
    data_query_agent: [数据, 查数, 查询那个, 只要数字, 业务数据吧, 先查一下]
    report_agent: [汇报材料, 写材料, 撰写那个, 报告, 要写的, 材料吧]
    research_agent: [市场, 同行那个, 了解同行, 调研, 是市场方面的, 看看对手]
    translation_agent: [外语, 译成外语, 文字那个, 翻译, 要译的, 外语那项]
  moves:
    it_support_agent: [都不是，我打印机卡纸了, 算了，我有2台电脑连不上网]
    finance_agent: [我其实想报销3张火车票, 都不对，供应商的款什么时候付]
    hr_agent: [我还剩几天病假, 先帮我请2天年假]
    calendar_agent: [订一个2点的会议室, 不用了，把三点的会取消]
    data_query_agent: [查第一季度的销售额, 上周一共多少订单]
    report_agent: [不是，帮我写周报, 把这个总结成一页]
    research_agent: [我们的前三名竞争对手是谁, 换个事，电池行业有什么新闻]
    translation_agent: [把第二段翻译成德语, 谢谢用韩语怎么说]
  steps:
    - ask: VPN 老是掉线
      answer: "请按以下步骤操作：\n1. 重启电脑\n2. 查看日程里有没有维护安排\n3. 把报错整理成报告发给我们\n今天掉了几次？"
      agent: it_support_agent
      replies: ["2", "3", 三次, 两次, 第二步没用]
    - ask: 差旅费怎么报销
      answer: "1、用密码登录系统\n2、把外文票据翻译好\n3、约主管开会签字"
      agent: finance_agent
      replies: ["1", "2", 好的，3, 卡在第二步了, "250"]
    - ask: 我想休年假
      answer: "休假前请：\n- 提交周报\n- 取消会议\n- 交齐发票\n\n您打算休几天？"
      agent: hr_agent
      replies: ["1", "2", "3", 两天, 3天]
