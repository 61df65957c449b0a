"""Reading a material's nodes as the few figures that tracing needs."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.tracing.shapes import FINISH, HAZY, Finish
from . import surfaces
from .shader_nodes import Socket, output_of

PLAIN = 0  # the row of a face with no material
_UNKNOWN = Finish(0.5, 0.2, 0.1, clear=0.5, opaque=False)
_BLACK = Finish(diffuse=0)
_BUMP = 0.8  # radians
_ROUGHNESS = 0.1  # where a texture gives it, some of the surface may be this smooth
_PORTALS = {"BSDF_RAY_PORTAL", "SCRIPT", "MATERIAL_RAYCAST", "RAYCAST"}
_MIXED = ("diffuse", "gloss", "refraction", "clear", "emission")


class Finishes:
    """A table of finishes that grows as materials are met."""

    def __init__(self, eevee: bool) -> None:
        self.eevee = eevee
        self.rows = [Finish()]
        self._hazes: dict[Finish, int] = {}
        self._known: dict[bpy.types.Material, int] = {}
        self._materials = surfaces.Materials()

    def row_of(self, material: bpy.types.Material | None) -> int:
        if not material:
            return PLAIN
        if (material := material.original) not in self._known:
            self._known[material] = len(self.rows)
            self.rows.append(self._read(material))
        return self._known[material]

    def hazy(self, materials: Iterable[bpy.types.Material | None], foggy: bool) -> int:
        """The row for a box that stands for a volume, strands or points with these materials."""
        own = [self.rows[self.row_of(material)] for material in materials] or [Finish()]
        finish = (HAZY if foggy else HAZY._replace(foggy=False, clear=0.5))._replace(
            gloss=max(each.gloss for each in own),
            refraction=max(each.refraction for each in own) / 2,
            bump=1.0,
            emission=max(each.emission for each in own),
            unsure=any(each.emission for each in own),
            displacement=max(each.displacement for each in own),
        )
        if finish not in self._hazes:
            self._hazes[finish] = len(self.rows)
            self.rows.append(finish)
        return self._hazes[finish]

    def table(self, override: bpy.types.Material | None = None) -> NDArray[Any]:
        """All rows, as a view layer with this material override renders them."""
        if not override:
            return np.array(self.rows, FINISH)
        row = self.row_of(override)
        table = np.array(self.rows, FINISH)
        table[np.setdiff1d(np.arange(len(table)), list(self._hazes.values()))] = table[row]
        table["opaque"] &= table["displacement"] == 0
        return table

    def _read(self, material: bpy.types.Material) -> Finish:
        surface = self._materials.surface([material])
        if not (output := output_of(material, self.eevee)):
            finish = _UNKNOWN if surfaces.has_nodes(material) else _without_nodes(material)
        else:
            finish, foggy = _shader(output["Surface"]), bool(output["Volume"].source())
            if finish == _BLACK and (foggy or not output["Surface"].source()):
                finish = HAZY if foggy else _UNKNOWN
            elif foggy and (finish.refraction or not finish.opaque):
                finish = finish._replace(foggy=True)
            if output["Displacement"].source():
                finish = finish._replace(bump=_BUMP)
            kinds = {node.type for node in surfaces.connected_nodes(material.node_tree)}
            finish = finish._replace(portal=bool(kinds & _PORTALS))
            if "AMBIENT_OCCLUSION" in kinds:  # which looks around as a matte surface does
                finish = finish._replace(diffuse=max(finish.diffuse, 0.8))
        one_sided = material.use_backface_culling or material.use_backface_culling_shadow
        if self.eevee and (one_sided or material.surface_render_method == "BLENDED"):
            finish = finish._replace(opaque=False, clear=max(finish.clear, 0.5))
        return finish._replace(
            opaque=finish.opaque and not finish.refraction,
            emission=max(finish.emission, 1e-3) if surface.emits else 0.0,
            unsure=finish.unsure or (surface.emits and not finish.emission),
            displacement=surface.displacement,
        )


def _without_nodes(material: bpy.types.Material) -> Finish:
    grey = sum(material.diffuse_color[:3]) / 3
    mirror = _mirror(0.04 + grey * material.metallic, material.roughness)
    return _added(Finish(grey * (1 - material.metallic)), mirror)


def _shader(socket: Socket) -> Finish:
    if not (source := socket.source()):
        return _BLACK
    kind = source.node.type
    if source.socket.type != "SHADER":  # a colour, which emits
        return Finish(diffuse=0, emission=socket.grey(1.0))
    if kind == "MIX_SHADER":
        return _mixed(_shader(source[1]), _shader(source[2]), source[0].grey(0.5))
    if kind == "ADD_SHADER":
        return _added(_shader(source[0]), _shader(source[1]))
    finish = _CLOSURES[kind](source) if kind in _CLOSURES else _UNKNOWN
    normal = source.node.inputs.get("Normal")
    return finish._replace(bump=_BUMP) if normal and normal.is_linked else finish


def _scaled(finish: Finish, share: float) -> Finish:
    return finish._replace(**{name: getattr(finish, name) * share for name in _MIXED})


def _mixed(a: Finish, b: Finish, share: float) -> Finish:
    if not 0 < share < 1:
        return b if share >= 1 else a
    return _added(_scaled(a, 1 - share), _scaled(b, share))


def _added(a: Finish, b: Finish) -> Finish:
    sharp = [each.roughness for each in (a, b) if each.gloss or each.refraction]
    sums: dict[str, Any] = {name: min(getattr(a, name) + getattr(b, name), 1) for name in _MIXED}
    sums["emission"] = a.emission + b.emission
    return Finish(
        **sums,
        roughness=min(sharp, default=0),
        ior=a.ior if a.refraction >= b.refraction else b.ior,
        translucent=a.translucent or b.translucent,
        unsure=a.unsure or b.unsure,
        bump=max(a.bump, b.bump),
        opaque=a.opaque and b.opaque,
    )


def _mirror(reflectance: float, roughness: float) -> Finish:
    if roughness < surfaces.SHARP_ROUGHNESS:
        return Finish(diffuse=0, gloss=reflectance, roughness=roughness)
    return Finish(diffuse=reflectance)


def _fresnel(ior: float) -> float:
    return ((ior - 1) / (ior + 1)) ** 2


def _glossy(node: Socket) -> Finish:
    colour = node["Base Color" if node.node.type == "BSDF_METALLIC" else "Color"].grey(0.8)
    return _mirror(colour, node["Roughness"].grey(_ROUGHNESS))


def _glass(node: Socket) -> Finish:
    ior, roughness = max(node["IOR"].grey(1.5), 1e-3), node["Roughness"].grey(_ROUGHNESS)
    return Finish(0, max(_fresnel(ior), 1e-3), roughness, refraction=1, ior=ior)


def glow(colour: Socket, strength: Socket) -> Finish:
    """An emission shader. Its strength is unsure if keys or nodes give it."""
    emission = abs(colour.grey(1) * strength.grey(1))
    return Finish(
        0, emission=emission, unsure=bool(emission) and strength.grey(1) != strength.grey(2)
    )


def _principled(node: Socket) -> Finish:
    colour, roughness = node["Base Color"].grey(0.5), node["Roughness"].grey(_ROUGHNESS)
    shine = _fresnel(node["IOR"].grey(1.5)) * 2 * node["Specular IOR Level"].grey(0.5)
    base = Finish(colour, translucent=node["Subsurface Weight"].grey(1) > 0)
    finish = _added(base, _mirror(shine, roughness))
    finish = _mixed(finish, _glass(node), node["Transmission Weight"].grey(0.5))
    finish = _mixed(finish, _mirror(max(colour, 0.04), roughness), node["Metallic"].grey(0.5))
    coat = node["Coat Weight"].grey(1) * _fresnel(node["Coat IOR"].grey(1.5))
    finish = _added(finish, _mirror(coat, node["Coat Roughness"].grey(_ROUGHNESS)))
    finish = _added(finish, glow(node["Emission Color"], node["Emission Strength"]))
    return _mixed(_CLEAR, finish, node["Alpha"].grey(0.5))


_CLEAR = Finish(diffuse=0, clear=1, opaque=False)
_CLOSURES = {
    "BSDF_PRINCIPLED": _principled,
    "BSDF_DIFFUSE": lambda node: Finish(node["Color"].grey(0.5)),
    "BSDF_SHEEN": lambda node: Finish(node["Color"].grey(0.5)),
    "BSDF_TRANSLUCENT": lambda node: Finish(node["Color"].grey(0.5), translucent=True),
    "SUBSURFACE_SCATTERING": lambda node: Finish(node["Color"].grey(0.5), translucent=True),
    "BSDF_TRANSPARENT": lambda node: _CLEAR,
    "HOLDOUT": lambda node: _BLACK,
    "EMISSION": lambda node: glow(node["Color"], node["Strength"]),
    **dict.fromkeys(("BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"), _glossy),
    **dict.fromkeys(("BSDF_GLASS", "BSDF_REFRACTION"), _glass),
}
