"""Indices, rewritten so that one that is out of range or x gives x, as in a simulator.

Yosys cuts an array's index to the bits that the array needs, and runs the dimensions together. A wide index
then wraps around. It also takes a constant index x for 0. Nothing in its netlist shows either.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from gatewright.model.formats.verilog_tokens import Insertion, Tokens
from gatewright.runtime.errors import InputError

# Outside any array, also once it is multiplied by the length of a row.
_FAR = 1_000_003
_SAFE_OPERATORS = frozenset([*"+-*()&|^~", "<<", ">>"])
_CASTS = ("$signed", "$unsigned")
_UNKNOWN_NUMBER = re.compile(r"'(?:s?[bodh][\s\w]*[xz?].*|[xz])", re.IGNORECASE)


def array_names(tokens: Tokens) -> set[str]:
    """The signals that may be arrays. A guard does no harm to a vector of the same name."""
    return {
        tokens[declared.position]
        for declared in tokens.declarations
        if declared.is_signal and (declared.has_own_type or tokens.selects(declared.position))
    }


def index_guards(tokens: Tokens, arrays: Collection[str]) -> Iterator[Insertion]:
    """What goes around each index that needs it, and around the base of each slice that is assigned."""
    _refuse_unknown_indices(tokens, arrays)
    guards = [
        *_array_guards(tokens, arrays),
        *_constant_index_guards(tokens, arrays),
        *_slice_guards(tokens),
        *_logarithm_guards(tokens),
    ]
    # Each guard is an opening and a closing. Where two meet at one place, the earlier goes around the later.
    yield from guards[::2]
    yield from reversed(guards[1::2])


def _slice_guards(tokens: Tokens) -> Iterator[Insertion]:
    """With an unsigned base, Yosys drops a write that starts below the lowest bit."""
    for target in tokens.targets(0, len(tokens.words)):
        for opener in tokens.selects(target):
            for end in tokens.level(opener + 1, tokens.after(opener)):
                if tokens[end] in ("+", "-") and tokens[end + 1] == ":":
                    before, after = _as_integer(tokens.spelling(opener + 1, end))
                    yield from ((tokens.starts[opener + 1], before), (tokens.starts[end], f"{after} + 0"))


def _refuse_unknown_indices(tokens: Tokens, arrays: Collection[str]) -> None:
    """An x that is written in a vector's index, or in its parameter, gets a message of its own."""
    parameters: set[str] = set()

    def is_unknown(start: int, stop: int) -> bool:
        # In 'x, the quote is a word of its own.
        words = (tokens[i] + tokens[i + 1] if tokens[i] == "'" else tokens[i] for i in range(start, stop))
        return any(word in parameters or _UNKNOWN_NUMBER.fullmatch(word) for word in words)

    if not is_unknown(0, len(tokens.words)):
        return
    for position in (declared.position for declared in tokens.declarations if not declared.is_signal):
        if tokens[position + 1] == "=" and is_unknown(position + 2, tokens.end_of_value(position + 1)):
            parameters.add(tokens[position])
    for position in filter(tokens.is_name, range(len(tokens.words))):
        if tokens[position] not in arrays and is_unknown(position + 1, end := tokens.after_selects(position)):
            raise InputError(f"the index in '{tokens.spelling(position, end)}' holds x or z")


def _constant_index_guards(tokens: Tokens, arrays: Collection[str]) -> Iterator[Insertion]:
    """What moves a vector's index far out of range if it is the constant x, as ``1 / 0`` is."""
    declared = {declaration.position for declaration in tokens.declarations}
    signals, counters = _lasting_signals(tokens), {tokens[i] for i in _counters(tokens)}
    for position in filter(tokens.is_name, range(len(tokens.words))):
        if position in declared or tokens.is_name(tokens.after_selects(position)):
            continue
        selects = tokens.selects(position)
        for opener in selects:
            bounds = _bounds(tokens, opener)
            has_array_guard = len(bounds) == 1 and (len(selects) > 1 or tokens[position] in arrays)
            doubtful = [
                span for span in bounds if _may_be_constant_x(tokens.words[slice(*span)], signals, counters)
            ]
            if has_array_guard or not doubtful:
                continue
            condition = " && ".join(_is_known(tokens.spelling(*span)) for span in doubtful)
            # After +: and -: comes a width, which is left as it is.
            for start, stop in bounds if tokens[bounds[0][1]] == ":" else bounds[:1]:
                before, after = _as_integer(tokens.spelling(start, stop))
                yield tokens.starts[start], f"({condition} ? {before}"
                yield tokens.starts[stop], f"{after} : {_FAR})"


def _logarithm_guards(tokens: Tokens) -> Iterator[Insertion]:
    """Yosys takes the logarithm of x for a number."""
    for position, word in enumerate(tokens.words):
        if word == "$clog2" and tokens[position + 1] == "(":
            end = tokens.after(position + 1)
            yield tokens.starts[position], f"({_is_known(tokens.spelling(position + 1, end))} ? "
            yield tokens.starts[end - 1] + 1, " : 32'sbx)"


def _is_known(value: str) -> str:
    """Unlike a comparison with x, this brings no x into the netlist if the value is no constant."""
    return f"(^({value}) === 1'b0 || ^({value}) === 1'b1)"


def _bounds(tokens: Tokens, opener: int) -> list[tuple[int, int]]:
    """The spans of a select's one index, or of the two expressions around its ``:``, ``+:`` or ``-:``."""
    closer, open_choices = tokens.after(opener) - 1, 0
    for position in tokens.level(opener + 1, closer):
        open_choices += (tokens[position] == "?") - (tokens[position] == ":")
        if open_choices < 0:
            return [(opener + 1, position - (tokens[position - 1] in ("+", "-"))), (position + 1, closer)]
    return [(opener + 1, closer)]


def _counters(tokens: Tokens) -> Iterator[int]:
    """The variables of for loops. A loop whose counter is x does not run."""
    for position, word in enumerate(tokens.words):
        if word == "for" and tokens[position + 1] == "(":
            yield from tokens.targets(position + 2, tokens.end_of_value(position + 2))


def _lasting_signals(tokens: Tokens) -> set[str]:
    """The names that are never constants to Yosys, as a parameter or a function's argument may be."""
    functions = (
        range(i, tokens.after(i)) for i, word in enumerate(tokens.words) if word in ("function", "task")
    )
    inside = set[int]().union(*functions)
    foldable = {tokens[d.position] for d in tokens.declarations if not d.is_signal or d.position in inside}
    return {tokens[declared.position] for declared in tokens.declarations} - foldable


def _may_be_constant_x(words: Sequence[str], signals: Collection[str], counters: Collection[str]) -> bool:
    if all(
        word.isdecimal() or word in counters or word in _SAFE_OPERATORS for word in words
    ) and "**" not in "".join(words):
        return False
    is_variable = any(word in signals and word not in counters for word in words)
    # These leave a constant even of an expression with a signal in it.
    return not is_variable or any(
        word in ("?", "::") or (word.startswith("$") and word not in _CASTS) for word in words
    )


def _array_guards(tokens: Tokens, arrays: Collection[str]) -> Iterator[Insertion]:
    declared = {declaration.position for declaration in tokens.declarations}
    #: Where the dotted name starts that each position would continue.
    path_starts: dict[int, int] = {}
    for position in filter(tokens.is_name, range(len(tokens.words))):
        selects, end = tokens.selects(position), tokens.after_selects(position)
        start = path_starts.pop(position, position)
        if tokens[end] == ".":
            path_starts[end + 1] = start
        if (
            position in declared
            or tokens.is_name(end)
            or (len(selects) < 2 and tokens[position] not in arrays)
        ):
            continue
        for dimension, opener in enumerate(selects, 1):
            closer = tokens.after(opener) - 1
            words = [tokens[i] for i in tokens.level(opener + 1, closer)]
            is_plain_number = len(selects) == 1 and closer == opener + 2 and words[0].isdecimal()
            if words and words.count(":") == words.count("?") and not is_plain_number:
                array = f"{tokens.spelling(start, position + 1)}, {dimension}"
                may_carry = not {"+", "-", "*", "<<"}.isdisjoint(words) and "~" not in words
                before, after = _guard(array, tokens.spelling(opener + 1, closer), may_carry)
                yield tokens.starts[opener] + 1, before
                yield tokens.starts[closer], after


def _as_integer(index: str) -> tuple[str, str]:
    """What goes before and after an index to make it signed. It is computed in its own width."""
    is_signed = f"(1'b0 ? ({index}) : -1) < 0"
    return f"$signed({{{is_signed} ? $signed({index}) < 0 : 1'b0, $unsigned(", ")})"


def _guard(array: str, index: str, may_carry: bool) -> tuple[str, str]:
    before, after = _as_integer(index)
    value = f"{before}{index}{after}"
    in_range = f"$unsigned({value} - $low({array})) < $size({array})"
    if may_carry:
        # The standard drops a carry out of the index's width, but Icarus Verilog keeps it.
        in_range += f" && {value} == ({index}) + 0"
    # Yosys takes a constant x for index 0. This is a far number if the index is constant, and else x.
    outside = f"({{|({index}), 1'bx}} === 2'b1x ? {_FAR} : ~{_FAR})"
    return f"({in_range}) === 1'b1 ? {before}", f"{after} : {outside}"
