"""The extension's zip holds all of the source, and the benchmarks still find what they import."""

import ast
import subprocess
import sys
import tomllib
import zipfile

from checkout import ROOT


def test_the_zip_holds_the_source_and_its_wheels_and_no_development_files(archive):
    names = set(zipfile.ZipFile(archive).namelist())
    listed = tomllib.loads((ROOT / "blender_manifest.toml").read_text())["wheels"]
    assert {f"./{name}" for name in names if name.endswith(".whl")} == set(listed)
    assert not [name for name in names if name.startswith((".", "tests", "benchmarks", "docs"))]
    check = [sys.executable, ROOT / "tools/check_contents.py", archive]
    assert subprocess.run(check).returncode == 0


def test_the_benchmarks_imports_all_resolve():
    """Most of their imports lie inside functions, which only a long run would reach."""
    scripts = sorted((ROOT / "benchmarks").glob("*.py"))
    nodes = [node for script in scripts for node in ast.walk(ast.parse(script.read_text()))]
    imports = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
    assert any("octant.addon" in line for line in imports)
    lines = ["import bpy, common, os", *sorted(imports), *(f"import {s.stem}" for s in scripts)]
    code = "\n".join([*lines, "os._exit(0)"])
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=scripts[0].parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
