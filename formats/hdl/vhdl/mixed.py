"""VHDL entities as modules that Verilog can instantiate.

The design is first elaborated with an empty module for each entity, which shows the values that its instances
give to the generics. GHDL synthesises the entity for each set of values, and the final module selects one.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyslang import ast

from gatewright.formats.hdl.project import Project
from gatewright.formats.hdl.vhdl.library import WorkLibrary
from gatewright.formats.hdl.vhdl.modules import Module, module_text
from gatewright.formats.hdl.vhdl.tree import Node
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError

#: The default of each parameter, which leaves the generic its own. VHDL's integers end just above it.
_UNSET = -(1 << 31)
_LITERALS = {"boolean": ("false", "true"), "bit": ("'0'", "'1'"), "std_ulogic": ("'0'", "'1'")}


def entity_modules(
    project: Project, missing: Mapping[str, Collection[str]], elaborate: Callable[[str], Any]
) -> tuple[str, list[tuple[str, dict[str, str]]]]:
    """The Verilog text of those missing modules that are entities, and each entity with each set of generics.

    ``missing`` gives the names of pins and parameters that each module's instances use, since VHDL ignores
    their letter case. ``elaborate`` gives slang's compilation of the design with some further modules.
    """
    with TemporaryDirectory() as folder:
        # The caller's process is ended, with its children, when its time is up.
        library = WorkLibrary(project, Path(folder), Budget())
        if not (names := [name for name in missing if name.lower() in library.entities]):
            return "", []
        analysed = library.analyse([name.lower() for name in names])
        entities = {name: analysed[name.lower()] for name in names}
        spellings = {name: {word.lower(): word for word in sorted(missing[name])} for name in names}
        parameters = {
            name: [spellings[name].get(each, each) for each in _kinds(entities[name])] for name in names
        }
        stubs = "".join(module_text(name, [], _declarations(parameters[name])) for name in names)
        uses, text = _uses(elaborate(stubs), names), ""
        for name, entity in entities.items():
            variants = {
                values: library.synthesise(
                    entity, dict(_generics(entity, values)), f"{name}.{number}", spellings[name]
                )[0]
                for number, values in enumerate(uses[name])
            }
            text += _selector(name, parameters[name], variants)
        return text, [
            (entity.identifier, dict(_generics(entity, values)))
            for name, entity in entities.items()
            for values in uses[name]
        ]


def _declarations(parameters: Sequence[str]) -> list[str]:
    return [f"parameter \\{name} = {_literal(_UNSET)};" for name in parameters]


def _literal(value: int) -> str:
    """In decimal, the least integer would be the negative of a number that overflows."""
    return f"32'sh{value % (1 << 32):x}"


def _uses(compilation: Any, names: Collection[str]) -> dict[str, dict[tuple[int, ...], None]]:
    """For each module, the distinct values of the parameters of its instances."""
    uses: dict[str, dict[tuple[int, ...], None]] = {name: {} for name in names}

    def note(instance: Any) -> None:
        if (name := instance.definition.name) in uses and not instance.body.isUninstantiated:
            uses[name][tuple(_number(each, instance) for each in instance.body.parameters)] = None

    compilation.getRoot().visit(lookup_table={ast.SymbolKind.Instance: note})
    return uses


def _number(parameter: Any, instance: Any) -> int:
    is_number = parameter.type.isIntegral and not parameter.value.hasUnknown()
    if not is_number or (parameter.isOverridden and int(parameter.value.value) == _UNSET):
        raise InputError(
            f"instance {instance.name} gives the generic {parameter.name} a value that is no integer"
        )
    return int(parameter.value.value)


def _kinds(entity: Node) -> dict[str, str]:
    """The name of the base type of each generic."""
    generics = entity.generic_chain or ()
    return {each.identifier: each.type.base_type.type_declarator.identifier for each in generics}


def _generics(entity: Node, values: Sequence[int]) -> Iterator[tuple[str, str]]:
    for (name, kind), value in zip(_kinds(entity).items(), values, strict=True):
        if value == _UNSET:
            continue
        if kind == "integer":
            yield name, str(value)
        elif kind in _LITERALS and value in (0, 1):
            yield name, _LITERALS[kind][value]
        else:
            raise InputError(
                f"Verilog cannot give the value {value} to the generic {name} of {entity.identifier}"
            )


def _selector(name: str, parameters: Sequence[str], variants: Mapping[tuple[int, ...], Module]) -> str:
    """One module that is each variant when its parameters have that variant's values."""
    lines, modules = _declarations(parameters), list(variants.values())
    ports = modules[0].ports if modules else []
    if any([port.name for port in module.ports] != [port.name for port in ports] for module in modules):
        raise InputError(f"a port of {name} has no bits in only some of its instances")
    if len(modules) == 1:
        lines += [*(port.declaration() for port in ports), modules[0].body]
    else:
        tests = [
            " && ".join(f"\\{each} == {_literal(value)}" for each, value in zip(parameters, values))
            for values in variants
        ]
        for forms in zip(*(module.ports for module in modules)):
            left, right = (
                "".join(f"{test} ? {getattr(form, side)} : " for test, form in zip(tests, forms)) + "0"
                for side in ("left", "right")
            )
            lines.append(
                forms[0]
                ._replace(left=left, right=right, is_vector=any(form.is_vector for form in forms))
                .declaration()
            )
        for number, (test, module) in enumerate(zip(tests, modules)):
            lines += [f"if ({test}) begin : _variant{number}", module.body, "end"]
    return module_text(name, ports, lines) + "".join(module.parts for module in modules)
