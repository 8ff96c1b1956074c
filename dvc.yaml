# `dvc repro` runs the stages whose inputs changed. Paths and options are in params.yaml.
stages:
  prepare:
    cmd: reach-router prepare --logs "${paths.logs}" ${logs} --out prepared/logs.jsonl
    deps:
      - ${paths.logs}
    outs:
      - prepared/logs.jsonl
  train:
    cmd: >-
      reach-router train --logs prepared/logs.jsonl --agents "${paths.agents}"
      --rules "${paths.rules}" ${logs} ${train} --out model
    deps:
      - prepared/logs.jsonl
      - ${paths.agents}
      - ${paths.rules}
    outs:
      # Otherwise DVC deletes the model first, and a failed run would leave none.
      - model:
          persist: true
  evaluate:
    cmd: reach-router evaluate model --logs "${paths.test}" --report report.html --json > metrics.json
    deps:
      - model
      - ${paths.test}
    outs:
      - report.html:
          cache: false
    metrics:
      - metrics.json:
          cache: false
