name: data_query_agent
description: Looks up sales, order and user figures in the company's own data. 查询公司内部的销售、订单和用户数据。
good_at:
  - sales and revenue by region, product or channel
  - order counts, returns and stock levels
  - active users, retention and conversion rates
  - 按地区、门店或时间段查销量
  - 查订单明细和排名
  - 查日活、留存、转化率等指标
not_good_at:
  - writing a weekly report
  - estimating a competitor's revenue
  - 查报销进度
  - 修改数据库里的记录
data_sources: [sales warehouse, product analytics events, 订单库, 用户行为数据]
scenarios:
  - checking a number before a meeting
  - exporting rows for a spreadsheet
  - 大促期间盯实时成交
examples:
  - 查销售额
  - 上个月各渠道分别有多少订单
  - 最近七天的活跃用户数是多少
  - Show revenue by region for last quarter
  - How many orders came in this morning?
  - What is our trial conversion rate?
