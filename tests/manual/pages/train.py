"""The table with a tenant's column that "Train on your logs" assumes."""

import json

from tests.support.exports import saved


def a_table_of_tenants(terminal):
    lines = (terminal.folder / "logs/requests.jsonl").read_text("utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if "text" in row]
    table = [row | {"tenant": ("bank", "insurer")[n % 2]} for n, row in enumerate(rows)]
    saved(terminal.folder, "tenants.csv", table)


GIVEN = {"tenants.csv": a_table_of_tenants}
