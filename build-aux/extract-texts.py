#!/usr/bin/env python3
"""Lists the texts of the bundled examples and lessons as a .pot file, which xgettext merges with the sources' own.

usage: extract-texts.py OUT.pot DOCUMENT.json...
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
CAPTION_NOTE = (
    "Keep every number in digits, as it is, and add none: a test compares them with the engine's. "
    "Names of nodes stay as they are."
)


def find_texts(path: Path) -> Iterator[tuple[str, str]]:
    """Each text, with a note for its translator."""
    document = json.loads(path.read_text(encoding="utf-8"))
    yield document["title"], f"The title of {path.stem}"
    yield document["description"], f"The description of {path.stem}"
    for number, scene in enumerate(document.get("scenes", []), start=1):
        yield scene["caption"], f"Scene {number} of {path.stem}. {CAPTION_NOTE}"


def main() -> None:
    entries = [HEADER]
    for path in map(Path, sys.argv[2:]):
        for text, note in find_texts(path):
            location = "/".join(path.parts[-3:])
            quoted = json.dumps(text, ensure_ascii=False)
            entries.append(f'#. {note}\n#: {location}\n#, no-c-format\nmsgid {quoted}\nmsgstr ""\n')
    Path(sys.argv[1]).write_text("\n".join(entries), encoding="utf-8")


if __name__ == "__main__":
    main()
