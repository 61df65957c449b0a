"""The whole of a file as plain values, read through RNA and with none of Octant's code."""

import warnings

import bpy
import numpy as np

KINDS = ("objects", "meshes", "collections", "scenes", "materials", "lights", "cameras", "actions")
KINDS += ("node_groups", "texts", "curves", "worlds")
# What a session, an evaluation or the selection decides, and lists that are read elsewhere.
_SKIPPED = {
    *("rna_type", "session_uid", "original", "tag", "users", "use_extra_user", "is_editmode"),
    *("preview", "depsgraph", "execution_time", "persistent_uid", "node_warnings", "deep_hash"),
    *("matrix_world", "matrix_local", "bound_box", "dimensions", "is_library_indirect"),
    *("all_objects", "active_layer_collection", "library_weak_reference", "tool_settings"),
    *("transform_orientation_slots", "keying_sets_all", "is_visible", "filepath", "name_full"),
    *("vertices", "edges", "loops", "polygons", "vertex_normals", "polygon_normals"),
    *("corner_normals", "loop_triangles", "loop_triangle_polygons", "attributes", "uv", "pin"),
    *("vertex_selection", "edge_selection", "total_vert_sel", "total_edge_sel", "total_face_sel"),
    *("texspace_location", "texspace_size", "has_selected_objects", "nodes", "links"),
    *("properties", "is_valid", "active_shape_key", "from_socket", "to_socket", "cursor"),
}


def of_file():
    """Unused data-blocks are left out, as saving leaves them out."""
    for scene in bpy.data.scenes:
        for layer in scene.view_layers:
            layer.update()
    found = {}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        for kind in KINDS:
            for block in getattr(bpy.data, kind):
                if block.users or kind == "scenes":
                    _walk(block, f"{kind}[{_name(block)}]", found, frozenset())
    for scene in bpy.data.scenes:
        for layer in scene.view_layers:
            closed = (_name(obj) for obj in layer.objects if obj.hide_get(view_layer=layer))
            found[f"eyes[{scene.name}/{layer.name}]"] = sorted(closed)
    return found


def differences(a, b):
    missing = "<absent>"
    pairs = ((path, a.get(path, missing), b.get(path, missing)) for path in sorted({*a, *b}))
    return {path: (one, other) for path, one, other in pairs if one != other}


def _name(block):
    return f"{block.name} of {block.library.name}" if block.library else block.name


def _walk(struct, path, found, above):
    above |= {(type(struct), struct.as_pointer())}
    for each in struct.bl_rna.properties:
        name = each.identifier
        if name in _SKIPPED or (each.is_runtime and each.type in {"POINTER", "COLLECTION"}):
            continue
        if name == "data" and not isinstance(struct, bpy.types.Object):
            continue
        value = getattr(struct, name)
        if each.type != "COLLECTION":
            _store(value, f"{path}.{name}", found, above)
        elif len(value) and isinstance(value[0], bpy.types.ID) and name != "materials":
            found[f"{path}.{name}"] = sorted(map(_name, value))
        else:
            for number, item in enumerate(value):
                _store(item, f"{path}.{name}[{number}]", found, above)
    if isinstance(struct, bpy.types.ID | bpy.types.ViewLayer):
        _custom(struct, path, found)
    if isinstance(struct, bpy.types.ShaderNodeTree):
        found[f"{path}.images"] = [_plain(getattr(node, "image", None)) for node in struct.nodes]
    if isinstance(struct, bpy.types.Mesh):
        _geometry(struct, path, found)
    if isinstance(struct, bpy.types.Object):
        found[f"{path}.active_group"] = struct.vertex_groups.active_index


def _store(value, path, found, above):
    if isinstance(value, bpy.types.ID) and not value.is_embedded_data:
        found[path] = _name(value)
    elif isinstance(value, bpy.types.bpy_struct):
        if (type(value), value.as_pointer()) not in above:
            _walk(value, path, found, above)
    else:
        found[path] = _plain(value)


def _custom(owner, path, found):
    """Merely reading an add-on's settings leaves an empty group, which is no change."""
    system = owner.bl_system_properties_get() if bpy.app.version >= (5, 0) else None
    for label, group in (("", owner), ("system", system)):
        for name, value in group.items() if group is not None else ():
            if (value := _plain(value)) not in ({}, {"tiles": {}}):
                found[f"{path}.{label}[{name}]"] = value
    for name, value in owner.items():
        if not (hasattr(value, "to_dict") or isinstance(value, list)):
            found[f"{path}[{name}].ui"] = _plain(owner.id_properties_ui(name).as_dict())
            overridable = owner.is_property_overridable_library(f'["{name}"]')
            found[f"{path}[{name}].overridable"] = overridable


def _geometry(mesh, path, found):
    for attribute in mesh.attributes:
        if len(attribute.data):
            field = next(f for f in ("value", "vector", "color") if hasattr(attribute.data[0], f))
            values = [_plain(getattr(each, field)) for each in attribute.data]
            found[f"{path}.attributes[{attribute.name}]"] = values
    found[f"{path}.faces"] = [face.loop_start for face in mesh.polygons]
    found[f"{path}.weights"] = [[(g.group, g.weight) for g in v.groups] for v in mesh.vertices]


def _plain(value):
    if isinstance(value, bpy.types.ID):
        return _name(value)
    if isinstance(value, float) and np.isnan(value):
        return "NaN"
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, set):
        return sorted(value)
    if hasattr(value, "items"):
        return {name: _plain(each) for name, each in value.items()}
    return [_plain(each) for each in value]
