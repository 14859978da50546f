import configparser
import subprocess
import sys
from pathlib import Path

import gatewright

ROOT = Path(__file__).parents[1]


def test_every_source_folder_is_a_listed_package():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    homes = [line.split(" = ") for line in config["options"]["package_dir"].strip().splitlines()]
    found = {
        ".".join([package, *source.parent.relative_to(ROOT / folder).parts])
        for package, folder in homes
        for source in (ROOT / folder).rglob("*.py")
    }
    assert found == set(config["options"]["packages"].split())


def test_every_public_name_loads():
    assert [name for name in gatewright.__all__ if not hasattr(gatewright, name)] == []


def test_help_loads_no_heavy_library():
    script = "import sys, gatewright.cli.main as m; m.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "pandas", "z3", "pysat", "networkx"} & set(loaded.split())
