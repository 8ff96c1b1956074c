name: general_agent
description: The default agent, which takes whatever no other agent does. 默认助手，接手其他助手都不处理的请求。
