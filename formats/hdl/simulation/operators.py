"""Verilog's operators, on operands that slang has already brought to their final widths and signs."""

import operator
from collections.abc import Callable

from pyslang import ast

from gatewright.formats.hdl.logic import ORDERINGS, Logic, Word, constant, value_of

_Unary = ast.UnaryOperator
_Binary = ast.BinaryOperator

_REDUCTIONS: dict[_Unary, tuple[Callable[[Logic, Word], int], int]] = {
    _Unary.BitwiseAnd: (Logic.all, 0),
    _Unary.BitwiseNand: (Logic.all, 1),
    _Unary.BitwiseOr: (Logic.any, 0),
    _Unary.BitwiseNor: (Logic.any, 1),
    _Unary.LogicalNot: (Logic.any, 1),
    _Unary.BitwiseXor: (Logic.parity, 0),
    _Unary.BitwiseXnor: (Logic.parity, 1),
}
_BITWISE = {
    _Binary.BinaryAnd: Logic.and_,
    _Binary.BinaryOr: Logic.or_,
    _Binary.BinaryXor: Logic.xor,
    _Binary.BinaryXnor: Logic.xnor,
}
#: Whether each is negated.
_EQUALITIES = {_Binary.Equality: 0, _Binary.CaseEquality: 0, _Binary.Inequality: 1, _Binary.CaseInequality: 1}
_ORDERINGS = {
    _Binary.LessThan: ORDERINGS["<"],
    _Binary.GreaterThan: ORDERINGS[">"],
    _Binary.GreaterThanEqual: ORDERINGS[">="],
    _Binary.LessThanEqual: ORDERINGS["<="],
}
#: Loops spend most of their time on these, with constant operands.
_ON_NUMBERS: dict[_Binary, Callable[[int, int], int]] = {
    _Binary.Add: operator.add,
    _Binary.Subtract: operator.sub,
    _Binary.Multiply: operator.mul,
    _Binary.LessThan: operator.lt,
    _Binary.Divide: lambda a, b: abs(a) // (abs(b) or 1) * (1 if (a < 0) == (b < 0) else -1),
    _Binary.Mod: lambda a, b: abs(a) % (abs(b) or 1) * (-1 if a < 0 else 1),
}


def unary(logic: Logic, op: _Unary, a: Word) -> Word:
    if op in _REDUCTIONS:
        reduction, negated = _REDUCTIONS[op]
        return [logic.xor(reduction(logic, a), negated)]
    if op is _Unary.BitwiseNot:
        return [logic.not_(bit) for bit in a]
    return logic.strict(logic.negated_if(int(op is _Unary.Minus), a), a)


def binary(logic: Logic, op: _Binary, a: Word, b: Word, signed: bool) -> Word:
    """``signed`` is that of the left operand. The caller deals with division by zero."""
    if op in _BITWISE:
        return [_BITWISE[op](logic, left, right) for left, right in zip(a, b, strict=True)]
    if op in _EQUALITIES:
        return [logic.xor(logic.equal(a, b), _EQUALITIES[op])]
    if (
        op in _ON_NUMBERS
        and (x := value_of(a, signed)) is not None
        and (y := value_of(b, signed)) is not None
    ):
        return constant(int(_ON_NUMBERS[op](x, y)), 1 if op in _ORDERINGS else len(a))
    if op in (_Binary.LogicalShiftLeft, _Binary.ArithmeticShiftLeft):
        return logic.strict(logic.shift_left(a, b, 0), b)
    if op in (_Binary.LogicalShiftRight, _Binary.ArithmeticShiftRight):
        fill = a[-1] if signed and op is _Binary.ArithmeticShiftRight else 0
        return logic.strict(logic.shift_right(a, b, fill), b)
    if op in _ORDERINGS:
        swapped, negated = _ORDERINGS[op]
        result = [logic.xor(logic.less(b, a, signed) if swapped else logic.less(a, b, signed), negated)]
    elif op in (_Binary.Add, _Binary.Subtract):
        result = (logic.add(a, b) if op is _Binary.Add else logic.subtract(a, b))[:-1]
    elif op is _Binary.Multiply:
        result = logic.multiply(a, b)
    else:
        result = logic.divide(a, b, signed)[(_Binary.Divide, _Binary.Mod).index(op)]
    return logic.strict(result, a, b)
