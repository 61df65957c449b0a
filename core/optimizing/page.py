"""The report as one HTML page that holds its pictures, and as JSON beside it."""

import base64
import json
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from ..errors import OctantError
from .costs import size
from .report import Report

_CAPTIONS = "Without Octant", "With Octant", "Where they differ, 16 times stronger"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { margin: 2rem 0 .4rem; font-size: 1.2rem }
.aside, th, figcaption { opacity: .7; font-size: .9rem; font-weight: normal }
.pictures { display: grid; grid-template-columns: 1fr 1fr; gap: .8rem; margin: 1rem 0 }
figure { margin: 0 } img { width: 100%; display: block }
table { border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.5rem .25rem 0 }
td { border-top: 1px solid #8884; overflow-wrap: break-word; max-width: 40rem }
"""


def write(report: Report, html_path: Path, json_path: Path) -> None:
    data = json.dumps(report.as_data(), indent=2) + "\n"
    for path, text in ((html_path, as_html(report)), (json_path, data)):
        try:
            path.write_text(text, "utf-8", "backslashreplace")
        except OSError as error:
            raise OctantError(
                f"{path} was not written ({error.strerror}); choose another place."
            ) from None


def as_html(report: Report) -> str:
    where = f'{report.file or "Unsaved file"}, scene "{report.scene}"'
    figures = [_figure(*each) for each in _pictures(report)]
    steps = [(each.title, each.state.capitalize(), each.finding) for each in report.steps]
    objects = [(each.title(), each.weight(), each.gives()) for each in report.objects]
    textures = [
        (each.name, f"{each.width} by {each.height}", size(each.memory_bytes), each.gives())
        for each in report.textures
    ]
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        _tag("title", f"Optimize Shot: {where}"),
        f"<style>{_STYLE}</style>",
        _tag("p", f"Optimize Shot: {where}. Blender {report.blender}, {report.engine}.", "aside"),
        _tag("h1", report.headline()),
        _tag("p", " ".join(f"{each}." for each in (report.action(), report.picture()) if each)),
        _table("", report.columns(), report.figures()),
        _tag("p", report.basis(), "aside"),
        *(_tag("p", note) for note in report.notes),
        f'<div class="pictures">{"".join(figures[:2])}</div>',
        *(f"<details><summary>The difference</summary>{each}</details>" for each in figures[2:]),
        _table("What each step saves", ("Step", "State", "Finding"), steps),
        _table("Heaviest objects", ("Object", "Size", "What it gives the picture"), objects),
        _table(
            "Heaviest textures",
            ("Image", "Pixels", "Memory", "What it gives the picture"),
            textures,
        ),
        "</html>",
    ]
    return "\n".join(filter(None, lines)) + "\n"


def _pictures(report: Report) -> Iterable[tuple[bytes, str]]:
    if check := report.check:
        captions = (f"{each}, frame {check.verdict.frame}" for each in _CAPTIONS)
        yield from zip(check.pictures, captions, strict=True)


def _figure(png: bytes, caption: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<figure><img src="{source}" alt="{caption}">{_tag("figcaption", caption)}</figure>'


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    cells = [[_tag("th", each) for each in header], *([_tag("td", c) for c in r] for r in rows)]
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in cells)
    return _tag("h2", title) * bool(title) + f"<table>\n{body}\n</table>"


def _tag(name: str, text: str, style: str = "") -> str:
    """Every word of the report passes through here, so that a name can never be markup."""
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>"
