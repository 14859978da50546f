"""The function of a routine on one share.

With the multiplications as cuts, each factor and each output is linear in the words of earlier sharings. If
the sum of its shares takes all shares of each alike, the masks do not matter, and may as well be zero.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from gatewright.verify.machine.products import Product
from gatewright.verify.machine.state import State
from gatewright.verify.machine.terms import WORD, Bits, Kind, Term, Terms, cone, rotated

Sharings = Sequence[Sequence[Term]]
_ZERO: Bits = 0


class NotLinearError(Exception):
    """The argument does not apply."""


class _Piece(NamedTuple):
    """In some lanes, the sum of a set of words that are all rotated alike."""

    turn: int
    lanes: int
    words: int


class _Form(NamedTuple):
    """A sum of pieces, of which those with one turn have no lane in common, and a constant."""

    pieces: tuple[_Piece, ...]
    constant: int = 0

    @property
    def support(self) -> int:
        return reduce(or_, (piece.lanes for piece in self.pieces), self.constant)


def unmask(state: State, outputs: Sharings, products: Sequence[Product]) -> tuple[Terms, Sharings]:
    """New terms, and the outputs among them. Raises `NotLinearError` unless the masks cancel."""
    shares, plain = state.interface.shares, Terms()
    # Share s of sharing k has the number k * shares + s.
    numbers = {term: term.number for term in state.terms.all if term.kind is Kind.INPUT}
    images: dict[Term, Bits] = {
        term: 0 if number % shares else plain.leaf(Kind.INPUT, number // shares)
        for term, number in numbers.items()
    }
    results = (term for product in products for term in product.c)
    numbers |= {term: number for number, term in enumerate(results, state.interface.inputs * shares)}
    _require_blind(state, outputs, products, numbers)

    def secret(sharing: Sequence[Term]) -> Bits:
        for term in cone(sharing, images):
            if term not in images:
                if term in numbers:
                    raise NotLinearError
                images[term] = _image(term, [images[operand] for operand in term.operands], plain)
        return reduce(lambda total, term: plain.combine(Kind.XOR, total, images[term]), sharing, _ZERO)

    for a, b, c, *_ in products:
        images |= dict.fromkeys(c, _ZERO) | {c[0]: plain.combine(Kind.AND, secret(a), secret(b))}
    return plain, [[plain.term(secret(sharing))] for sharing in outputs]


def _image(term: Term, operands: Sequence[Bits], plain: Terms) -> Bits:
    if term.kind is Kind.ROTATE:
        return plain.rotate(operands[0], term.number)
    if term.kind is Kind.CONSTANT:
        return term.number
    if not operands:
        raise NotLinearError
    return plain.combine(term.kind, *operands)


def _require_blind(
    state: State, outputs: Sharings, products: Sequence[Product], numbers: Mapping[Term, int]
) -> None:
    shares = state.interface.shares
    sharings = [*outputs, *(side for product in products for side in (product.a, product.b))]
    forms: dict[Term, _Form] = {}
    for term in cone((term for sharing in sharings for term in sharing), numbers):
        forms[term] = _Form((_Piece(0, WORD, 1 << numbers[term]),)) if term in numbers else _form(term, forms)
    one_sharing = (1 << shares) - 1
    first_shares = ((1 << shares * (state.interface.inputs + len(products))) - 1) // one_sharing
    for sharing in sharings:
        for piece in _sum(forms[term] for term in sharing).pieces:
            if piece.words != (piece.words & first_shares) * one_sharing:
                raise NotLinearError
    if any(forms[term].support >> state.interface.lanes for sharing in outputs for term in sharing):
        raise NotLinearError


def _form(term: Term, forms: Mapping[Term, _Form]) -> _Form:
    operands = [forms[operand] for operand in term.operands]
    if term.kind is Kind.CONSTANT:
        return _Form((), term.number)
    if term.kind is Kind.ROTATE:
        (pieces, constant), by = operands[0], term.number
        turned = (_Piece((turn + by) % 32, rotated(lanes, by), words) for turn, lanes, words in pieces)
        return _Form(tuple(turned), rotated(constant, by))
    if term.kind is Kind.XOR or (term.kind is Kind.OR and not operands[0].support & operands[1].support):
        return _sum(operands)
    for mask in term.operands if term.kind is Kind.AND else ():
        if mask.kind is Kind.CONSTANT:
            pieces, constant = forms[term.other(mask)]
            kept = (piece._replace(lanes=piece.lanes & mask.number) for piece in pieces)
            return _Form(tuple(piece for piece in kept if piece.lanes), constant & mask.number)
    raise NotLinearError


def _sum(forms: Iterable[_Form]) -> _Form:
    pieces: list[_Piece] = []
    constant = 0
    for form in forms:
        constant ^= form.constant
        for piece in form.pieces:
            pieces = _with_piece(pieces, piece)
    return _Form(tuple(pieces), constant)


def _with_piece(pieces: Sequence[_Piece], new: _Piece) -> list[_Piece]:
    result, alone = [], new.lanes
    for turn, lanes, words in pieces:
        common = lanes & new.lanes if turn == new.turn else 0
        result += [_Piece(turn, common, words ^ new.words), _Piece(turn, lanes ^ common, words)]
        alone ^= common
    return [piece for piece in (*result, new._replace(lanes=alone)) if piece.lanes and piece.words]
