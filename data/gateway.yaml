# The Agent-Reach gateway before the four agents of example_agents.py.
router: model                      # a bundle's folder, or the routing service's address
default_agent: general_agent       # also gets what the model gives to agents that are not listed here

agents:
  data_query_agent:
    endpoint: http://127.0.0.1:8001/data_query_agent/run
    match_rules: [{field: task.type, contains: data_query}]
  report_agent:
    endpoint: http://127.0.0.1:8001/report_agent/run
    may_call: [data_query_agent]
  general_agent:
    endpoint: http://127.0.0.1:8001/general_agent/run
  clarify_agent:                   # the rule ask-back of rules.yaml names it
    endpoint: http://127.0.0.1:8001/clarify_agent/run
