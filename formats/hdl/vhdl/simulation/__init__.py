"""What a simulator makes of a VHDL design, as gates.

GHDL's synthesis has faults that show only on rare inputs. So the design is also run here, by the simulation
rules of IEEE 1076, on the tree that GHDL has analysed, with symbolic inputs. The standard packages are run
from their own text. Wherever a simulator would stop, or hold anything but '0' or '1', the result is x. A
construct that is not modelled spoils only the signals that its process drives.
"""
