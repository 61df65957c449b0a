"""Saved files keep their generated nodes until the version rises, so no change may go without."""

import hashlib
import inspect
import itertools

import bpy
import pytest
import scenes

from octant.addon.base.nodes import groups, modifier_groups
from octant.addon.base.nodes.digest import digest
from octant.addon.base.nodes.graph import Graph
from octant.addon.features.splats.matching import merge_nodes
from octant.addon.features.splats.matching.view_nodes import View
from octant.addon.geometry.point_nodes import POINTS
from octant.addon.geometry.splats import materials
from octant.addon.geometry.splats.node_group import SPLATS
from octant.core.splats.packing import Encoding

BLENDER = "{}.{}".format(*bpy.app.version)
# By GRAPH_VERSION and Blender. Add to it; an entry that has been released never changes.
DIGESTS = {
    (2, "4.5"): "2e928af2e6567698",
    (2, "5.2"): "e686241b1159e810",
    (2, "5.3"): "e3d5014ef482dc7d",
    (3, "4.5"): "58f16dbaf9540feb",
    (3, "5.2"): "6a0ff127a5eca803",
    (3, "5.3"): "76a64fbf23688693",
    (4, "4.5"): "223abb3a435da916",
    (4, "5.2"): "44a8d2b602a8d1d7",
    (4, "5.3"): "2f9335d7f0051e07",
    (5, "4.5"): "cbf13a8ae97e9302",
    (5, "5.2"): "5d191a1996005641",
    (5, "5.3"): "d33cbe4579635796",
    (6, "4.5"): "0e971269c35c2744",
    (6, "5.2"): "5df93c1409e4dbed",
    (6, "5.3"): "2d99083be40b922b",
    (7, "4.5"): "7482b7e41b2aec27",
    (7, "5.2"): "36f88f2cab453fa5",
    (7, "5.3"): "2511fb224cbbbb2a",
}
VARIANTS = {
    SPLATS.stamp: [
        {"encoding": encoding.value, "sh_degree": degree}
        for encoding, degree in itertools.product(Encoding, range(4))
    ]
}
SOCKET = "name", "description", "socket_type", "default_value", "min_value", "max_value", "subtype"
SOCKET += "identifier", "in_out", "hide_in_modifier", "force_non_field"


def interface(tree):
    for item in tree.interface.items_tree:
        values = (getattr(item, name, None) for name in SOCKET)
        yield item.parent.name, [v[:] if hasattr(v, "__len__") else v for v in values]


def digest_of_file():
    parts = [(tree.name, digest(tree), list(interface(tree))) for tree in bpy.data.node_groups]
    parts += [
        (m.name, digest(m.node_tree), m.use_transparent_shadow, m.surface_render_method)
        for m in bpy.data.materials
    ]
    parts += [m.cycles.emission_sampling for m in bpy.data.materials]
    parts += [
        (control.name, control.driven)
        for group in sorted(modifier_groups._ALL, key=lambda group: group.stamp)
        for control in group.inputs
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _add_compositor_nodes():
    g = Graph(bpy.data.node_groups.new("Compositor", "CompositorNodeTree"))
    colour, number = g.node("CompositorNodeRGB"), g.node("ShaderNodeValue")
    colours = [colour] * (len(inspect.signature(merge_nodes.merged).parameters) - 6)
    merge_nodes.merged(g, *colours, number, number, number, View("AgX"), "")
    merge_nodes.finished(g, colour, colour, colour, number, number, View("AgX"))


def test_generated_nodes_change_only_with_their_version(scene):
    if BLENDER not in {blender for _, blender in DIGESTS}:
        pytest.skip(f"no digests are recorded for Blender {BLENDER}")
    for group in sorted(modifier_groups._ALL, key=lambda group: group.stamp):
        for variant in VARIANTS.get(group.stamp, [{}]):
            group.tree("", variant)
    _add_compositor_nodes()
    key, found = (groups.GRAPH_VERSION, BLENDER), digest_of_file()
    assert key in DIGESTS, f"Add {key}: {found!r} to DIGESTS, and run this on each Blender."
    assert found == DIGESTS[key], (
        "A generated node group or material has changed, and saved files would keep the old one. "
        "Raise GRAPH_VERSION in addon/base/nodes/groups.py, and run this test for the new digest."
    )


@pytest.mark.parametrize("role", materials.VERSIONS)
def test_a_material_changes_only_with_its_version(scene, role):
    found = digest(materials.ensure(role).node_tree)
    assert found == materials.VERSIONS[role][-1], (
        f"The nodes of {role} have changed. Append {found!r} to its VERSIONS in "
        "addon/geometry/splats/materials.py, keeping the earlier ones, and raise GRAPH_VERSION."
    )


def test_the_materials_of_released_files_are_known(scene):
    roles = set()
    for sample in (scenes.ROOT / "tests/data").glob("format-*.blend"):
        bpy.ops.wm.open_mainfile(filepath=str(sample))
        named = (each for each in bpy.data.materials if each.name[0] != ".")  # not the palette
        for material in (each for each in named if "octant_material" in each):
            roles.add(role := material["octant_material"])
            assert digest(material.node_tree) in materials.VERSIONS[role]
    assert roles == set(materials.VERSIONS)


EDITS = {
    "none": lambda tree: setattr(tree.nodes["Emission"], "location", (9, 9)),
    "value": lambda tree: setattr(tree.nodes["Emission"].inputs["Strength"], "default_value", 2),
    "setting": lambda tree: setattr(tree.nodes["Attribute"], "attribute_name", "mine"),
    "node": lambda tree: tree.nodes.new("ShaderNodeGamma"),
    "link": lambda tree: tree.links.remove(tree.links[0]),
    "key": lambda tree: tree.nodes["Emission"].inputs[1].keyframe_insert("default_value"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_new_version_rebuilds_a_material_unless_it_is_edited(scene, monkeypatch, tmp_path, edit):
    POINTS.tree("", {}).use_fake_user = True
    EDITS[edit](tree := materials.ensure(materials.POINT).node_tree)
    saved, path, build = digest(tree), scenes.save(tmp_path / "old.blend"), materials._build

    def next_version(tree, role):
        build(tree, role)
        tree.nodes.new("ShaderNodeInvert")

    monkeypatch.setattr(materials, "_build", next_version)
    versions = [*materials.VERSIONS[materials.POINT], "next"]
    monkeypatch.setitem(materials.VERSIONS, materials.POINT, versions)
    monkeypatch.setattr(modifier_groups, "GRAPH_VERSION", groups.GRAPH_VERSION + 1)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    (material,) = bpy.data.materials
    assert (digest(material.node_tree) == saved) == (edit != "none")
