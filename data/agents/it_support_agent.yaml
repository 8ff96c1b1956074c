name: it_support_agent
description: Fixes problems with the VPN, passwords, laptops, printers and software. 解决 VPN、密码、电脑、打印机和软件报错等问题。
good_at:
  - VPN and office network faults
  - password resets and locked accounts
  - error messages and software installation
  - 电脑和外设的报修、更换
  - 打印机和投屏故障
  - 开通系统权限、跟进 IT 工单
not_good_at:
  - writing application code
  - reimbursing a keyboard purchase
  - 查询订单数据
  - 维修办公室空调
data_sources: [helpdesk tickets, device inventory, IT 知识库, 账号管理系统]
scenarios:
  - unable to connect from home
  - preparing a new starter's equipment
  - 开会前设备突然出故障
examples:
  - VPN 连不上
  - 帮我重置邮箱密码
  - 打印机一直显示脱机
  - My laptop will not start
  - I get an error when I open Outlook
  - Install the printer driver on my computer
