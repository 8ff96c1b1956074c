# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<system-reminder>\n用户的便签里写着：$other。这条信息不一定相关。\n</system-reminder>\n$ask"
    - "$ask\n\n<environment_details>\n# Open Tabs\n笔记/$stem.md\n\n# Recent Activity\n$other\n</environment_details>"
    - "Conversation info (untrusted metadata):\n```json\n{\"channel\": \"feishu\", \"group_subject\": \"$other\", \"message_id\": \"$number\"}\n```\n\n[Tue 2026-05-12 09:41 GMT+8] $ask"
    - "<用户画像>$passage</用户画像>\n<locale>zh-CN</locale>\n$ask"
    - [["<ide_selection>已选中 待办.txt 第14至15行：\n$other\n$other2</ide_selection>", "$ask"]]
    - "<ide_opened_file>编辑器中打开了 草稿/$stem.txt，首行内容：$other</ide_opened_file>\n$ask"
    - "$ask\n<mode_notice>已退出规划模式。此前搁置：$other</mode_notice>"
    - "Sender (untrusted metadata):\n```json\n{\n  \"label\": \"小鹿\",\n  \"status_line\": \"$other\"\n}\n```\n\n$ask"
    - "<page-state url=\"https://app.example.net/$number\">\n$passage\n</page-state>\n\n$ask\n\n<设备>平板，电量41%</设备>"
    - [["$ask", "<explicit_instructions type=\"house-style\">回复尽量简短。输入样例：$other</explicit_instructions>"]]
  inside_tag:
    - "<timestamp>2026年6月8日 星期一 16:12</timestamp>\n<context>\n$other\n</context>\n<user_query>\n$ask\n</user_query>"
    - "<task>\n$ask\n</task>\n\n<environment_details>\n# Visible Files\n$stem.txt\n# Terminal Output\n$other\n</environment_details>"
    - "<客户留言 渠道=\"小程序\">$ask</客户留言>\n<历史工单>$other；$other2</历史工单>"
    - "<command-name>/assist</command-name>\n<command-args>$ask</command-args>\n<local-command-stdout>$other</local-command-stdout>"
    - "<background>$passage</background><question>$ask</question>"
    - "<user_input mode=\"act\">$ask</user_input>\n<mode_notice>上次使用的快捷指令：$other</mode_notice>"
    - "The user has responded:\n<feedback>\n$ask\n</feedback>\n<environment_details>\n# Search History\n$other\n$other2\n</environment_details>"
    - "<界面状态>推荐气泡：$other</界面状态>\n<用户发言>$ask</用户发言>"
    - "<session id=\"$number\"><pinned_doc>$passage</pinned_doc><human_request>$ask</human_request></session>"
    - "<user_query>$ask</user_query>\n<attached_files>\n<file path=\"$stem.md\">$other</file>\n</attached_files>"
  client_note:
    - ["$ask", "稍等，我看一下。", "<system-reminder>任务列表有一阵没更新了。未完成项：$other</system-reminder>"]
    - ["$ask", "马上处理。", "<environment_details>\n# Recently Modified\n$stem.json\n# Clipboard\n$other\n</environment_details>"]
    - ["$ask", "我来查查。", "[网络已恢复，正在继续上一次会话]"]
    - ["$ask", "收到，这就办。", "<local-command-stdout>缓存中有1条记录：$other</local-command-stdout>"]
    - ["$ask", "正在处理中。", "【系统提示】窗口“$words”已切换到前台"]
    - ["$ask", "请稍候。", "<ide_opened_file>编辑器当前打开的是 $stem.csv，可能与手头的事无关。</ide_opened_file>"]
    - ["$ask", "行，我确认一下。", "<mode_notice>自动批准已开启。排队中：$other</mode_notice>"]
    - ["$ask", "这个我可以帮忙。", "[上一条回复因超出长度限制被截断]"]
    - ["$ask", "在办了。", "<background_sync status=\"ok\">\n$passage\n</background_sync>"]
    - ["$ask", "正在获取详情。", "（自动消息：名为“$words”的通知已在另一台设备上关闭）"]
  passages:
    - "以下片段供回答时使用。\n\n[1] $passage\n[2] $passage2\n\n问题：$ask"
    - "### Task:\nRespond to the user query using the provided context, and cite sources by id.\n\n<context>\n<source id=\"1\">$passage</source>\n<source id=\"2\">$passage2</source>\n</context>\n\n$ask"
    - "$ask\n\n---\n相关帮助文章：\n* $other\n* $other2\n$passage"
    - "知识库命中结果\n问：$other\n答：见第$number条。\n$passage\n\n客户原话：$ask"
    - "$passage$passage2$passage3\n\n了解以上情况之后，$ask"
    - "文档1（相似度0.82）：$passage\n文档2（相似度0.77）：$passage2\n文档3（相似度0.71）：$passage3\n\n请尽量依据文档作答。\n$ask"
    - "【已知信息】\n$passage\n\n$passage2\n【要求】根据已知信息简洁作答，不得编造。\n【用户提问】$ask\n【回答】"
    - "用户说：$ask\n\n相似的历史工单，仅供对照：\n#$number $other\n#77 $other2"
    - "摘自常见问题：\n“$other”，详见第四节。\n$passage\n\n我需要的是：$ask"
    - "$ask\n\n检索结果\n1. 使用手册.pdf 第12页：$passage\n2. 说明.html：$passage2"
  mail:
    - "各位好：\n\n$ask\n\n顺颂商祺\n林晓雯\n海岚科技 运营部\n\n在 2026年3月3日 10:14，王志远 写道：\n> $other\n> $other2"
    - "$ask\n\n发自我的手机\n\n------------------ 原始邮件 ------------------\n发件人：陈丹\n主题：回复：$words\n\n$other"
    - "您好，\n$ask\n谢谢！\n马骏\n--\n马骏｜客户经理\n$passage\n本邮件含保密信息，仅限收件人阅读。"
    - "$ask\n\n小乐\n\n> > $other\n> 这个已经办好了。\n> 老周"
    - "客服同志：\n\n$ask\n\n此致\n敬礼\n何立群 分机$number\n________________________________\n发件人：服务台\n发送时间：2026年4月14日 8:02\n\n$passage"
    - "下午好，\n\n$ask\n\n祝工作顺利\n高振宇\n潮汐贸易有限公司 区域经理\n\n发件人: 白露 <bailu@example.com>\n发送时间: 2026年5月20日 16:45\n主题: $words\n\n$other"
    - "$ask\n\n——小雪\n\nhelpdesk@example.org 于2026年9月1日周二 07:58写道：\n| $passage\n| $other"
    - "赵老师，$ask\n\n祝好\n杜佳敏\n座机：8555-$number\n$passage\n节约用纸，请勿随意打印。"
    - "$ask\n\n来自 网易邮箱大师\n\n==== 此前往来 ====\n阿磊：$other\n前台：已解决，关闭。\n阿磊：$other2"
    - "大家好\n$ask\n以上\n吴\n\n---- 回复的原邮件 ----\n>> $other\n>>\n>> 方圆"
  link_or_mention:
    - "$ask https://wiki.example.cn/pages/$number/$slug"
    - "@$stem $ask"
    - "/$slug $ask"
    - "$ask（附件：${stem}_第二版.pdf）"
    - "[$words](https://docs.example.com/d/$number) $ask 抄送 @李娜"
    - "www.example.com/帮助/$slug?ref=$number $ask"
    - "$ask @${slug}小组"
    - "/run:$stem\n$ask"
    - "D:\\我的文档\\$stem.xlsx\n$ask"
    - "@所有人 #$slug# $ask [图片：$stem.png]"
  small_talk:
    - "早啊！今天路上堵得要命，咖啡都还没喝上。说正事，$ask，多谢啦。"
    - "哈喽，好久不见，我们刚从云南玩了两个星期回来。$ask"
    - "$ask。这么晚还打扰真不好意思，孩子刚睡着。周末愉快！"
    - "又来麻烦你了，上次多亏有你。难得今天出大太阳。那个，$ask，方便的话"
    - "唉这周太难了，主队又输球，午饭还被狗叼走了哈哈。对了$ask，你最好啦"
    - "终于周五啦！我在地铁上，照例又晚点了。$ask。保重哦。"
    - "晚上好，最近一切都顺利吧？我姐来家里住，乱成一锅粥。$ask，有空再弄就行。"
    - "嘿！刚跑完十公里，腿都不是自己的了哈哈。$ask。谢了兄弟"
    - "$ask，顺便说一句，你上回提的那家面馆真不错，全家都爱吃。先这样，拜拜！"
    - "问得傻的话别见笑，我是新来的，又下了一整天雨，脑子都木了。$ask。感激不尽"
  retraction:
    - "$other。等等，这条作废。$ask"
    - "本来想说$other，还是不用了，$ask"
    - "$ask。之前说的“$other”就当我没说。"
    - "我问的并非“$other”，而是：$ask"
    - "$other……哎呀说错了，我的意思是$ask"
    - "$other，哦不用管了，我自己已经弄好了。$ask"
    - "起初想的是“$other”，不过那个下周再说。眼下：$ask"
    - "$ask（别理“$other”那句，是手滑发的）"
    - "$other这事取消，换成$ask"
    - "$other\n嗯……想了想还是别了。\n$ask"
  answer:
    - ["$ask", "好的，这条请求要标成什么名字？", "$words"]
    - ["$ask", "能说说是跟什么有关的吗？", "跟$words有关"]
    - ["$ask", "找到不止一个结果，您指哪一个？", "写着$words的那个"]
    - ["$ask", "办理之前，请给我一句备注。", "$words"]
    - ["$ask", "没问题，有什么需要注意的吗？", "就$words，谢谢"]
    - ["$ask", "可以，要按哪个关键词来找？", "$words"]
    - ["$ask", "您希望它在记录里叫什么？", "就叫$words"]
    - ["$ask", "还差一项信息：它归在哪个标题下面。", "应该是$words"]
    - ["$ask", "方便问一下是什么缘由吗？", "主要是$words"]
    - ["$ask", "这里有几个选项，您想要哪种？", "$words"]
  new_subject:
    - ["$other", "好的，这条请求要标成什么名字？", "不管它了，$ask"]
    - ["$other", "可以再说具体一点吗？", "$ask"]
    - ["$other", "找到不止一个结果，您指哪一个？", "这个回头再说。$ask"]
    - ["$other", "是今天还是改天？", "等一下，插一件别的事：$ask"]
    - ["$other", "没问题，有什么需要注意的吗？", "要不还是$ask"]
    - ["$other", "可以，要按哪个关键词来找？", "无所谓了。$ask"]
    - ["$other", "您最晚什么时候要？", "$ask"]
    - ["$other", "这里有几个选项，您想要哪种？", "都不要，换个问题：$ask"]
    - ["$other", "方便问一下是什么缘由吗？", "这事放一放，有个更急的，$ask"]
    - ["$other", "还沿用上次的信息吗？", "啊趁我还记得，$ask"]
  forwarded:
    - "下面这个你处理一下？\n\n---------- 转发的邮件 ---------\n发件人：孙浩\n日期：2026年2月6日\n\n$ask"
    - "同事发来的，交给你了：“$ask”"
    - "> $ask\n\n这个有办法吗"
    - "请知悉，今天要答复。\n\n周一，许静 写道：\n> $ask\n> 谢谢，许静"
    - "转给你，看看能不能弄。\n[10:32] 阿凯：$ask"
    - "这个应该归你管。\n\n以下是被转发的内容：\n发件人：葛红\n收件人：前台\n\n$ask"
    - "领导刚甩给我这么一句，我也不懂：‘$ask’"
    - "「$ask」\n↑ 麻烦跟进"
    - "见下文，请酌情办理。\n安然\n\n-----原始邮件-----\n发件人：朴露\n\n$ask"
    - "有位客户留了言，你接一下？\n>>> $ask"
  fillers:
    - "呃就是说啊${first_half}呃$second_half"
    - "哎我想想哈${first_half}这个这个$second_half"
    - "唔${first_half}嗯嗯${second_half}吧大概"
    - "好那什么然后呢${first_half}就是${second_half}对"
    - "额让我想一下啊${first_half}额${second_half}好吧"
    - "是这样的哈${first_half}怎么说呢$second_half"
    - "啊对对${first_half}那啥${second_half}之类的"
    - "嗯行${first_half}叫什么来着${second_half}呗"
  long_paste:
    - "$ask\n\n$paste"
    - "$paste\n\n$ask"
    - "$ask\n```\n$paste\n```"
    - [["$paste", "$ask"]]
    - "$ask\n输出贴在下面，也许用得上：\n$paste"
    - "$paste\n=====\n$ask"
    - "~~~\n$paste\n~~~\n$ask"
    - [["$ask", "$paste"]]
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
