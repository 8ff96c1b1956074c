# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<长期记忆>\n1. 用户常住杭州，习惯用简体中文\n2. 上月曾提到：$other\n</长期记忆>\n\n$ask"
    - "$ask\n\n<system-reminder>钩子从暂存区读到一段文字：“$other”。与本轮无关时请勿提及。</system-reminder>"
    - "群聊信息（由企业微信自动附带）：\n```json\n{\"群名\": \"华东二组\", \"群公告\": \"$other\", \"人数\": 46}\n```\n[2026-08-20 周四 18:03] $ask"
    - "<当前页面 标题=\"$words\" 来源=\"App首页\"/>$ask"
    - "<vehicle_status>挡位：P；续航：312km；主驾有人</vehicle_status>\n<screen_ocr>$passage</screen_ocr>\n$ask"
    - [["<猜你想问>\n$other\n$other2\n</猜你想问>", "$ask", "<app_info>鸿蒙版 8.2.$number</app_info>"]]
    - "$ask<访客信息><会员等级>金卡</会员等级><最近浏览>$passage</最近浏览></访客信息>"
    - "<project_rules>始终用中文回答，不要输出表情。</project_rules>\n$ask\n<editor_context>\n光标位于 $stem.vue 第27行\n该行注释：$other\n</editor_context>"
  inside_tag:
    - "<已办结>\n<事项>$other</事项>\n<事项>$other2</事项>\n</已办结>\n<本次诉求>$ask</本次诉求>"
    - "<xml><ToUserName><![CDATA[gh_$number]]></ToUserName><MsgType><![CDATA[text]]></MsgType><Content><![CDATA[$ask]]></Content></xml>"
    - "<user_input>\n$ask\n</user_input>\n\n<workspace_memo>\n$passage\n</workspace_memo>"
    - "<asr_result 置信度=\"0.93\">$ask</asr_result><待机提示>你可以这样说：$other</待机提示>"
    - "<additional_data>\n最近查看：$stem.yaml（共88行）\n划选内容：$other\n</additional_data>\n<user_query>$ask</user_query>"
    - [["<task>$ask</task>", "<environment_details>\n# 活动终端\n无\n\n# 收藏夹\n$other\n\n# 已用上下文\n$number tokens\n</environment_details>"]]
    - "<角色>你是贴心的生活助理小满</角色>\n<资料>$passage$passage2</资料>\n<提问>\n$ask\n</提问>"
    - "<query uid=\"$number\">$ask</query>\n<hot_search>1.$other 2.$other2</hot_search>"
  client_note:
    - ["$ask", "好嘞，您稍坐片刻。", "<system-reminder>\n$stem.md 在对话之外被改动，第6行现为：$other\n无需告知用户。\n</system-reminder>"]
    - ["$ask", "这需要调用一个插件。", "【用户已授权本次插件调用】"]
    - ["$ask", "亲，小蜜正在为您核实哦~", "[访客轨迹] 访客进入了页面《$words》，停留12秒"]
    - ["$ask", "嗯，我来想办法。", "<记忆更新>已写入一条：$passage</记忆更新>"]
    - ["$ask", "已受理，请勿关闭窗口。", "—— 会话已由机器人转接至工号$number ——"]
    - ["$ask", "思考中……", "<task-notification><state>done</state><summary>后台已为“$words”建好索引</summary></task-notification>"]
    - ["$ask", "交给我吧。", ["<ide_selection>测试语料.txt 第52行：\n$other</ide_selection>", "<剩余额度>$number</剩余额度>"]]
    - ["$ask", "快好了，再等我几秒", "系统事件：草稿“$other”已自动保存，尚未发送。"]
  passages:
    - "使用 <Reference></Reference> 中的内容作为你的知识，不清楚就直说。\n\n<Reference>\n$passage\n------\n$passage2\n</Reference>\n\n本轮输入：\"\"\"$ask\"\"\""
    - "# 联网搜索到的网页\n[网页 1 开始]$passage[网页 1 结束]\n[网页 2 开始]$passage2[网页 2 结束]\n[网页 3 开始]$passage3[网页 3 结束]\n并非每条都有用，请自行甄别。\n\n# 用户消息\n$ask"
    - "一、咨询内容\n$ask\n\n二、系统召回的条目\n（一）$passage\n（二）$passage2"
    - "{\"召回\": [{\"分段\": \"$passage\", \"得分\": 0.69}, {\"分段\": \"$passage2\", \"得分\": 0.62}]}\n$ask"
    - "标准问：$other\n标准答：请在“我的－帮助”中查看。\n\n标准问：$other2\n标准答：该功能已上线。\n\n以上是问答库里的近似条目。现在访客发来：$ask"
    - "$ask\n\n（以下由知识库自动补充，未经核对：$passage$passage2）"
    - "《服务指南》第三章：$passage\n《用户须知》第九条：$passage2\n\n请回应这句话：$ask\n限一百字，末尾注明出处。"
    - [["背景材料①　$passage", "背景材料②　$passage2", "$ask"]]
  mail:
    - "刘经理，您好！\n\n　　$ask。\n\n　　盼复，顺祝夏安！\n\n行政部 小郑\n2026年8月13日\n\n-------- 原始信息 --------\n发件人：客户关怀中心\n主题：您的$number号工单已办结\n\n$passage"
    - "$ask\n\n\n发送自我的华为Mate手机"
    - "主题：答复: 答复: $words\n\n借这封旧邮件说件新的事：\n$ask\n\n阿敏\n\n> $other\n>> $other2"
    - "Hi 小唐，\n\n$ask\n\nBR\nCoco\n-------------------------\n青禾信息｜华南交付中心\n手机/微信：138****$number\n温馨提示：$passage\n声明：如您误收此邮件，请立即删除并告知发件方。"
    - "$ask\n\n## 请在此行上方回复 ##\n\n工单 $number 状态：已完结\n您于7月7日提交的内容：\n$other\n\n此邮件由系统自动发出"
    - "【外部邮件，请谨慎点击链接】\n\n张工：\n$ask\n辛苦！\n\n老邱\n\n寄件者: 张工\n日期: 2026-07-06 11:48\n抄送: 项目组\n主题: 上月遗留\n$other"
    - "$ask，麻烦了\n\n| |\n小孟\n|\n|\nmeng@example.cn\n|\n签名由邮箱客户端定制\n\n2026年04月24日 08:31，阿哲 写道：\n$other"
    - "老师好：\r\n$ask\r\n打扰之处还望海涵。\r\n学生 小宋 敬上\r\n\r\n> -----原邮件-----\r\n> 来自：会员周报\r\n> $passage\r\n> $passage2\r\n> 点此退订"
  link_or_mention:
    - "@智能助手\u2005$ask https://pan.example.cn/s/$number?name=$slug 提取码：k7m2"
    - "[文件] $stem（终稿）(1).docx 214KB\n$ask"
    - "$ask\n【$words - 在线文档】https://doc.example.cn/sheet/DQ$number"
    - "/提问 --频道=$slug $ask"
    - "@王姐 @${stem}机器人(值班) $ask"
    - "![截图](微信图片_2026$number/$stem.jpg)$ask"
    - "$ask，刚才开着的是 /Users/xiaoyu/桌面/$stem.pptx"
    - "<at user_id=\"ou_$number\">${words}服务号</at> $ask t.example.cn/A6x$number"
  small_talk:
    - "在吗在吗～感冒一礼拜总算好了，嗓子还哑着呢。$ask"
    - "同志你好，我今年七十二了，这个是孙女教我用的，打字慢你多担待。她上个月刚毕业，全家都高兴。$ask。给你添麻烦了。"
    - "$ask！！另外我家猫昨晚生了四只崽，开心到飞起😆"
    - "过年好呀，给您拜个晚年，阖家安康！\n\n$ask\n\n不着急，您先忙手头的。"
    - "摸会儿鱼，老板出差了嘿嘿 $ask 爱你么么哒"
    - "吃了没？我刚从食堂回来，撑得不行。是这么个事儿，$ask，回头请你喝奶茶[呲牙]"
    - "救命 昨晚追剧追到三点 大结局哭死我了 咳咳言归正传 $ask"
    - "楼上装修总算消停了，耳根子清净一会儿。$ask。你也别太累，早点歇着。"
  retraction:
    - "$other，打住打住，不是这个。$ask"
    - "上一条（$other）我撤回哈，以这条为准：$ask"
    - "$other\n\n更新：这个已经搞定，不劳烦了。还剩一件，$ask"
    - "$ask。至于“$other”，用不着了，直接跳过。"
    - "$other 啊呸 发错群了 $ask"
    - "跟“$other”没关系，你理解岔了，我要的是$ask"
    - "$other？得了，不折腾了，就$ask吧。"
    - "计划有变！“$other”先不办，$ask"
  answer:
    - ["$ask", "这边帮您登记个工单，摘要一栏填什么呢？", "填$words就行"]
    - ["$ask", "为了确认是您本人，请说出预留的验证短语。", "$words"]
    - ["$ask", "您名下有两个账号，请问用昵称是什么的那个？", "昵称是“$words”。"]
    - ["$ask", "亲，您现在页面最上方显示的是什么字呀？", "显示的$words"]
    - ["$ask", "好哒！结果存到哪个文件夹？", "存“$words”里头吧"]
    - ["$ask", "之前反馈过吗？还记得当时的题目不？", "反馈过，好像是$words啥的"]
    - ["$ask", "请输入一个标签，方便日后查找：", "$words。"]
    - ["$ask", "是您自己用吗？", "对，我自己", "了解。挂在哪个项目名下？", "$words？没记错的话是这名儿"]
  new_subject:
    - ["$other", "这边帮您登记个工单，摘要一栏填什么呢？", "别登记了，太麻烦。$ask"]
    - ["$other", "为了确认是您本人，请说出预留的验证短语。", "早忘了 那不弄了 $ask"]
    - ["$other", "结果是直接发在这里，还是短信通知您？", "$ask"]
    - ["$other", "您名下有两个账号，请问用昵称是什么的那个？", "不好意思岔开一下，$ask"]
    - ["$other", "跟您确认下，现在就执行吗？", "暂时不用。说点别的，$ask。"]
    - ["$other", "亲，您现在页面最上方显示的是什么字呀？", "哦没事了它自己好了\n$ask"]
    - ["$other", "是您自己用吗？", "对，我自己", "了解。挂在哪个项目名下？", "这我得去问问，先搁着。你先$ask"]
    - ["$other", "请问您在哪个城市？", "$ask（刚那个明儿再接着弄）"]
  forwarded:
    - "发到我这儿来了，应该是找你们的。\n\n转发：（无主题）\n来自：qiantai@example.cn\n时间：8月17日 13:05\n\n$ask"
    - "我妈微信上跟我说“$ask”，我搞不定，你来吧"
    - "[聊天记录]\n群聊的聊天记录\n大鹏 16:51\n$ask\n\n谁有空给看下"
    - "一线转二线，请接手。\n工单号：$number\n紧急程度：一般\n来电人诉求：$ask"
    - "「小柯：$ask」\n- - - - - - - - - - - - - - -\n顶一下，这条还没人回他"
    - "替朋友问的，她原话是：$ask。帮帮她呗"
    - "我休假到12号，下面这封劳驾代办，谢啦\n\n-------- 转发邮件信息 --------\n发件人：\"阿岚\" <lan@example.com>\n主题：一件小事\n\n你好，\n$ask\n阿岚"
    - "【转自业主群】$ask\n请相关同事落实👆"
  fillers:
    - "喂，听得见吧，嗯，$first_half，呃，$second_half"
    - "内个内个${first_half}嗯——$second_half"
    - "诶，我说……$first_half……咋说来着……$second_half。"
    - "${first_half}等会儿啊哦对${second_half}嗯就这样"
    - "我我我就寻思吧${ask}反正就这意思"
    - "哦，那个什么，$first_half，就，就，$second_half，嘛。"
    - "$first_half 嘶 啧 $second_half 你懂我意思吧"
    - "完了呢还有就是呃${ask}这样子啦"
  long_paste:
    - "先上日志，正事在最后。\n\n$paste\n\n好了，$ask"
    - "$ask\n\n——————以下是后台打印——————\n$paste"
    - "[粘贴的文本，共300行]\n$paste\n[粘贴结束]\n$ask"
    - "$ask $paste"
    - "[root@node01 ~]# tail -n 300 app.log\n$paste\n[root@node01 ~]#\n\n$ask"
    - "你好，$ask。表单要求附上诊断信息，我就全复制过来了：\n\"\"\"\n$paste\n\"\"\"\n谢谢"
    - [["文件名：运行记录$number.txt\n文件内容：\n$paste", "$ask", "（共1个附件）"]]
    - "$paste\n……（太长，中间略）\n\n$ask\n\n后半截也补上：\n$paste"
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
