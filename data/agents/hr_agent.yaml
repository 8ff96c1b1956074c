name: hr_agent
description: Answers questions on leave, benefits, onboarding and attendance. 解答请假、福利、入职和考勤方面的问题。
good_at:
  - leave requests and balances
  - health cover, pensions and payslips
  - onboarding, probation and leaving
  - 请假、调休和补卡
  - 社保、公积金和员工福利
  - 入职、转正手续和在职证明
not_good_at:
  - setting up a new starter's laptop
  - giving medical advice
  - 报销差旅费
  - 预订面试用的会议室
data_sources: [employee handbook, benefits guide, 考勤系统, 假期台账]
scenarios:
  - a new employee's first week
  - planning time off
  - 月底核对考勤
examples:
  - 我还有几天年假
  - 新员工入职需要带哪些材料
  - 忘记打卡了怎么办
  - I'd like to take next Friday off
  - What does our health insurance cover?
  - How long is the probation period?
