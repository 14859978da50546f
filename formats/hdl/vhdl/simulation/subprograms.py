"""Calls of functions and procedures, and the declarations within them."""

from collections.abc import Callable, Sequence
from typing import Any

from gatewright.formats.hdl.vhdl.simulation.expressions import is_predefined
from gatewright.formats.hdl.vhdl.simulation.names import TYPES, Scope
from gatewright.formats.hdl.vhdl.simulation.packages import built_in, divide
from gatewright.formats.hdl.vhdl.simulation.scalars import NotConstantError
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.statements import ONWARD, Flow, Statements
from gatewright.formats.hdl.vhdl.simulation.values import (
    ArrayShape,
    HaltError,
    Part,
    Role,
    ScalarShape,
    Shape,
    UnsupportedError,
    Value,
    leaves,
    not_modelled,
    scalars_of,
    shared_shape,
    value_from,
)
from gatewright.formats.hdl.vhdl.tree import Node

_WITHOUT_CELLS = (*TYPES, "constant_declaration", "object_alias_declaration")
_RETURN = "return"


class Interpreter(Statements):
    def __init__(self, signals: Signals, node: Node, scope: Scope | None) -> None:
        super().__init__(signals, node, scope)
        #: The subtype of the running function's result, the depth of its path, and each return with its path.
        self._function: tuple[Any, int, list[tuple[int, Any]]] = None, 0, []

    def declare(self, declarations: Sequence[Node] | None, with_cells: Callable[[Node], Part]) -> None:
        """Give the declarations their meanings in the current scope."""
        meanings = self.scope.meanings if self.scope else {}
        for node in declarations or ():
            try:
                if node.kind in _WITHOUT_CELLS or node.shared_flag == "true":
                    meanings[node] = self.declared(node)
                elif node.kind in ("signal_declaration", "variable_declaration"):
                    meanings[node] = with_cells(node)
            except UnsupportedError as error:
                error.node = error.node or node
                if isinstance(error, HaltError | NotConstantError):
                    raise
                meanings[node] = error

    def initial(self, node: Node, shape: Shape) -> Any:
        if node.default_value:
            return self.assigned(node.default_value, shape)
        return value_from(shape, [leaf.at(leaf.range.left) for leaf in leaves(shape)])

    def statement(self, node: Node) -> Flow:
        if node.kind == "return_statement":
            shape, depth, returns = self._function
            if node.expression:
                value = self.assigned(node.expression, shape)
                returns.append((self.logic.all(self.path[depth:]), value))
            return Flow(0, {_RETURN: 1})
        if node.kind == "procedure_call_statement":
            self._procedure(node.procedure_call)
            return ONWARD
        return super().statement(node)

    def invoke(self, callee: Node, arguments: Sequence[Any]) -> Any:
        if not callee.is_standard or self.tested is not None:
            return self._result(callee, arguments)
        key = callee, *((each.shape, *each.items) if type(each) is Part else each for each in arguments)
        signals = self.signals
        if key in signals.known and not self.pinned:
            return signals.known[key]
        self.tested, before = {}, (len(self.halts), len(signals.overflows))
        try:
            result, tested = self._result(callee, arguments), self.tested
        finally:
            self.tested = None
        result = self.spoilt(result, self.logic.any(map(self.doubt, tested)))
        if isinstance(getattr(result, "shape", None), ArrayShape) and not all(map(_is_sure, arguments)):
            result = Part(result.shape.bounded(result.shape.range._replace(is_sure=False)), result.items)
        if before == (len(self.halts), len(signals.overflows)) and not self.pinned:
            signals.known[key] = result
        return result

    def _result(self, callee: Node, arguments: Sequence[Any]) -> Any:
        if callee.is_standard and (result := built_in(self, callee, arguments)) is not None:
            return result
        outer, returns = (self._function, self.first_local), list[tuple[int, Any]]()
        self._function = self.shape(callee.return_type_mark), len(self.path), returns
        self.first_local = self.signals.fresh(0).start
        try:
            goes_on = self._enter(callee, arguments).goes_on
        finally:
            self._function, self.first_local = outer
        if not returns:
            raise HaltError("a function ends without a return")
        if goes_on:
            self.halt(goes_on, "a function ends without a return")
        result = returns.pop()[1]
        for condition, value in reversed(returns):
            if type(value) is Part:
                shape = shared_shape(result.shape, value.shape)
                result = Part(shape, self.choose(condition, result.items, value.items))
            else:
                result = self.mux(condition, result, value)
        return result

    def _enter(self, callee: Node, arguments: Sequence[Any]) -> Flow:
        self.signals.budget.check()
        if (body := self.signals.tree.body(callee)) is None:
            raise UnsupportedError(f"{callee.identifier} has no body that is read")
        formals = body.subprogram_specification.interface_declaration_chain or ()
        variables: list[Part] = []

        def variable(node: Node) -> Part:
            shape = self.subtype_of(node)
            variables.append(self._local(shape, self.initial(node, shape)))
            return variables[-1]

        outer = None if callee.is_standard else self.scope
        with self.inside(Scope(dict(zip(formals, arguments)), outer)):
            self.declare(body.declaration_chain, variable)
            flow = self.sequence(body.sequential_statement_chain)
        for part in variables:
            self.memory.release(part.items)
        return flow

    def _local(self, shape: Shape, value: Value) -> Part:
        shape = value.shape if isinstance(value, Part) else shape
        return Part(shape, self.memory.allocate(scalars_of(value)), Role.VARIABLE)

    def _procedure(self, call: Node) -> None:
        """An array or a record is passed as it stands, and a scalar variable is copied in and out."""
        callee, arguments, copies = call.implementation, list[Any](), []
        if is_predefined(callee):
            raise not_modelled(call)
        for formal, actual in zip(callee.interface_declaration_chain or (), self.actuals(call)):
            if formal.kind != "interface_variable_declaration":
                arguments.append(self.argument(formal, actual))
            elif not isinstance(shape := self.subtype_of(formal), ScalarShape):
                arguments.append(self.locate(actual, is_static=True).seen_as(shape))
            else:
                value = shape.at(shape.range.left) if formal.mode == "out" else self.assigned(actual, shape)
                arguments.append(self._local(shape, value))
                copies.append((arguments[-1], formal.mode != "in" and self.targets(actual)))
        if callee.is_standard and callee.identifier == "divmod":
            divide(self, *arguments)
        else:
            self._enter(callee, arguments)
        for local, choices in copies:
            if choices:
                self.write(choices, self.load(local))
            self.memory.release(local.items)


def _is_sure(value: Any) -> bool:
    return not isinstance(getattr(value, "shape", None), ArrayShape) or value.shape.range.is_sure
