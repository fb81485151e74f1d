"""pyproject.toml and constraints.txt against what the code imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
OF_AN_EXTRA = {"openvino", "openvino_genai"}  # only the script that serves that engine has them
READ_AS_FILES = {"noto_cjk_sans_otc"}


def imported_modules():
    for path in (ROOT / "app.py", *ROOT.glob("advisor/**/*.py"), *ROOT.glob("probes/**/*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def by_name(lines):
    return {canonicalize_name(each.name): each for each in map(Requirement, lines)}


def test_the_dependencies_are_just_what_is_imported():
    modules = set(imported_modules()) - sys.stdlib_module_names - {"advisor", "probes"} - OF_AN_EXTRA
    owners = packages_distributions()
    used = {canonicalize_name(owners[module][0]) for module in modules | READ_AS_FILES}
    assert used == by_name(PROJECT["dependencies"]).keys()


def test_every_dependency_is_pinned_within_its_range():
    pins = by_name((ROOT / "constraints.txt").read_text(encoding="utf-8").split())
    for name, wanted in by_name([*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["dev"]]).items():
        (pin,) = pins[name].specifier
        assert pin.version in wanted.specifier, name
