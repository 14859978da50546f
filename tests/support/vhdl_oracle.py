"""Pieces of VHDL on all their inputs: by GHDL's simulator, by the symbolic run alone, and as read."""

import re
import subprocess

from gatewright.formats.circuits.files import read_circuit
from gatewright.formats.hdl.three_valued import Ternary, evaluate
from gatewright.formats.hdl.vhdl.simulation.hierarchy import Elaboration
from gatewright.formats.hdl.vhdl.tree import Tree
from gatewright.model.circuit.graph import FALSE, TRUE, Graph
from gatewright.runtime.budget import Budget

INPUTS, WIDTH = 8, 24
#: Each gives a value as a word. That of a vector also has its length and its left bound.
SHOWN = """subtype word is std_logic_vector(23 downto 0);
  function shown(n : integer) return word is begin
    return word(ieee.numeric_std.to_signed(n, 24)); end;
  function shown(c : boolean) return word is begin return shown(boolean'pos(c)); end;
  function shown(c : std_ulogic) return word is begin return (0 => c, others => '0'); end;
  function shown(v : std_logic_vector) return word is
    variable r : word := shown(v'length * 2 ** 16 + v'left mod 8 * 2 ** 21); begin
    r(v'length - 1 downto 0) := v; return r; end;
  function shown(v : unsigned) return word is begin return shown(std_logic_vector(v)); end;
  function shown(v : signed) return word is begin return shown(std_logic_vector(v)); end;
  function one(x : std_ulogic) return integer is begin if x = '1' then return 1; end if; return 0; end;
"""
BENCH = """library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all; use std.textio.all;
entity bench is end;
architecture r of bench is
  signal x : std_logic_vector(7 downto 0) := x"00"; signal y : std_logic_vector({top} downto 0);
begin
  tested : entity work.e port map (x(3 downto 0), x(7 downto 4), y);
  process variable text : line; begin
    for i in 0 to 255 loop
      x <= std_logic_vector(to_unsigned(i, 8)); wait for 1 ns; write(text, '=');
      for bit in y'reverse_range loop write(text, std_logic'image(y(bit))(2)); end loop;
      writeline(output, text);
    end loop; wait;
  end process;
end;
"""


class Pieces:
    """An entity with inputs ``a`` and ``b``. Each piece is a process's declarations and its statements.

    A piece assigns its own word of the output, as ``y``. A result is its word for each input, bit 0 first.
    """

    def __init__(self, folder, pieces, packages=("numeric_std",), standard="08"):
        self.folder, self.standard, self.count = folder, standard, len(pieces)
        processes = [
            f"process (a, b) alias y : word is z({WIDTH * i + WIDTH - 1} downto {WIDTH * i}); "
            f"{own} begin {statements} end process;"
            for i, (own, statements) in enumerate(pieces)
        ]
        uses = "".join(f"use ieee.{package}.all; " for package in ("std_logic_1164", *packages))
        self.path = folder / "source.vhd"
        self.path.write_text(
            f"library ieee; {uses} entity e is port (a, b : std_logic_vector(3 downto 0);\n"
            f"z : out std_logic_vector({WIDTH * self.count - 1} downto 0)); end;\n"
            f"architecture r of e is {SHOWN} begin\n" + "\n".join(processes) + "\nend;"
        )

    def _words(self, rows):
        return [[row[WIDTH * i :][:WIDTH] for row in rows] for i in range(self.count)]

    def simulated(self):
        (self.folder / "bench.vhd").write_text(BENCH.format(top=WIDTH * self.count - 1))
        flags = [f"--std={self.standard}", "-fsynopsys", "-fexplicit", "-frelaxed"]
        command = ["ghdl", "-c", *flags, "source.vhd", "bench.vhd", "-r", "bench", "--ieee-asserts=disable"]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)
        assert run.returncode == 0, run.stdout[-500:] + run.stderr[-500:]
        return self._words([re.sub("[^01]", "x", row) for row in re.findall("(?m)^=(.*)", run.stdout)])

    def symbolic(self):
        tree = Tree(self.standard, [self.path.name], self.folder, Budget())
        draft = Elaboration(tree, tree.entities["e"], {}, {self.path.name: self.path}, Budget()).signals.draft
        graph = Graph(INPUTS)
        known = {net: Ternary(FALSE, TRUE) for net in draft.trace(draft.outputs) if draft.is_x(net)}
        known |= dict(zip(draft.netlist.inputs, map(Ternary, graph.inputs)))
        evaluate(draft, draft.outputs, graph, known)
        rails = [rail for net in draft.outputs for rail in known[net]]
        tables = graph.circuit(map(str, graph.inputs), rails).truth_tables()
        pairs = list(zip(tables[::2], tables[1::2]))
        return self._words(
            [
                "".join("01xx"[(level >> x & 1) + 2 * (is_x >> x & 1)] for level, is_x in pairs)
                for x in range(256)
            ]
        )

    def read(self):
        circuit = read_circuit(self.path)
        return self._words([f"{circuit(x):0{WIDTH * self.count}b}"[::-1] for x in range(256)])
