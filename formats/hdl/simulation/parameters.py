"""The values of a file's parameters, as slang elaborates them. It runs in a process of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyslang import Bag, SourceManager, ast, parsing, syntax

from gatewright.formats.hdl.project import source_text


def job(path: Path, name: str, count: int) -> list[list[int]]:
    """Each value of the parameter of this name, cut into ``count`` entries or as near as its type allows.

    There is none if the file does not give the value by itself.
    """
    manager, preprocessor = SourceManager(), parsing.PreprocessorOptions()
    preprocessor.additionalIncludePaths = [path.parent]
    tree = syntax.SyntaxTree.fromBuffers(
        [manager.assignText(source_text(path))], manager, Bag([preprocessor])
    )
    if any(each.isError() for each in tree.diagnostics):
        return []
    compilation, parameters = ast.Compilation(), list[Any]()
    compilation.addSyntaxTree(tree)
    compilation.getRoot().visit(lookup_table={ast.SymbolKind.Parameter: parameters.append})
    return [
        list(_entries(each.type.canonicalType, each.value.value, count))
        for each in parameters
        if each.name == name
        and each.type.canonicalType.isArray
        and each.value
        and not each.value.hasUnknown()
    ]


def _entries(kind: Any, value: Any, count: int) -> Iterator[int]:
    """The lowest index comes first, whichever way the range runs."""
    if not kind.isUnpackedArray and (count <= 1 or not kind.isPackedArray):
        yield int(value) % (1 << kind.bitWidth)
        return
    element = kind.arrayElementType.canonicalType
    if kind.isUnpackedArray:
        parts = [each.value for each in value]
    else:
        parts = [int(value) >> shift for shift in reversed(range(0, kind.bitWidth, element.bitWidth))]
    is_falling = kind.hasFixedRange and kind.fixedRange.left > kind.fixedRange.right
    for part in parts[::-1] if is_falling else parts:
        yield from _entries(element, part, count // len(parts))
