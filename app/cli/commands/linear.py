"""Find a circuit with few XORs for a binary matrix, a field constant or a matrix over GF(2^n).

examples:
  gatewright linear aes_mixcolumns --max-depth 3 -o mixcolumns.v
  gatewright linear aes_mixcolumns --in-place -o mixcolumns.slp
  gatewright linear --constant 0x68 --poly 0x11b
  gatewright linear --circulant 2,3,1,1 --poly 0x13
  gatewright linear layer.csv --time-limit 60 -o layer.slp
"""

from argparse import ArgumentParser, Namespace

from gatewright.api.readings import with_reading
from gatewright.cli.options import Outcome, add_budget_options
from gatewright.runtime.budget import Budget

_PASSED_ON = "constant circulant hadamard poly format array max_depth arrivals method in_place effort"


def depths(text: str) -> list[int]:
    return [int(word) for word in text.replace(",", " ").split()]


def configure(parser: ArgumentParser) -> None:
    operand = parser.add_mutually_exclusive_group(required=True)
    operand.add_argument("matrix", nargs="?", metavar="MATRIX", help="a catalogue name, a file, or -")
    operand.add_argument("--constant", metavar="C", help="multiply by this field element")
    operand.add_argument("--circulant", metavar="ROW", help="the first row of a circulant matrix")
    operand.add_argument("--hadamard", metavar="ROW", help="the first row of a Hadamard matrix")
    parser.add_argument("--poly", metavar="P", help="the field's polynomial: 0x11b, or x^8+x^4+x^3+x+1")
    parser.add_argument("--format", metavar="NAME", help="the file's format, such as packed-rows")
    parser.add_argument("--array", metavar="NAME", help="the array to take from a source file")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write the circuit; the extension is the format"
    )
    parser.add_argument("--max-depth", type=int, metavar="D", help="the most gates on a path to an output")
    parser.add_argument(
        "--arrivals", type=depths, metavar="D,D,...", help="the depth of each input (default: 0)"
    )
    parser.add_argument(
        "--method",
        type=str.lower,
        default="auto",
        metavar="NAME",
        help="auto (default), local, paar, backward or boyar-peralta",
    )
    parser.add_argument("--in-place", action="store_true", help="use only steps x ^= y on the inputs")
    parser.add_argument("--effort", type=float, default=1.0, metavar="X", help="scales the work (default: 1)")
    add_budget_options(parser)


def run(arguments: Namespace, budget: Budget) -> Outcome:
    from gatewright.api.linear import linear

    flags = {name: getattr(arguments, name) for name in _PASSED_ON.split()}
    result = linear(arguments.matrix, arguments.output, **flags, budget=budget)
    quality = " (optimal)" if result.optimal else ""
    title = f"{result.matrix.name} ({result.matrix.outputs}x{result.matrix.inputs})"
    summary = (
        f"{title}: {result.xor_count} XOR{' in place' * arguments.in_place}{quality}, depth {result.depth}"
    )
    keys: tuple[str, ...] = (
        "xor_count",
        "depth",
        "min_depth",
        "lower_bound",
        "optimal",
        "method",
        "seed",
        "read_as",
    )
    shape = {"inputs": result.matrix.inputs, "outputs": result.matrix.outputs}
    keys += ("steps", "output_variables") * arguments.in_place
    return Outcome(with_reading(summary, result.read_as), {key: getattr(result, key) for key in keys} | shape)
