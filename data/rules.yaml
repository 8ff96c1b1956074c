# Order of decision: pinned rules, the model if it is confident, the other rules, default_agent.
# Matching ignores case and character width.
# The field `$ask` is what the person asked for, without a client's tags, a paste or a mail trail.
# The field `text` is the user's whole last message.
# The field `$reason` is why the model did not decide, such as ambiguous or out_of_scope.

# Takes whatever neither the model nor a rule takes, so off-topic requests end here.
default_agent: general_agent

rules:
  # A pinned rule decides even when the model is confident.
  # Any field other than those three is a dotted path into the request's context.
  - name: typed-queries
    agent: data_query_agent
    pinned: true
    match:
      - {field: task.type, contains: data_query}

  # The model knows many ways to ask for a person. These few work even when it is down.
  - name: hand-over
    agent: human_agent
    pinned: true
    match:
      - {field: $ask, equals: [转人工, 人工客服, talk to a human]}

  # A higher priority is tried first; ties go by file order.
  # A list of values means any of them.
  - name: invoices
    agent: finance_agent
    priority: 10
    match:
      - {field: $ask, word: [invoice, 发票]}

  # `word` matches whole words, and needs no spaces around it in a Chinese sentence.
  - name: vpn
    agent: it_support_agent
    match:
      - {field: $ask, word: VPN}

  # A ticket number such as IT-12345, but not the tail of audit-12345.
  # It counts anywhere in the message, also in a quoted mail.
  - name: it-tickets
    agent: it_support_agent
    priority: 20
    match:
      - {field: text, regex: '(^|[^A-Za-z])IT-[0-9]{5}'}

  # Every line under `match` must hold: a meeting is mentioned, and its minutes are not.
  - name: meetings
    agent: calendar_agent
    match:
      - any:
          - {field: $ask, word: [meeting, meetings, reschedule]}
          - {field: $ask, contains: [会议, 开会]}
      - not: {field: $ask, word: [meeting minutes, summary, 纪要, 总结]}

  # Two agents fit, and no rule above tells them apart. The agent that asks back needs no logs or
  # file. It offers the decision's first two `candidates`, and the next request names them as
  # `options`, so that a reply such as "2" goes to one of them. example_agents.py has such an agent.
  - name: ask-back
    agent: clarify_agent
    match:
      - {field: $reason, equals: ambiguous}

  # The agent that fits has `enabled: false`, or the request's `agents` or `exclude` leave it out.
  - name: cover
    agent: human_agent
    match:
      - {field: $reason, equals: agent_unavailable}
