name: finance_agent
description: Handles invoices, expense claims, budgets and payments. 处理发票、费用报销、预算和付款。
good_at:
  - issuing and correcting invoices
  - expense claims and spending limits
  - supplier payments and company cards
  - 开票、验票和红冲
  - 差旅报销和备用金
  - 查询和调整部门预算
not_good_at:
  - ranking products by sales
  - picking stocks to buy
  - 查公积金缴存比例
  - 预订机票
data_sources: [accounts payable ledger, expense policy, 发票系统, 部门预算表]
scenarios:
  - claiming costs after a business trip
  - a supplier chasing a late payment
  - 月底结账前核对费用
examples:
  - 出差的费用怎么报销
  - 给客户开一张增值税发票
  - 我们部门今年的预算还剩多少
  - Submit an expense claim for my train ticket
  - Has this invoice been paid?
  - When is the supplier's payment due?
