"""Saving rows as the kind of file that its name says."""

import csv
import json


def saved(folder, name, content):
    file = folder / name
    if isinstance(content, str):
        file.write_text(content, encoding="utf-8")
    elif name.endswith(".csv"):
        with file.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, dict.fromkeys(key for row in content for key in row))
            writer.writeheader()
            for row in content:
                writer.writerow(
                    {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in row.items()}
                )
    else:
        values = content if name.endswith(".jsonl") else [content]
        file.write_text("".join(json.dumps(value) + "\n" for value in values))
    return file
