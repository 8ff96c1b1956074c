"""Logs and capability files in; a bundle, an evaluation and an MLflow run out. Internal.

`training.data` works in a plain install. The rest needs the `train` extra.
"""

import os

# Each library reads its switch when it is first imported. A user's own choice stands.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# A thread that spins while it waits keeps the core from the one that it waits for. Beside one busy
# process, that makes a training step ten times as slow.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
