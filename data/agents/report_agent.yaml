name: report_agent
description: Drafts weekly, monthly and comparison reports, and summarises documents. 起草周报、月报和对比报告，提炼材料要点。
good_at:
  - turning notes into a status update
  - executive summaries and meeting minutes
  - reports that compare two periods or teams
  - 写日报、周报、月报和年终总结
  - 整理项目复盘和汇报材料
  - 把长文档压缩成摘要
not_good_at:
  - looking up yesterday's order count
  - translating a document
  - 提交报销单
  - 调研竞品定价
data_sources: [report templates, project notes, 历史周报, 会议记录]
scenarios:
  - the end-of-week update to a manager
  - preparing a quarterly review
  - 项目结束后写复盘
examples:
  - 帮我写个周报
  - 写一份一季度和二季度的业绩对比报告
  - 把这份材料总结成三条要点
  - Draft the team's monthly report
  - Summarise these notes for my manager
  - Write a report comparing this year with last year
