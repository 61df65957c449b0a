"""Select Floaters: the share of added floaters that it finds, and of the capture that it takes."""

from pathlib import Path

import numpy as np
from common import SAMPLES, playbot, run_parts, table

SEEDS = (101, 102, 103)


def shares(capture, make):
    """For each seed, the share selected of the added splats, and of the capture's own."""
    import strays

    from octant.core.progress import finish
    from octant.core.splats.selecting import floaters

    found = []
    for seed in SEEDS:
        chosen = finish(floaters.find(strays.joined(capture, make(strays.Air(capture, seed)))))
        found.append([chosen[len(capture) :].mean(), chosen[: len(capture)].mean()])
    return np.array(found).T


def kinds():
    import captures
    import strays

    files = {"PLAYBOT": Path(playbot()), "plant": SAMPLES / "splats/plant.splat"}
    read = [captures.read(path).with_sh_degree(0) for path in files.values()]
    header = [f"{name}: {what}" for name in files for what in ("added", "own")]
    for title, makers, worst in (
        ("Floaters added", strays.KINDS, np.min),
        ("Real parts added", {"sky shell": strays.sky, "wire": strays.wire}, np.max),
    ):
        rows = []
        for name, make in makers.items():
            rows.append([name])
            for added, own in (shares(capture, make) for capture in read):
                rows[-1] += [f"{worst(added):.1%}", f"{own.max():.2%}"]
        table([f"{title}: share selected, worst of {len(SEEDS)} seeds", *header], rows)


if __name__ == "__main__":
    run_parts(kinds)
