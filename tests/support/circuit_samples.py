"""Circuits for the tests of the file formats and of the equivalence engines."""

import random
from dataclasses import replace

from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.gates import AND_FORMS, ARITY, BOOLEAN_FUNCTIONS, Gate, Op

COMBINATIONAL_OPS = [op for op in BOOLEAN_FUNCTIONS if op is not Op.REGISTER]


def random_circuit(seed, inputs=5, gates=40, outputs=6, ops=COMBINATIONAL_OPS):
    rng = random.Random(seed)
    builder = Builder(inputs)
    wires = list(builder.inputs)
    for _ in range(gates):
        op = rng.choice(ops)
        wires.append(builder.gate(op, *rng.choices(wires, k=ARITY[op])))
    return builder.build([wires[-1], *rng.choices(wires, k=outputs - 1)]).pruned()


def every_gate(input_names=("x[0]", "x[1]", "x[2]")):
    """Each gate as an output, then an input, a repeated output and a repeated constant."""
    builder = Builder(input_names)
    outputs = [builder.gate(op, *[2, 0][: ARITY[op]]) for op in COMBINATIONAL_OPS]
    return builder.build([*outputs, 1, outputs[-1], outputs[0]])


def restructured(circuit, seed):
    """The same function, with about half of the two-input gates spelt in another way."""
    rng, builder = random.Random(seed), Builder(circuit.input_names)
    wires, gate, affine = list(builder.inputs), builder.gate, not circuit.and_count
    for op, operands, _ in circuit.gates:
        sources = [wires[operand] for operand in operands]
        if len(sources) < 2 or rng.random() < 0.5:
            wires.append(gate(op, *sources))
            continue
        (a, b), other = sources, rng.choice(wires)
        if op in AND_FORMS:
            *flips, complement = AND_FORMS[op]
            a, b = (gate(Op.NOT, wire) if flip else wire for wire, flip in zip(sources, flips))
            result = builder.xor(builder.and_(a, builder.xor(b, other)), builder.and_(a, other))
        elif affine or rng.random() < 0.5:
            result, complement = builder.xor(builder.xor(a, other), builder.xor(b, other)), op is Op.XNOR
        else:
            result, complement = builder.xor(gate(Op.ANDN, a, b), gate(Op.ANDN, b, a)), op is Op.XNOR
        wires.append(gate(Op.NOT, result) if complement else result)
    return builder.build([wires[output] for output in circuit.outputs], circuit.output_names)


def mutant(circuit, seed):
    """The circuit with the kind or an operand of one gate changed."""
    rng, gates = random.Random(seed), list(circuit.gates)
    index = rng.randrange(len(gates))
    op, operands, _ = gates[index]
    if operands and rng.random() < 0.5:
        others = [wire for wire in range(circuit.input_count + index) if wire != operands[0]]
        gates[index] = Gate(op, (rng.choice(others), *operands[1:]))
    else:
        kinds = [other for other in COMBINATIONAL_OPS if ARITY[other] == ARITY[op] and other is not op]
        gates[index] = Gate(rng.choice(kinds), operands)
    return replace(circuit, gates=tuple(gates))


def with_trapdoor(circuit, point):
    """The circuit with its last output flipped on one input."""
    builder = Builder(circuit.input_names)
    outputs = builder.include(circuit, builder.inputs)
    hit = builder.constant(1)
    for wire in builder.inputs:
        hit = builder.gate(Op.AND if point >> wire & 1 else Op.ANDN, hit, wire)
    return builder.build([*outputs[:-1], builder.xor(outputs[-1], hit)])
