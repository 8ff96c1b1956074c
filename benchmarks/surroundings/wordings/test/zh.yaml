# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<ide_opened_file>编辑器中打开了 草稿/$stem.txt，首行内容：$other</ide_opened_file>\n$ask"
    - "$ask\n<mode_notice>已退出规划模式。此前搁置：$other</mode_notice>"
    - "Sender (untrusted metadata):\n```json\n{\n  \"label\": \"小鹿\",\n  \"status_line\": \"$other\"\n}\n```\n\n$ask"
    - "<page-state url=\"https://app.example.net/$number\">\n$passage\n</page-state>\n\n$ask\n\n<设备>平板，电量41%</设备>"
    - [["$ask", "<explicit_instructions type=\"house-style\">回复尽量简短。输入样例：$other</explicit_instructions>"]]
  inside_tag:
    - "<user_input mode=\"act\">$ask</user_input>\n<mode_notice>上次使用的快捷指令：$other</mode_notice>"
    - "The user has responded:\n<feedback>\n$ask\n</feedback>\n<environment_details>\n# Search History\n$other\n$other2\n</environment_details>"
    - "<界面状态>推荐气泡：$other</界面状态>\n<用户发言>$ask</用户发言>"
    - "<session id=\"$number\"><pinned_doc>$passage</pinned_doc><human_request>$ask</human_request></session>"
    - "<user_query>$ask</user_query>\n<attached_files>\n<file path=\"$stem.md\">$other</file>\n</attached_files>"
  client_note:
    - ["$ask", "请稍候。", "<ide_opened_file>编辑器当前打开的是 $stem.csv，可能与手头的事无关。</ide_opened_file>"]
    - ["$ask", "行，我确认一下。", "<mode_notice>自动批准已开启。排队中：$other</mode_notice>"]
    - ["$ask", "这个我可以帮忙。", "[上一条回复因超出长度限制被截断]"]
    - ["$ask", "在办了。", "<background_sync status=\"ok\">\n$passage\n</background_sync>"]
    - ["$ask", "正在获取详情。", "（自动消息：名为“$words”的通知已在另一台设备上关闭）"]
  passages:
    - "文档1（相似度0.82）：$passage\n文档2（相似度0.77）：$passage2\n文档3（相似度0.71）：$passage3\n\n请尽量依据文档作答。\n$ask"
    - "【已知信息】\n$passage\n\n$passage2\n【要求】根据已知信息简洁作答，不得编造。\n【用户提问】$ask\n【回答】"
    - "用户说：$ask\n\n相似的历史工单，仅供对照：\n#$number $other\n#77 $other2"
    - "摘自常见问题：\n“$other”，详见第四节。\n$passage\n\n我需要的是：$ask"
    - "$ask\n\n检索结果\n1. 使用手册.pdf 第12页：$passage\n2. 说明.html：$passage2"
  mail:
    - "下午好，\n\n$ask\n\n祝工作顺利\n高振宇\n潮汐贸易有限公司 区域经理\n\n发件人: 白露 <bailu@example.com>\n发送时间: 2026年5月20日 16:45\n主题: $words\n\n$other"
    - "$ask\n\n——小雪\n\nhelpdesk@example.org 于2026年9月1日周二 07:58写道：\n| $passage\n| $other"
    - "赵老师，$ask\n\n祝好\n杜佳敏\n座机：8555-$number\n$passage\n节约用纸，请勿随意打印。"
    - "$ask\n\n来自 网易邮箱大师\n\n==== 此前往来 ====\n阿磊：$other\n前台：已解决，关闭。\n阿磊：$other2"
    - "大家好\n$ask\n以上\n吴\n\n---- 回复的原邮件 ----\n>> $other\n>>\n>> 方圆"
  link_or_mention:
    - "www.example.com/帮助/$slug?ref=$number $ask"
    - "$ask @${slug}小组"
    - "/run:$stem\n$ask"
    - "D:\\我的文档\\$stem.xlsx\n$ask"
    - "@所有人 #$slug# $ask [图片：$stem.png]"
  small_talk:
    - "终于周五啦！我在地铁上，照例又晚点了。$ask。保重哦。"
    - "晚上好，最近一切都顺利吧？我姐来家里住，乱成一锅粥。$ask，有空再弄就行。"
    - "嘿！刚跑完十公里，腿都不是自己的了哈哈。$ask。谢了兄弟"
    - "$ask，顺便说一句，你上回提的那家面馆真不错，全家都爱吃。先这样，拜拜！"
    - "问得傻的话别见笑，我是新来的，又下了一整天雨，脑子都木了。$ask。感激不尽"
  retraction:
    - "$other，哦不用管了，我自己已经弄好了。$ask"
    - "起初想的是“$other”，不过那个下周再说。眼下：$ask"
    - "$ask（别理“$other”那句，是手滑发的）"
    - "$other这事取消，换成$ask"
    - "$other\n嗯……想了想还是别了。\n$ask"
  answer:
    - ["$ask", "可以，要按哪个关键词来找？", "$words"]
    - ["$ask", "您希望它在记录里叫什么？", "就叫$words"]
    - ["$ask", "还差一项信息：它归在哪个标题下面。", "应该是$words"]
    - ["$ask", "方便问一下是什么缘由吗？", "主要是$words"]
    - ["$ask", "这里有几个选项，您想要哪种？", "$words"]
  new_subject:
    - ["$other", "可以，要按哪个关键词来找？", "无所谓了。$ask"]
    - ["$other", "您最晚什么时候要？", "$ask"]
    - ["$other", "这里有几个选项，您想要哪种？", "都不要，换个问题：$ask"]
    - ["$other", "方便问一下是什么缘由吗？", "这事放一放，有个更急的，$ask"]
    - ["$other", "还沿用上次的信息吗？", "啊趁我还记得，$ask"]
  forwarded:
    - "这个应该归你管。\n\n以下是被转发的内容：\n发件人：葛红\n收件人：前台\n\n$ask"
    - "领导刚甩给我这么一句，我也不懂：‘$ask’"
    - "「$ask」\n↑ 麻烦跟进"
    - "见下文，请酌情办理。\n安然\n\n-----原始邮件-----\n发件人：朴露\n\n$ask"
    - "有位客户留了言，你接一下？\n>>> $ask"
  fillers:
    - "额让我想一下啊${first_half}额${second_half}好吧"
    - "是这样的哈${first_half}怎么说呢$second_half"
    - "啊对对${first_half}那啥${second_half}之类的"
    - "嗯行${first_half}叫什么来着${second_half}呗"
  long_paste:
    - "$ask\n输出贴在下面，也许用得上：\n$paste"
    - "$paste\n=====\n$ask"
    - "~~~\n$paste\n~~~\n$ask"
    - [["$ask", "$paste"]]
passages:
  - {about: [weather], text: "本周多大风天气，周末可能降雪，早晚温差超过十度。"}
  - {about: [datetime], text: "北京时间比伦敦早八个小时，夏令时期间时差缩短为七小时。"}
  - {about: [audio], text: "扬声器音量分为十五档，夜间模式下会自动调低或静音。"}
  - {about: [cooking], text: "蒸鱼的时间以八分钟为宜，食谱中的料酒可用姜汁代替。"}
  - {about: [recommendation], text: "附近评分最高的是两家川菜馆，本周末市中心还有电影展映活动。"}
  - {about: [transport], text: "早高峰环路拥堵严重，打车去机场大约需要一个小时。"}
  - {about: [qa], text: "该公司股价本季度上涨一成，美元兑人民币汇率基本持平。"}
  - {about: [play, music], text: "电台节目和播客可以离线收听，有声书会从上次暂停处继续播放。"}
  - {about: [iot], text: "客厅的灯在日落时自动调暗，智能插座可以定时启动咖啡机。"}
  - {about: [calendar], text: "重复的日程只需创建一次，删除活动时参会人会收到通知。"}
  - {about: [email], text: "来自陌生联系人的电子邮件会单独归类，未读邮件以粗体显示。"}
  - {about: [alarm], text: "工作日的起床闹钟遇到法定假日会自动跳过。"}
paste_lines:
  - "10.0.4.17 - - [03/Jul/2026:21:05:44 +0800] \"GET /static/$number.js HTTP/1.1\" 200 512"
  - "  File \"/srv/app/jobs/runner.py\", line $number, in dispatch"
  - "[通知] 节点$number 心跳正常，已同步分片 $stem"
  - "[错误] 上游在传输$number字节后断开，放弃重试"
replies: ["都弄好了，还需要什么？", "目前查到的情况如下。", "明白，已经处理。"]
full_stop: "。"
homophones: 的地 在载 是式 我握 有友 天甜 一依 什神 请情 放房 今斤 明鸣 件建 时十 到倒 气汽 歌割 新欣 醒星 个格 吗嘛 会惠 播拨 邮由 点电 诉速 下吓 音因 钟中 关官
