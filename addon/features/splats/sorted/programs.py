"""The shaders: which files make each one, and what it reads and writes."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import gpu

from .....core.splats import model, packing
from .....core.splats.crops import MOST_SHAPES
from .....core.splats.detail import cut, tree
from .....core.splats.edits import LEVEL_COLOURS
from .textures import SLOT_SHIFT

FOLDER = Path(__file__).parent / "glsl"
GROUP = 64  # threads
RUN = 64  # entries that one thread scans or sorts
QUADS = 256  # in an instance
TALLY_RUN = 512  # merged splats that one thread counts
TALLY_BINS = 128

CONSTANTS = {
    name: value
    for module in (model, packing, tree, cut)
    for name, value in vars(module).items()
    if name.isupper() and name[0] != "_" and isinstance(value, int | float)
} | {
    "SLOT_SHIFT": SLOT_SHIFT,
    "MOST_SHAPES": MOST_SHAPES,
    "RUN": RUN,
    "QUADS": QUADS,
    "TALLY_RUN": TALLY_RUN,
    "TALLY_BINS": TALLY_BINS,
    "FINE_BITS": (2 * cut.RANK_LIMIT // TALLY_BINS).bit_length() - 1,
    "LAST_BIN": 2 * cut.RANK_LIMIT - 1,
    "BLUR": model.BLUR,
    "LEVEL_COLOURS": len(LEVEL_COLOURS),
}
_STORED = ("places", "attributes", "flags")
SH_TEXTURES = ("sh_low", "sh_high")


class Image(NamedTuple):
    kind: str
    access: str  # Metal both reads and writes only a texture of one channel


@dataclass(frozen=True, eq=False)
class Program:
    main: str  # a compute or fragment shader, after the files that it needs
    vertex: str = ""
    samplers: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # samplers that hold integers or, from numpy, their bits as floats
    images: dict[str, Image] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)  # with their types
    outputs: tuple[str, ...] = ()
    flat: dict[str, str] = field(default_factory=dict)
    smooth: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.main.split()[-1]}.glsl"


def _on_screen(main: str, *outputs: str, **resources: Any) -> Program:
    return Program(main, "screen.vert", outputs=outputs, smooth={"uv": "VEC2"}, **resources)


def _words(access: str, *names: str, kind: str = "R32UI") -> dict[str, Image]:
    return dict.fromkeys(names, Image(kind, access))


def _ints(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "INT")


_LEVELS = {"levels": "IVEC2"}
SCAN = Program(
    "scan",
    images=_words("READ WRITE", "sums") | _words("WRITE", "grand_total"),
    constants=_ints("first", "count", "run"),
)
RANK = Program("stored rank", samplers=_STORED, images=_words("WRITE", "ranks"))
TALLY = Program(
    "tally",
    images=_words("READ", "ranks", "limit") | _words("WRITE", "sums"),
    constants=_ints("count", "threads", "finer"),
)
AFFORD = Program(
    "sums afford",
    images=_words("READ", "sums") | _words("READ WRITE", "limit"),
    constants=_LEVELS | _ints("budget", "threads", "finer"),
)
REFINE = Program(
    "refine",
    images=_words("READ", "ranks", "limit") | _words("WRITE", "refined"),
    constants=_ints("count", "budget"),
)
COVER = Program(
    "cover.frag",
    "stored outline cover.vert",
    samplers=_STORED,
    words=("rows", "grand_total"),
    outputs=("out_depth",),
    flat={"depth": "FLOAT"},
    smooth={"in_disc": "VEC2"},
)
WEIGH = Program(
    "stored outline weigh", samplers=(*_STORED, "cover"), images=_words("READ WRITE", "ranks")
)
PRUNE = Program(
    "stored prune",
    samplers=_STORED,
    images=_words("READ", "affordable") | _words("WRITE", "refined"),
)
CHOOSE = Program(
    "stored choose",
    samplers=_STORED,
    images=_words("READ", "refined") | _words("WRITE", "sums", "chosen"),
)
COMPACT = Program(
    "sums compact",
    images=_words("READ", "sums", "chosen") | _words("WRITE", "rows"),
    constants=_LEVELS | _ints("threads"),
)
_FROM_PAIRS = _words("READ", "source", kind="RG32UI")
_TO_PAIRS = _words("WRITE", "target", kind="RG32UI")
SORT_KEYS = Program("sort_keys", samplers=("centres",), images=_TO_PAIRS, constants=_ints("count"))
SORT_COUNT = Program(
    "sort_count",
    images=_FROM_PAIRS | _words("WRITE", "sums"),
    constants=_ints("count", "first_bit"),
)
SORT_SCATTER = Program(
    "sums sort_scatter",
    images=_FROM_PAIRS | _TO_PAIRS | _words("READ", "sums"),
    constants=_LEVELS | SORT_COUNT.constants,
)
COMPUTE: tuple[Program, ...] = (SCAN, RANK, TALLY, AFFORD, REFINE, COVER, WEIGH, PRUNE)
COMPUTE += (CHOOSE, COMPACT, SORT_KEYS, SORT_COUNT, SORT_SCATTER)

PATCH = Program(
    "patch",
    samplers=("new_rows", "new_texels"),
    images={"patched": Image("RGBA32F", "WRITE")},
    constants=_ints("count", "row_shift"),
)

PROJECT = _on_screen(
    "stored outline project.frag",
    "out_centre",
    "out_shape",
    "out_colour",
    samplers=(*_STORED, *SH_TEXTURES),
    words=("rows",),
    constants=_ints("first", "count"),
)
ELLIPSES = Program(
    "ellipse.frag",
    "ellipse.vert",
    samplers=("centres", "shapes", "colours"),
    words=("order",),
    constants={"size": "VEC2"} | _ints("count", "first", "stop"),
    outputs=("out_colour",),
    flat={"colour": "VEC4"},
    smooth={"sigmas": "VEC2"},
)
DEPTH = _on_screen("depth.frag", samplers=("scene_depth",))
COMPOSITE = _on_screen(
    "composite.frag", "out_colour", samplers=("picture",), constants={"backdrop": "VEC3"}
)
RESOLVE = _on_screen(
    "resolve.frag",
    "out_colour",
    samplers=("picture", "scene_colour", "scene_depth"),
    constants=_ints("samples", "far_side"),
)
WORDS = _on_screen("words.frag", "out_colour", words=("source",), constants=_ints("last_two"))
FLOAT_WORDS = replace(WORDS, words=(), samplers=("source",))


class ShaderError(Exception):
    """This GPU or its driver cannot do what a program needs."""


def compile_program(program: Program, word_type: str = "UINT_2D") -> gpu.types.GPUShader:
    info = gpu.types.GPUShaderCreateInfo()
    for name, value in CONSTANTS.items():
        info.define(name, f"({value})")
    if _STORED[0] in program.samplers:
        info.typedef_source(_source("params"))
        info.uniform_buf(0, "Params", "p")
    for place, name in enumerate((*program.samplers, *program.words)):
        info.sampler(place, word_type if name in program.words else "FLOAT_2D", name)
    for place, (name, (kind, access)) in enumerate(program.images.items()):
        texel = "FLOAT_2D" if kind.endswith("F") else "UINT_2D"
        info.image(place, kind, texel, name, qualifiers=set(access.split()))
    for name, kind in program.constants.items():
        info.push_constant(kind, name)
    main = _source(f"common {program.main}")
    if program.vertex:
        varyings = gpu.types.GPUStageInterfaceInfo("Varyings")
        for name, kind in program.flat.items():
            varyings.flat(kind, name)
        for name, kind in program.smooth.items():
            varyings.smooth(kind, name)
        info.vertex_in(0, "VEC2" if "uv" in program.smooth else "VEC3", "corner")
        info.vertex_out(varyings)
        for place, name in enumerate(program.outputs):
            info.fragment_out(place, "VEC4", name)
        if not program.outputs:
            info.depth_write("ANY")
        info.vertex_source(_source(f"common {program.vertex}"))
        info.fragment_source(main)
    else:
        info.local_group_size(GROUP, 1, 1)
        info.compute_source(main)
    try:
        return gpu.shader.create_from_info(info)
    except Exception as error:  # Blender raises nothing more specific
        raise ShaderError(f"the shader {program.name} did not compile") from error


def _source(names: str) -> str:
    return "\n".join((FOLDER / f"{name}.glsl").read_text() for name in names.split())
