"""The values of expressions."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from gatewright.formats.hdl.vhdl.simulation.aggregates import aggregate, string
from gatewright.formats.hdl.vhdl.simulation.names import NAMES, SELECTIONS, Names, Scope
from gatewright.formats.hdl.vhdl.simulation.operators import GATES, predefined
from gatewright.formats.hdl.vhdl.simulation.packages import nearest
from gatewright.formats.hdl.vhdl.simulation.scalars import truth
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.values import (
    ArrayShape,
    Level,
    Number,
    Part,
    Role,
    ScalarShape,
    Shape,
    UnsupportedError,
    completed,
    leaves,
    not_modelled,
)
from gatewright.formats.hdl.vhdl.tree import Node

_BOUNDS = ("left", "right", "low", "high", "length", "ascending")
_EDGES = {"rising_edge": 1, "falling_edge": 0}
_SHORT_CIRCUITS = {
    f"IIR_PREDEFINED_{kind}_{name}" for kind in ("BIT", "BOOLEAN") for name in ("AND", "OR", "NAND", "NOR")
}
_NEIGHBOURS = {"succ_attribute": 1, "pred_attribute": -1}


class Expressions(Names):
    def __init__(self, signals: Signals, node: Node, scope: Scope | None) -> None:
        super().__init__(signals, node, scope)
        #: The cells that have been tested for an event, and the one that has one in this run.
        self.clocks: dict[int, None] = {}
        self.event: int | None = None

    @abstractmethod
    def invoke(self, callee: Node, arguments: Sequence[Any]) -> Any: ...

    def value(self, node: Node, context: Shape | None = None) -> Any:
        """``context`` is the subtype that an aggregate or a string takes its bounds from."""
        # What GHDL has computed in advance is computed again, so that a fault there is no fault of both.
        node = node.literal_origin or node
        kind = node.kind
        if kind in NAMES or kind in SELECTIONS:
            return self.load(self.locate(node))
        if kind == "integer_literal":
            return int(node.value)
        if node.implementation:
            return self._called(node)
        if kind == "parenthesis_expression":
            return self.value(node.expression, context)
        if kind == "aggregate":
            return aggregate(self, node, context or self.shape(node.type.base_type))
        if kind == "string_literal8":
            return string(node.string8_id or "", context or self.shape(node.type.base_type))
        if kind == "qualified_expression":
            return self.assigned(node.expression, self.shape(node.type_mark))
        if kind == "type_conversion":
            return self.converted(self.value(node.expression), node)
        if kind.endswith("_attribute"):
            return self._attribute(node)
        if kind == "floating_point_literal":
            return float(node.fp_value)
        if kind.startswith("physical_"):
            return round(float(node.value or node.fp_value) * self.value(node.unit_name))
        if kind == "enumeration_literal" or kind.endswith("_declaration"):
            return self.load(self.meaning(node))
        raise not_modelled(node)

    def condition(self, node: Node | None) -> int:
        return 1 if node is None else self.net(self.value(node))

    def converted(self, value: Any, conversion: Node) -> Any:
        shape = self.shape(conversion.type_mark)
        if isinstance(shape, ScalarShape):
            if conversion.type.kind.startswith("floating"):
                return float(self.fixed(value))
            return self.fitted(nearest(value) if isinstance(value, float) else value, shape)
        whole = completed(shape, value.shape)
        if isinstance(shape, ArrayShape) and shape.element == value.shape.element:
            return Part(whole, value.items)
        return Part(whole, [*map(self.fitted, value.items, leaves(whole))])

    def _attribute(self, node: Node) -> Any:
        name = node.kind.partition("_")[0]
        if name in _BOUNDS:
            bounds = self.attribute_range(node)
            if name == "length":
                return len(bounds.indices)
            value = getattr(self.sure(bounds), name)
            return int(value) if name == "ascending" else self.shape(node.type.base_type).at(value)
        if name == "event" or (name == "stable" and not node.parameter):
            return int(self.has_event(self.locate(node.prefix)) == (name == "event"))
        if node.kind == "last_value_attribute" and self.has_event(clock := self.locate(node.prefix)):
            return clock.shape.at(self.position(self.load(clock)) ^ 1)
        if name == "pos":
            operand = self.value(node.parameter)
            return self.spoilt(self.position(operand), self.doubt(operand) if type(operand) is Level else 0)
        if name == "val" or node.kind in _NEIGHBOURS:
            shape, position = self.prefix_shape(node), self.position(self.value(node.parameter))
            position = self.arithmetic("+", position, _NEIGHBOURS.get(node.kind, 0))
            position = self.fitted(self.fixed(position) if shape.is_level else position, shape)
            return position if type(position) is Number else shape.at(position)
        raise not_modelled(node)

    def has_event(self, signal: Part, is_loose: bool = True) -> bool:
        if signal.role is not Role.SIGNAL or len(self.signals.nets(signal.items)) != 1 or self.reads is None:
            raise UnsupportedError("an event is tested on something other than a single bit of a signal")
        self.load(signal)
        self.clocks[signal.items[0]] = None
        self.signals.loose_clocks.update(signal.items if is_loose else ())
        return bool(signal.items[0] == self.event)

    def _called(self, node: Node) -> Any:
        callee = node.implementation
        if callee.is_standard and callee.identifier in _EDGES:
            clock = self.locate(self.actuals(node)[0], is_static=True)
            has_event = self.has_event(clock, is_loose=False)
            return int(has_event and self.net(self.load(clock)) == _EDGES[callee.identifier])
        if not is_predefined(callee):
            formals = callee.interface_declaration_chain or ()
            return self.invoke(callee, [*map(self.argument, formals, self.actuals(node))])
        actuals = self.actuals(node)
        if callee.implicit_definition in _SHORT_CIRCUITS:
            return self._short_circuit(callee.identifier, *actuals)
        return predefined(self, node, [*map(self.value, actuals)])

    def _short_circuit(self, name: str, left: Node, right: Node) -> Any:
        gate, neutral, negated = GATES[name]
        result = self.condition(left)
        if is_open := self.logic.xnor(result, neutral):
            self.path.append(is_open)
            try:
                result = gate(self.logic, result, self.condition(right))
            finally:
                self.path.pop()
        return truth(self.logic.xor(result, negated))

    def actuals(self, call: Node) -> list[Node]:
        """The expression for each parameter of an operator, a function or a procedure."""
        if call.kind.endswith("_operator"):
            return [call.operand] if call.operand else [call.left, call.right]
        formals = call.implementation.interface_declaration_chain or []
        actuals = [formal.default_value for formal in formals]
        for position, each in enumerate(call.parameter_association_chain or ()):
            if each.actual_conversion or each.formal_conversion or each.kind.endswith("individual"):
                raise not_modelled(each)
            if each.formal:
                position = [formal.identifier for formal in formals].index(each.formal.identifier)
            actuals[position] = each.actual or actuals[position]
        return actuals

    def argument(self, formal: Node, actual: Node) -> Any:
        """A constant's value, or the cells of a signal."""
        shape, heard = self.subtype_of(formal), self.heard
        # A signal in a default value does not wake the caller.
        self.heard = set() if actual is formal.default_value else heard
        try:
            if formal.kind != "interface_signal_declaration":
                return self.assigned(actual, shape)
            signal = self.locate(actual, is_static=True)
            if formal.mode != "out":
                self.load(signal)
            return signal.seen_as(shape)
        finally:
            self.heard = heard


def is_predefined(callee: Node) -> bool:
    if callee.kind.startswith("interface"):
        raise not_modelled(callee)
    return not callee.implicit_definition.startswith(("IIR_PREDEFINED_NONE", "IIR_PREDEFINED_IEEE"))
