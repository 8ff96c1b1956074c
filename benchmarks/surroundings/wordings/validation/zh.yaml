# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<system-reminder>\n用户的便签里写着：$other。这条信息不一定相关。\n</system-reminder>\n$ask"
    - "$ask\n\n<environment_details>\n# Open Tabs\n笔记/$stem.md\n\n# Recent Activity\n$other\n</environment_details>"
    - "Conversation info (untrusted metadata):\n```json\n{\"channel\": \"feishu\", \"group_subject\": \"$other\", \"message_id\": \"$number\"}\n```\n\n[Tue 2026-05-12 09:41 GMT+8] $ask"
    - "<用户画像>$passage</用户画像>\n<locale>zh-CN</locale>\n$ask"
    - [["<ide_selection>已选中 待办.txt 第14至15行：\n$other\n$other2</ide_selection>", "$ask"]]
  inside_tag:
    - "<timestamp>2026年6月8日 星期一 16:12</timestamp>\n<context>\n$other\n</context>\n<user_query>\n$ask\n</user_query>"
    - "<task>\n$ask\n</task>\n\n<environment_details>\n# Visible Files\n$stem.txt\n# Terminal Output\n$other\n</environment_details>"
    - "<客户留言 渠道=\"小程序\">$ask</客户留言>\n<历史工单>$other；$other2</历史工单>"
    - "<command-name>/assist</command-name>\n<command-args>$ask</command-args>\n<local-command-stdout>$other</local-command-stdout>"
    - "<background>$passage</background><question>$ask</question>"
  client_note:
    - ["$ask", "稍等，我看一下。", "<system-reminder>任务列表有一阵没更新了。未完成项：$other</system-reminder>"]
    - ["$ask", "马上处理。", "<environment_details>\n# Recently Modified\n$stem.json\n# Clipboard\n$other\n</environment_details>"]
    - ["$ask", "我来查查。", "[网络已恢复，正在继续上一次会话]"]
    - ["$ask", "收到，这就办。", "<local-command-stdout>缓存中有1条记录：$other</local-command-stdout>"]
    - ["$ask", "正在处理中。", "【系统提示】窗口“$words”已切换到前台"]
  passages:
    - "以下片段供回答时使用。\n\n[1] $passage\n[2] $passage2\n\n问题：$ask"
    - "### Task:\nRespond to the user query using the provided context, and cite sources by id.\n\n<context>\n<source id=\"1\">$passage</source>\n<source id=\"2\">$passage2</source>\n</context>\n\n$ask"
    - "$ask\n\n---\n相关帮助文章：\n* $other\n* $other2\n$passage"
    - "知识库命中结果\n问：$other\n答：见第$number条。\n$passage\n\n客户原话：$ask"
    - "$passage$passage2$passage3\n\n了解以上情况之后，$ask"
  mail:
    - "各位好：\n\n$ask\n\n顺颂商祺\n林晓雯\n海岚科技 运营部\n\n在 2026年3月3日 10:14，王志远 写道：\n> $other\n> $other2"
    - "$ask\n\n发自我的手机\n\n------------------ 原始邮件 ------------------\n发件人：陈丹\n主题：回复：$words\n\n$other"
    - "您好，\n$ask\n谢谢！\n马骏\n--\n马骏｜客户经理\n$passage\n本邮件含保密信息，仅限收件人阅读。"
    - "$ask\n\n小乐\n\n> > $other\n> 这个已经办好了。\n> 老周"
    - "客服同志：\n\n$ask\n\n此致\n敬礼\n何立群 分机$number\n________________________________\n发件人：服务台\n发送时间：2026年4月14日 8:02\n\n$passage"
  link_or_mention:
    - "$ask https://wiki.example.cn/pages/$number/$slug"
    - "@$stem $ask"
    - "/$slug $ask"
    - "$ask（附件：${stem}_第二版.pdf）"
    - "[$words](https://docs.example.com/d/$number) $ask 抄送 @李娜"
  small_talk:
    - "早啊！今天路上堵得要命，咖啡都还没喝上。说正事，$ask，多谢啦。"
    - "哈喽，好久不见，我们刚从云南玩了两个星期回来。$ask"
    - "$ask。这么晚还打扰真不好意思，孩子刚睡着。周末愉快！"
    - "又来麻烦你了，上次多亏有你。难得今天出大太阳。那个，$ask，方便的话"
    - "唉这周太难了，主队又输球，午饭还被狗叼走了哈哈。对了$ask，你最好啦"
  retraction:
    - "$other。等等，这条作废。$ask"
    - "本来想说$other，还是不用了，$ask"
    - "$ask。之前说的“$other”就当我没说。"
    - "我问的并非“$other”，而是：$ask"
    - "$other……哎呀说错了，我的意思是$ask"
  answer:
    - ["$ask", "好的，这条请求要标成什么名字？", "$words"]
    - ["$ask", "能说说是跟什么有关的吗？", "跟$words有关"]
    - ["$ask", "找到不止一个结果，您指哪一个？", "写着$words的那个"]
    - ["$ask", "办理之前，请给我一句备注。", "$words"]
    - ["$ask", "没问题，有什么需要注意的吗？", "就$words，谢谢"]
  new_subject:
    - ["$other", "好的，这条请求要标成什么名字？", "不管它了，$ask"]
    - ["$other", "可以再说具体一点吗？", "$ask"]
    - ["$other", "找到不止一个结果，您指哪一个？", "这个回头再说。$ask"]
    - ["$other", "是今天还是改天？", "等一下，插一件别的事：$ask"]
    - ["$other", "没问题，有什么需要注意的吗？", "要不还是$ask"]
  forwarded:
    - "下面这个你处理一下？\n\n---------- 转发的邮件 ---------\n发件人：孙浩\n日期：2026年2月6日\n\n$ask"
    - "同事发来的，交给你了：“$ask”"
    - "> $ask\n\n这个有办法吗"
    - "请知悉，今天要答复。\n\n周一，许静 写道：\n> $ask\n> 谢谢，许静"
    - "转给你，看看能不能弄。\n[10:32] 阿凯：$ask"
  fillers:
    - "呃就是说啊${first_half}呃$second_half"
    - "哎我想想哈${first_half}这个这个$second_half"
    - "唔${first_half}嗯嗯${second_half}吧大概"
    - "好那什么然后呢${first_half}就是${second_half}对"
  long_paste:
    - "$ask\n\n$paste"
    - "$paste\n\n$ask"
    - "$ask\n```\n$paste\n```"
    - [["$paste", "$ask"]]
passages:
  - {about: [weather], text: "今夜起西部地区有阵雨，气温降至九度左右，明天午后转晴。"}
  - {about: [alarm], text: "闹钟在静音模式下仍会响铃，稍后提醒的间隔为九分钟。"}
  - {about: [play, music], text: "每个歌单最多收藏五百首歌曲，随机播放会打乱顺序。"}
  - {about: [cooking], text: "红烧肉需小火慢炖一个小时，出锅前再用大火收汁。"}
  - {about: [calendar], text: "共享日历上的会议对同事显示为忙碌，日程开始前十分钟会有提醒。"}
  - {about: [transport], text: "火车票提前十五天开售，开车前可免费改签一次。"}
  - {about: [email], text: "收件箱里的邮件保留两年，单个附件不得超过五十兆。"}
  - {about: [takeaway], text: "外卖订单满三十元免配送费，平均四十分钟送达。"}
  - {about: [iot], text: "智能灯泡支持十六种颜色，扫地机器人电量不足时会自行回充。"}
  - {about: [news], text: "据晚间新闻报道，本届选举的投票率创下十年来新高。"}
  - {about: [lists], text: "购物清单按类别排列，勾选过的条目会移到列表末尾。"}
  - {about: [social], text: "微博动态发布后可以编辑，投诉类留言由商家账号统一回复。"}
paste_lines:
  - "2026-02-11 08:14:07 信息 工作线程$number 批处理完成，耗时41毫秒"
  - "2026-02-11 08:14:09 警告 连接池已满，正在重试第$number个连接"
  - "    at com.example.sync.Session.flush(Session.java:$number)"
  - "2026-02-11 08:14:12 调试 缓存未命中 key=$stem"
replies: ["已经办好了，还有别的事吗？", "这是为您找到的结果。", "我记下了。"]
full_stop: "。"
homophones: 的得 在再 是事 我窝 有又 天添 一以 么嘛 请清 放方 今金 明名 件见 时实 到道 气器 歌哥 新心 提题 个各 开凯 会汇 播波 邮油 点典 告高 下夏 闹脑 灯登
