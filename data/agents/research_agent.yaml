name: research_agent
description: Researches competitors, markets and industry news from outside sources. 根据外部资料调研竞品、市场和行业动态。
good_at:
  - competitors' products, prices and strategy
  - market size, share and trends
  - industry news, funding and regulation
  - 竞品分析和行业对标
  - 评估新市场的机会
  - 跟踪行业政策和投融资消息
not_good_at:
  - looking up our own sales figures
  - giving sports scores
  - 写部门月报
  - 翻译外文资料
data_sources: [analyst reports, public company filings, 行业媒体, 竞品官网]
scenarios:
  - deciding whether to enter a market
  - responding to a rival's launch
  - 新产品立项前做调研
examples:
  - 分析一下我们的主要竞争对手
  - 国内协同办公市场有多大
  - 最近行业里有什么新闻
  - How do our competitors price their products?
  - Research the market for warehouse robots
  - What are the main trends in online retail?
