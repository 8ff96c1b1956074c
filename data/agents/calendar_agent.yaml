name: calendar_agent
description: Schedules meetings, books rooms and sets reminders. 安排会议、预订会议室、设置提醒。
good_at:
  - finding a time when everyone is free
  - moving or cancelling meetings
  - one-off and recurring reminders
  - 预订和更换会议室
  - 查看当天或本周的日程
  - 发送会议邀请
not_good_at:
  - writing meeting minutes
  - booking a restaurant
  - 申请年假
  - 修会议室的投影仪
data_sources: [shared calendars, free and busy times, 会议室预订系统]
scenarios:
  - arranging a call across time zones
  - planning the day each morning
  - 临时有事需要改期
examples:
  - 约一个明天下午的会
  - 订一间能坐八个人的会议室
  - 提醒我五点给客户回电话
  - Set up a meeting with the design team on Tuesday
  - What is on my calendar today?
  - Remind me about the review an hour before it starts
