"""What happens to a file on its way to a reader: harmless changes of form, and damage."""

import re
from pathlib import Path

WAYS_TO_SAVE = {
    "as it is": str,
    "on Windows": lambda text: "\ufeff\n" + text.replace("\n", " \r\n") + "\r\n\x1a",
    "with tabs and empty lines": lambda text: re.sub(r"(?<!\\)\n", "\n\n", text.replace(" ", "\t")),
    "with a title": lambda text: "My design, version 2\n\n" + text,
    "from a web page": lambda text: "```text\n" + text.replace(" ", "\N{NO-BREAK SPACE}") + "\n\u200b```\n",
}


def damaged(content, rng):
    """The bytes cut short, or with a byte changed, or with a line or a word dropped, doubled or swapped."""
    position, kind = rng.randrange(len(content)), rng.randrange(9)
    if kind == 0:
        return content[:position]
    if kind < 3:
        byte = rng.choice(content) if kind == 1 else rng.randrange(256)
        return content[:position] + bytes([byte]) + content[position + 1 :]
    pieces = content.splitlines(keepends=True) if kind < 6 else re.findall(rb"\w+|\W", content)
    first, second = rng.randrange(len(pieces)), rng.randrange(len(pieces))
    if kind % 3 == 0:
        del pieces[first]
    elif kind % 3 == 1:
        pieces.insert(first, pieces[first])
    else:
        pieces[first], pieces[second] = pieces[second], pieces[first]
    return b"".join(pieces)


def written(name, text):
    """Write a file below the current folder, and return its name."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name
