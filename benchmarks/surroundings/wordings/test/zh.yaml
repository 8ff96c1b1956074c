# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<会话摘要>该用户三天前咨询过“$other”，已解决，评价为满意。</会话摘要>\n$ask"
    - "$ask\n\n<device_context>\n设备：带屏音箱（卧室）\n网络：已连接\n屏保轮播：$passage\n</device_context>"
    - "话题首条消息（其他成员所发，仅作上下文）：\n```json\n{\n  \"平台\": \"钉钉\",\n  \"msgId\": \"msg$number\",\n  \"正文\": \"$other\"\n}\n```\n[Sat 2026-10-17 11:26 GMT+8] $ask"
    - "<入口 渠道=\"扫码\" 活动页=\"$words\" 场景值=\"$number\"></入口>\n<登录态>已实名</登录态>\n$ask"
    - [["<system-reminder>\n启动时已载入 项目须知.md：\n\n$passage\n$passage2\n</system-reminder>", "$ask"]]
    - "$ask<搜索框历史>$other｜$other2</搜索框历史>"
    - "<current_time>2026-10-06 07:52:19 农历八月廿六</current_time>\n\n$ask\n\n<输出要求>口语化，不超过三句</输出要求>"
    - "<workspace>\n分支：feature/$slug\n未提交改动：0\n最近一次提交说明：$other\n</workspace>\n\n$ask"
  inside_tag:
    - "<上行短信>\n  <号码>159****$number</号码>\n  <内容>$ask</内容>\n  <通道>三网合一</通道>\n</上行短信>"
    - "<history_digest>上周聊过：$other（已结束）</history_digest>\n\n<current_message>\n$ask\n</current_message>"
    - "<买家消息>$ask</买家消息>\n<店铺公告>$passage</店铺公告>"
    - "<form><item label=\"来源栏目\">$words</item><item label=\"您要办什么\">$ask</item><item label=\"是否公开\">否</item></form>"
    - [["<explicit_instructions type=\"团队约定.md\">\n以下为常识，了解即可。$passage\n</explicit_instructions>", "<user_input mode=\"plan\">\n$ask\n</user_input>"]]
    - "<示例>\n例1：$other\n例2：$other2\n</示例>\n示例只演示格式，请处理实际输入。\n<实际输入>$ask</实际输入>"
    - "<ivr 等待时长=\"35s\"><候线播报>$passage</候线播报><来电转写>$ask</来电转写></ivr>"
    - "<timestamp>2026/11/01 上午9:03</timestamp>\n<user_query> $ask </user_query>"
  client_note:
    - ["$ask", "没问题，小助手这就去看。", "【排队提醒】您前面还有2人。等待期间为您推送小知识：$passage"]
    - ["$ask", "我先理一下步骤。", "[错误] 上一轮没有调用任何工具，请重试。（本条由程序生成，无需寒暄）"]
    - ["$ask", "好的呢，请不要走开。", "<system-reminder>日期已变更为10月7日。定时简报《$words》已推送，知悉即可。</system-reminder>"]
    - ["$ask", "正在为您连线后台", "<hook_output exit=\"0\">\n已格式化1个文件：$stem.py\n</hook_output>"]
    - ["$ask", "明白，结果一出来就告诉你。", "<在线状态>\n对方已切到后台4分钟\n另一窗口的会话标题：$other\n</在线状态>"]
    - ["$ask", "安排！", "平台回调（非用户发送）：\n```json\n{\"事件\": \"群消息置顶\", \"操作人\": \"管理员\", \"预览\": \"$other\"}\n```"]
    - ["$ask", "容我看一眼。", ["<command-name>/history</command-name>", "<local-command-stdout>更早的对话\n3天前　$other\n9天前　$other2</local-command-stdout>"]]
    - ["$ask", "已经在跑了，很快。", "〔云盘助手〕$stem.pdf 同步完毕，共$number字节"]
  passages:
    - "向量库返回前两条（共$number条）\n\n切片ID：a41　更新于2月2日\n正文：$passage\n\n切片ID：c07　更新于11月19日\n正文：$passage2\n\n用户本次想问：$ask"
    - "会员发来的是“$ask”。下面几段是机器匹配的，可能文不对题：\n\n「$passage」\n\n「$passage2」"
    - "<知识片段>\n<片段 序号=\"1\">$passage</片段>\n<片段 序号=\"2\">$passage2</片段>\n<片段 序号=\"3\">$passage3</片段>\n</知识片段>\n\n能用上就用，用不上就按常识答。请听题：$ask"
    - "| 出处 | 摘录 |\n|---|---|\n| 客服话术.xlsx | $passage |\n| 产品白皮书.docx | $passage2 |\n\n$ask"
    - "请记住以下材料，答题时或许有帮助。\n材料一：$passage\n材料二：$passage2\n材料到此为止。\n\n$ask"
    - "$ask\n\n＝＝＝ 引用来源 ＝＝＝\n^1^ $passage\n^2^ $passage2\n引用时请带角标，查无依据则回复“暂未收录”。"
    - "[Document(metadata={'页码': 4}, page_content='$passage'), Document(metadata={'页码': 31}, page_content='$passage2')]\n提问：$ask\n有用的回答："
    - "大家还在搜：\n· $other\n· $other2\n百科摘要：$passage\n\n这位用户输入的是：\n$ask"
  mail:
    - "尊敬的客服中心：\n\n$ask。烦请拨冗处理为盼。\n\n专此，即颂时祺\n一名老用户\n\n在2026-10-12 17:40:05，\"服务通知\" <noreply@example.cn> 写道：\n$passage\n系统信箱，请勿直接回信。"
    - "发件人：xiaoqin@example.cn\n收件人：help@example.com\n主题：请教一下\n\n各位同事：\n$ask\n\n小秦／采购组／C座7层\n个性签名：$words"
    - "$ask\n\n来自QQ邮箱手机版\n\n---原始邮件---\n发件人: \"大刘\"<liu@example.net>\n发送时间: 2026年9月25日(周五) 下午3:12\n\n我这边都办妥了。\n> $other"
    - "Dear 芳姐，\n\n上回那件已了结，多谢。$ask\n\nThanks & Regards\n小魏\n\nFrom: 芳姐\nSent: 星期二 9:05\nSubject: 回覆：你的留言\n\n你提的“$other”我已经安排下去了。"
    - "你好\n$ask\n\n＊＊＊＊＊＊＊＊＊＊\n云杉商贸（苏州）有限公司　综合办　小彭\n传真：0512-6600$number\n客户告知：$passage\n本邮件已通过安全网关检测"
    - "$ask\n\n手机上回的，比较简略，见谅\n从我的小米手机发送"
    - "陈总、各位：\r\n\r\n　　$ask，请支持。\r\n\r\n小蒋\r\n[cid:image001.png@01DC$number]\r\n\r\n> 2026年9月3日 09:47，婷婷 <tt@example.cn> 写道：\r\n> $other\r\n> $other2"
    - "售后的朋友好，\n\n$ask\n\n先谢过\n阿卓\n\n▼ 历史沟通记录\n9月2日 客户：$other\n9月2日 坐席：$passage\n9月4日 已归档，编号SR$number"
  link_or_mention:
    - "[CQ:at,qq=10${number}86] $ask"
    - "https://oa.example.cn/portal/公共文档/$stem.jsp?spm=a2c$number\n$ask"
    - "$ask 📎$stem.wps"
    - "/新对话 /快速模式\n$ask @资料/$slug.md"
    - "@小管家 $ask（顺带@一下 @老潘 @${slug}交流群）"
    - "$ask\n#小程序://生活圈/$slug/Xk${number}b"
    - "扫描件${number}_$stem.pdf\nmmexport179$number.jpg\n\n$ask"
    - "[链接] $words｜原文 mp.example.cn/s/Q$number\n$ask"
  small_talk:
    - "你好呀！新房钥匙总算拿到手了，满屋子纸箱没地儿下脚。$ask，万分感谢🙏"
    - "$ask 一只手抱着娃打的字 别嫌弃哈"
    - "中秋快乐！单位发的月饼又是五仁的，服了。不扯了，$ask"
    - "早早早 昨儿团建唱到半夜 人还是懵的hhh $ask 栓Q"
    - "师傅您好，是对门邻居介绍我来的，她夸你们办事靠谱，我们几十年的老街坊了。$ask。有劳有劳。"
    - "报个喜，我科目三过啦！\n到现在手还在抖\n$ask\n祝你也天天好心情～"
    - "茶泡上了，猫也趴腿上了，舒坦……$ask，慢慢来不催你"
    - "宝子，$ask？平时这种事都找我弟，这小子爬山去了。还好有你[抱拳]"
  retraction:
    - "$other。唔，慢着，这个别做了。$ask"
    - "$other\n↑输入法联想出来的，不是我要说的\n$ask"
    - "“$other”不必回了，我爱人已经办完。现在需要的是：$ask"
    - "$ask，前面讲的$other不算数啊"
    - "$other 停停停 我改主意了 $ask"
    - "更正：原申请“$other”现予撤销，改为“$ask”，以此为准。"
    - "$other……拉倒吧，今天懒得弄这个。$ask"
    - "$ask\n\n对了，要是还收到一条“$other”，那是孩子拿我手机乱按的，无视就好。"
  answer:
    - ["$ask", "可以的。万一中途断线，回访时我们报哪个暗号，您好认出是我们？", "就报$words"]
    - ["$ask", "请问您登录的是哪个团队空间？左上角能看到名称。", "我这儿写的是‘$words’"]
    - ["$ask", "还差一步安全验证：请依次输入图中的文字。", "$words"]
    - ["$ask", "好的亲～顺便做个小调研，您是搜什么找到我们的呀？", "搜“$words”搜到的"]
    - ["$ask", "办完我把回执发到群里，发哪个群合适？", "发$words那个群，麻烦了。"]
    - ["$ask", "要简版还是详细版？", "简版就够", "好，抬头怎么写？", "写“$words”得了"]
    - ["$ask", "当初绑定时，您给这台设备起的名字是？", "哈哈叫$words（瞎起的）"]
    - ["$ask", "那我现在就给您办，可以吗？", "可以可以，记录归到$words那一类"]
  new_subject:
    - ["$other", "请问您登录的是哪个团队空间？左上角能看到名称。", "没找着，这个不整了。$ask"]
    - ["$other", "麻烦提供一下手机号后四位。", "$ask"]
    - ["$other", "要简版还是详细版？", "简版就够", "好，抬头怎么写？", "想想也没啥必要，不要了。另外，$ask"]
    - ["$other", "当初绑定时，您给这台设备起的名字是？", "哎等下 临时来了个事！！$ask"]
    - ["$other", "这项操作要重新登录一次，您看方便吗？", "这么费劲啊，那我自己来。下一件：$ask。"]
    - ["$other", "办完我把回执发到群里，发哪个群合适？", "$ask，这个要紧，头一件不用办了"]
    - ["$other", "抱歉，没太理解，能换种说法吗？", "害 翻篇吧\n\n$ask"]
    - ["$other", "那我现在就给您办，可以吗？", "先别。我另有一事，$ask"]
  forwarded:
    - "主题：Fw: 求助\n\n不在我的职责范围，转请贵部门阅处。\n\n> 发件人：小严 <yan@example.cn>\n> 日期：10月9日\n>\n> $ask"
    - "我爷爷不会打字，我代他发，他说$ask"
    - "引用 @阿坤 今天08:14 的消息：\n┃ $ask\n这条你来接一下哈"
    - "“$ask”\n\n以上是1206房客人写在留言卡上的，请协助解决。"
    - "夜班交接，遗留事项一条：\n① 编号$number，小卢提出：$ask\n白班接着办。"
    - "回复 3楼 山间晚风：\n[quote]$ask[/quote]\n同求，我也正需要"
    - "甲方刚发的→$ask←我在开车 你帮着回下"
    - "您好：\n\n公众号后台收到一则留言，原样附后，想来由你们答复最合适。\n\n新媒体组 小夏\n\n昵称：橘子汽水\n留言：$ask"
  fillers:
    - "嗯，你好，那个，$first_half，啊，$second_half。"
    - "${first_half}呃呃脑子突然卡壳了${second_half}"
    - "哦已经在录了啊那个${ask}对就是这个"
    - "我要干嘛来着……哦！$first_half，就是那种，$second_half"
    - "$first_half（咳嗽）不好意思啊$second_half"
    - "哎呀就是我我想那个${first_half}嗯怎么讲${second_half}你看行不"
    - "嗯。$first_half。那个啥。$second_half。对对。"
    - "然后的话其实就${first_half}emmm${second_half}差不多是这样"
  long_paste:
    - "$ask\n\n屏幕上还蹦出来这么一堆，不知道有没有关系：\n\n$paste"
    - "```log\n$paste\n```\n\n上面的随便看看就行。$ask"
    - "<剪贴板内容 行数=\"300\">\n$paste\n</剪贴板内容>\n\n$ask"
    - "【需求描述】\n$ask\n\n【相关日志】\n$paste\n\n【版本号】\nV2.$number"
    - "$paste 呀，复制的时候多带了一截，$ask"
    - [["$ask", "--- 崩溃报告_$number.log ---\n$paste\n--- 完 ---"]]
    - "D:\\work>type out.txt\n$paste\n\n刷屏了抱歉！$ask"
    - "上午好，\n运维让我每次都把这段带上。\n\n$paste\n\n我自己要办的事：$ask\n费心了"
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
