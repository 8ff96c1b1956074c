paths:
  logs: data/logs
  agents: data/agents
  rules: data/rules.yaml
  test: data/test

# How to read the logs, for `prepare` and `train` alike.
logs:
  labelled-by: person
  # context: [tenant, channel]

# Any other option of `reach-router train`, without its dashes in front.
train:
  seed: 0
  # encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  # target-precision: 0.95
  # misroute-cost: 5
  # out-of-scope-share: 0.1
