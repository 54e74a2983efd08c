"""Rewrites the shipped schemas from the models."""

import json

from . import SCHEMAS, generate

for kind, path in SCHEMAS.items():
    path.write_text(json.dumps(generate(kind), indent=1) + "\n", encoding="utf-8")
