"""What the grammars of tables yield: numbers as they were written, in rows."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_NUMBER = re.compile(
    r"""-?(?: (?:0x|\$|\d*'h)(?P<hex>[\da-f][\da-f_]*) | (?P<trailing>[\da-f]+)h
            | \d*'b(?P<binary>[01][01_]*) | (?:0o|\d*'o)(?P<octal>[0-7]+) | \d*'d(?P<decimal>\d+)
            | (?P<real>\d{1,9}(?:\.\d*(?:e\+?\d\d?)?|e\+\d\d?)) | (?P<bare>[\da-f]+)
          )(?:_?[ui](?:8|16|32|64)|[ul]{1,3})?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_parsed = lru_cache(maxsize=1 << 12)(_NUMBER.fullmatch)

#: A sum of powers of one letter, such as x+1 or x^-1.
POLYNOMIAL = re.compile(r"(?:[01]\+)?([a-zα-ω])(?:\^-?\d{1,4})?(?:\+(?:1|\1(?:\^-?\d{1,4})?))*")  # noqa: RUF001


class GridCell(NamedTuple):
    text: str
    line: int

    @property
    def is_number(self) -> bool:
        return _parsed(self.text) is not None

    @property
    def digits(self) -> str | None:
        """The digits of a number that does not state its base."""
        match = _parsed(self.text)
        return None if match is None or re.fullmatch("0[bB][01]+", self.text) else match["bare"]

    @property
    def width(self) -> int | None:
        """The number of bits that a literal such as ``4'h3`` states."""
        sized = re.match(r"(\d{1,6})'", self.text)
        return int(sized[1]) if sized else None

    def value(self, base: int) -> int | None:
        """The number, in ``base`` unless it states its own. Base 8 is C's rule for a leading zero."""
        match = _parsed(self.text)
        if match is None or match.lastgroup is None:
            return None
        digits, sign = match[match.lastgroup], -1 if self.text[0] == "-" else 1
        if match["real"]:
            return sign * int(float(digits)) if float(digits).is_integer() else None
        if match["bare"] and base != 16 and re.fullmatch("0[bB][01]+", digits):
            digits, base = digits[2:], 2
        elif match["bare"] and base == 8 and digits[0] != "0":
            base = 10
        bases = {"hex": 16, "trailing": 16, "binary": 2, "octal": 8, "decimal": 10, "bare": base}
        try:
            value = int(digits.replace("_", ""), bases[match.lastgroup])
        except ValueError:
            return None
        return None if self.width is not None and value >> self.width else sign * value


@dataclass(frozen=True)
class Grid:
    """The entries of a table or a matrix, row by row, with what their surroundings tell."""

    rows: list[list[GridCell]]
    #: The words before each row of a plain grid, or empty strings.
    labels: tuple[str, ...] = ()
    #: Written as code. Its rows then have no headers, and a bare number is normally decimal.
    is_code: bool = False
    #: The base of bare numbers, where the file's language settles it.
    base: int | None = None
    #: A list with no inner lists, whose rows are merely its lines.
    is_flat: bool = False
    #: Separated by nothing but white space, so that it may be one run of digits in groups.
    only_spaces: bool = False
    #: Each row opens with a number and a colon.
    has_keys: bool = False
    #: Every entry follows its input and an arrow or a colon.
    has_pairs: bool = False
    #: The heading names the input and several tables.
    has_named_columns: bool = False
    #: Why the headings or labels rule out the plain order of the entries, if they do.
    odd_digits: str = ""
    #: Why the text does not show which end is entry 0, if it does not.
    open_order: str = ""
    #: The name of the array.
    name: str = ""
    #: It is a variable among other code, which shows no change to it but is not run.
    is_initial: bool = False
    #: All entries of a named list in code, of which the rows may be one part.
    whole: tuple[GridCell, ...] = ()
    #: The preprocessor's conditionals around it that the file does not settle.
    conditions: tuple[str, ...] = ()
    #: What a JSON object says of the output bits and of the field.
    outputs: int | None = None
    poly: str | None = None

    @property
    def origin(self) -> str:
        line = f"line {min(row[0].line for row in self.rows)}"
        under = "".join(f", under '{condition}'" for condition in self.conditions)
        name = "the initial value of " * self.is_initial + self.name
        return (f"{name} on {line}" if name else line) + under
