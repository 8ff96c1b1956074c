name: translation_agent
description: Translates text and helps with Chinese and English wording. 翻译文本，推敲中英文措辞。
good_at:
  - translating emails, contracts and slides
  - finding the right term in the other language
  - making a translation sound natural
  - 中英互译
  - 润色英文表达、检查语法
  - 制作双语版本和术语表
not_good_at:
  - writing a report from scratch
  - giving legal advice on a contract
  - 换算外币报销金额
  - 修改电脑的系统语言
data_sources: [company glossary, bilingual style guide, 翻译记忆库]
scenarios:
  - replying to a customer abroad
  - localising product copy
  - 发布中英双语通知
examples:
  - 把这段话翻译成英文
  - “交付周期”用英语怎么说
  - 帮我润色这封英文邮件
  - Translate this paragraph into Chinese
  - What does 加急 mean in English?
  - Does this sentence sound natural in Mandarin?
