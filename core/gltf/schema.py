"""What Octant reads of a glTF document's geometry."""

from ..schema import number, numbers, text, whole

BUFFERS = {
    "buffers": [{"uri": text}],
    "bufferViews": [
        {
            "buffer!": "buffers",
            "byteLength!": whole,
            "byteOffset": whole,
            "byteStride": whole,
            "extensions": {},
        }
    ],
}
_ACCESSOR = {
    "bufferView": "bufferViews",
    "byteOffset": whole,
    "count!": whole,
    "componentType!": whole,
    "type!": text,
    "sparse": {},
}
_PRIMITIVE = {
    "attributes!": {"*": "accessors"},
    "indices": "accessors",
    "mode": whole,
    "extensions": {"*": {"extensions": {"*": {}}}},
}
_NODE = {
    "mesh": "meshes",
    "children": ["nodes"],
    "matrix": numbers(16),
    "rotation": numbers(4),
    "scale": (numbers(3), number),
    "translation": numbers(3),
}
GEOMETRY = BUFFERS | {
    "accessors": [_ACCESSOR],
    "meshes": [{"primitives!": [_PRIMITIVE]}],
    "nodes": [_NODE],
    "scenes": [{"nodes": ["nodes"]}],
    "scene": whole,
}
