name: human_agent
description: Hands the conversation over to a person at the service desk. 把对话转给服务台的人工客服。
good_at:
  - putting the user through to a person
  - complaints about the assistant
  - 转接人工客服
  - 受理对助手的投诉
not_good_at:
  - setting up a meeting with a colleague
  - questions for human resources
  - 统计客服的工单量
  - 调研人工智能行业
scenarios:
  - the assistant has not understood several times
  - 问题一直没有解决，用户不想再和机器人说
examples:
  - 转人工
  - 我要找人工客服
  - 能让真人来回答吗
  - I want to talk to a human
  - Put me through to a real person
  - Is there someone I can speak to instead of a bot?
