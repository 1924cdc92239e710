#!/usr/bin/env python3
"""Writes a C file that holds, for each op, the source of the functions that compute it.

usage: embed-kernels.py SOURCE-ROOT OUTPUT.c DEPFILE

It starts at the op's entry in its family's table and follows the names in it, through macros and rules, down to
kernels/reference. It relies on the layout that clang-format gives the code, and fails if an op leads to no function.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PATTERNS = ("engine/ops/*.[ch]", "kernels/reference/*.[ch]", "kernels/random.c")

COMMENT_ABOVE = r"^(?:/\*(?:[^*]|\*(?!/))*\*/\n)?"
ATTRIBUTE = r"\[\[[^\]\n]*\]\]"
# A definition starts with its comment and its attributes, which may have a line of their own.
PREFIX = COMMENT_ABOVE + rf"(?:{ATTRIBUTE}\s*)*"
DEFINITIONS = {
    "function": re.compile(
        PREFIX + r"\w[\w *]*\n(?P<name>\w+) \([^;{]*\)" + rf"(?:\s*{ATTRIBUTE})*" + r"\n\{\n(?s:.*?)^\}$", re.M
    ),
    "data": re.compile(
        PREFIX
        + r"(?:static )?const(?:expr)? (?:struct\n\{\n(?:  .*\n)*\} |[\w *]+?)(?P<name>\w+)(?:\[\w*\])*\s+=[^;]*;",
        re.M,
    ),
    "macro": re.compile(r"^#define (?P<name>\w+)(?:.*\\\n)*.*", re.M),
}
STATIC_DEFINITION = re.compile(PREFIX + "static ")
NON_CODE = re.compile(r'"(?:[^"\\]|\\.)*"|/\*(?s:.*?)\*/|' + ATTRIBUTE)
OTHER_FIELDS = re.compile(
    r"\.(?:infer|gradient|explain|kernels|float32|partial|count_\w+) =[\s\\]*\w+(?: \(\{[^)]*\))?"
)
OTHER_SIGNATURES = re.compile(r"\bTw(?:Backprop|Partial|Explanation)\b|float32\w* \(")
TABLE_ROW = re.compile(r"^ *\[([A-Z_]+)\] =.*$", re.M)


@dataclass(frozen=True)
class Definition:
    kind: str
    name: str
    file: str
    line: int
    text: str

    def is_shared(self) -> bool:
        return self.file.endswith(".h") or (self.kind != "macro" and not STATIC_DEFINITION.match(self.text))

    def is_kernel(self) -> bool:
        return self.file.startswith("kernels/")


def list_names(code: str) -> list[str]:
    """The names that the code uses and does not declare itself, in order."""
    code = OTHER_FIELDS.sub("", NON_CODE.sub("", code))
    declared = set(re.findall(r"\b(?:double|float|bool|int|\w+_t|Tw\w+) \**(?:const )?(\w+)", code))
    return [name for name in re.findall(r"(?<![\w.])(?<!->)[A-Za-z_]\w*", code) if name not in declared]


class Sources:
    def __init__(self, texts: dict[str, str]) -> None:
        self.definitions: dict[tuple[str, str], Definition] = {}
        for file, text in texts.items():
            for kind, pattern in DEFINITIONS.items():
                for match in pattern.finditer(text):
                    definition = Definition(kind, match["name"], file, text.count("\n", 0, match.start()) + 1, match[0])
                    self.definitions[file, definition.name] = definition
                    if definition.is_shared():
                        self.definitions["", definition.name] = definition

    def resolve_names(self, code: str, file: str) -> Iterator[Definition]:
        for name in list_names(code):
            referenced = self.definitions.get((file, name)) or self.definitions.get(("", name))
            if referenced is not None and not OTHER_SIGNATURES.search(referenced.text.partition("\n{")[0]):
                yield referenced

    def collect_definitions(self, entry: str, file: str) -> list[Definition]:
        """The arithmetic comes first, and then the code that iterates over the elements and calls it."""
        entry_names = set(list_names(entry))
        seen: dict[Definition, bool] = {}  # whether it is shown
        pending = [(referenced, True) for referenced in self.resolve_names(entry, file)]
        while pending:
            definition, is_named = pending.pop(0)
            if definition in seen:
                continue
            seen[definition] = definition.kind == "function" or (definition.kind == "data" and not is_named)
            code = definition.text
            if definition.kind == "data" and entry_names & set(TABLE_ROW.findall(code)):
                code = TABLE_ROW.sub(lambda row: row[0] if row[1] in entry_names else "", code)  # only this op's row
            is_named = is_named and definition.kind != "function"
            for referenced in self.resolve_names(code, definition.file):
                if is_named or referenced.is_kernel() or referenced.file == definition.file:
                    pending.append((referenced, is_named))
        shown = [definition for definition, is_shown in seen.items() if is_shown]
        return sorted(shown, key=lambda definition: (not definition.is_kernel(), definition.file != file))


def list_entries(text: str) -> Iterator[tuple[str, str]]:
    for table in re.findall(r"^const TwOp \w+\[\] = \{\n(.*?)^\};", text, re.M | re.S):
        for entry in table.split('.name = "')[1:]:
            name, _, rest = entry.partition('"')
            yield name, rest


def quote_c_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("?", "\\?")  # never a trigraph


def main() -> None:
    root, output, depfile = (Path(argument) for argument in sys.argv[1:])
    paths = sorted(path for pattern in PATTERNS for path in root.glob(pattern))
    texts = {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    sources = Sources(texts)
    listing_indices: dict[Definition, int] = {}
    rows = []

    for file, text in texts.items():
        for op, entry in list_entries(text):
            definitions = sources.collect_definitions(entry, file)
            if not definitions:
                sys.exit(f"{file}: found no function that computes {op}")
            pointers = "".join(
                f"&listing_{listing_indices.setdefault(definition, len(listing_indices))}, "
                for definition in definitions
            )
            rows.append(f"  {{ {quote_c_string(op)}, (const TwSourceSnippet *const[]){{ {pointers}NULL }} }},")

    lines = ['#include "ui/debugger/source-snippets.h"']
    for definition, listing_index in listing_indices.items():
        fields = f"{quote_c_string(definition.file)}, {definition.line}, {quote_c_string(definition.text)}"
        lines.append(f"static const TwSourceSnippet listing_{listing_index} = {{ {fields} }};")
    lines += ["const TwOpSnippets tw_op_snippets[] = {", *rows, "  { NULL },", "};", ""]
    output.write_text("\n".join(lines), encoding="utf-8")
    depfile.write_text(
        f"{output}: " + " ".join(str(path).replace(" ", "\\ ") for path in paths) + "\n", encoding="utf-8"
    )


if __name__ == "__main__":
    main()
