"""Write the Python package's types from the JSON schemas in reports/."""

import json
import keyword
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "src/python/ortdiag/schema"
KINDS = ["report", "comparison", "rewrite", "tune", "recording"]
PLAIN_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
}

Schema = dict[str, Any]


class ModuleWriter:
    def __init__(self, root: Schema) -> None:
        self.root = root
        self.classes: dict[str, str] = {}

    def annotation(self, schema: Schema, key: str) -> str:
        """`key` names the class, if the schema needs one."""
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            return self.annotation(self.root["$defs"][name], name)
        if "anyOf" in schema:
            options = [self.annotation(option, key) for option in schema["anyOf"]]
        elif "type" in schema:
            kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
            options = [self.annotation_of_kind(kind, schema, key) for kind in kinds]
        else:
            # A later release may add values, so only their type is promised.
            values = schema["enum"] if "enum" in schema else [schema["const"]]
            options = ["None" if value is None else type(value).__name__ for value in values]
        return " | ".join(dict.fromkeys(options))

    def annotation_of_kind(self, kind: str, schema: Schema, key: str) -> str:
        if kind == "array":
            items = schema.get("items", {"type": "integer"})
            return f"list[{self.annotation(items, singular(key))}]"
        if kind != "object":
            return PLAIN_TYPES[kind]
        if "properties" not in schema:
            return f"dict[str, {self.annotation(schema['additionalProperties'], key)}]"
        return self.add_class(key.title().replace("_", ""), schema)

    def add_class(self, name: str, schema: Schema) -> str:
        lines = [f"class {name}(Fields):"]
        for key, field in schema["properties"].items():
            attribute = f"{key}_" if keyword.iskeyword(key) else key
            lines.append(f"    {attribute}: {self.annotation(field, key)}")
        text = "\n".join(lines)
        if self.classes.setdefault(name, text) != text:
            raise ValueError(f"two objects would be called {name}; move one to $defs")
        return name


def singular(key: str) -> str:
    return key.removesuffix("ies") + "y" if key.endswith("ies") else key.removesuffix("s")


def module_text(kind: str) -> str:
    writer = ModuleWriter(json.loads((ROOT / f"reports/{kind}.schema.json").read_text()))
    writer.add_class("Document", writer.root)
    header = (
        f'"""Written by tools/make_python_types.py from reports/{kind}.schema.json."""\n\n'
        "from __future__ import annotations\n\nfrom ..fields import Fields"
    )
    return "\n\n\n".join([header, *writer.classes.values()]) + "\n"


if __name__ == "__main__":
    for kind in KINDS:
        (FOLDER / f"{kind}.py").write_text(module_text(kind))
