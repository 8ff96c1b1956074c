"""Each vendor's requests, messages and content parts, translated to the form of `POST /route`.

A dialect's module has up to three functions. Each returns None for what is not in that dialect.

- `request(body)` gives `text` or `messages`, and perhaps `context` and `session_id`.
- `message(fields)` gives a role and its content.
- `part(fields)` gives a content part in OpenAI's form.

They judge nothing: `RouteRequest` checks what they return. `../translation.py` lists them.
"""
