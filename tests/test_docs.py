"""The manual's examples run, and its references name all that a script can use."""

import ast
import dataclasses
import itertools
import re
import shlex

import bpy
import captures
import cities
import pytest
import scenes

from octant import panels
from octant.addon.app.cli import parser, scene_setup
from octant.core.stats import Stats

PAGES = [scenes.ROOT / "README.md", *sorted((scenes.ROOT / "docs").glob("*.md"))]
COMPUTED_LABELS = {"Brush", "Lasso", "By Colour", "By Size", "By Opacity"}
BLENDERS_LABELS = {"File", "Import", "Export", "View", "Geometry Nodes Instances"}
FLAMENCOS_LABELS = {
    *("Flamenco", "Job Name", "Refresh from Manager", "Job Type", "Simple Blender Render"),
    *("Frames", "Render Output Root", "Chunk Size", "Submit to Flamenco"),
}


def examples(language):
    text = "".join(page.read_text() for page in PAGES)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def folder(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scene_setup, "PICTURE_SIZE", (48, 27))
    scenes.set_up_render(scene, samples=1)
    scenes.camera()
    for name, place in (("Ahead", (0, 9, 0)), ("Behind", (0, -90, 0))):
        scenes.cube(name, place)
    scene.frame_end = 3
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    captures.write_ply(tmp_path / "scan.ply", captures.columns(50))
    cities.city(tmp_path / "city", 2)
    return tmp_path


def test_command_line_examples(folder):
    lines = [line for block in examples("sh") for line in block.splitlines()]
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("octant ")]
    assert len(commands) > 5
    for arguments in commands:
        assert parser.main(arguments) == 0
        assert all((folder / each).exists() for each in arguments if "." in each)


def test_python_examples(folder):
    for block in examples("python"):
        assert scenes.in_new_process(f"{block}\nresult = 'ran'", folder / "scene.blend") == "ran"


def test_every_statistic_is_in_the_reference():
    reference = (scenes.ROOT / "docs/scripting.md").read_text()
    assert not [
        each.name for each in dataclasses.fields(Stats) if f"`{each.name}`" not in reference
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        assert (page.parent / name).exists()
        if anchor:
            assert anchor in anchors(page.parent / name if name else page)


@pytest.fixture(scope="module")
def labels():
    """Every string of the interface's source, also without a menu's brackets or a hiding dot."""
    files = (
        path
        for folder in ("addon", "operators", "panels")
        for path in (scenes.ROOT / folder).rglob("*.py")
    )
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    found = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    found |= {each.partition(" (")[0].lstrip(".") for each in found}
    return found | COMPUTED_LABELS | BLENDERS_LABELS | FLAMENCOS_LABELS


def bold_paths(page):
    """Such as **Splats > Crop > Box**. A bold sentence or lower-case phrase is emphasis."""
    bold = re.findall(r"\*\*(.+?)\*\*", " ".join(page.read_text().split()))
    return [each.split(" > ") for each in bold if re.fullmatch(r"[A-Z].*[^.:]|3D .*", each)]


def test_bold_labels_are_in_the_interface(labels):
    named = {(page.name, label) for page in PAGES for path in bold_paths(page) for label in path}
    assert len(named) > 100
    assert not ", ".join(f"{label} in {page}" for page, label in named if label not in labels)


def test_bold_paths_nest_as_the_panels_do():
    titles = {each.__name__: each.bl_label for each in panels.CLASSES}
    nested = {
        (titles[each.bl_parent_id], each.bl_label)
        for each in panels.CLASSES
        if hasattr(each, "bl_parent_id")
    }
    subpanels = {inner for _, inner in nested}
    steps = {
        step for page in PAGES for path in bold_paths(page) for step in itertools.pairwise(path)
    }
    between_panels = {step for step in steps if step[0] in titles.values() and step[1] in subpanels}
    assert between_panels
    assert not between_panels - nested
