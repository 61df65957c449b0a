"""The compositor's nodes that turn a capture, as a renderer gives it, into a viewer's picture.

A renderer filters and blends light, and then applies a tone curve. A viewer does none of that. So
the capture's light is taken out of the image, and its own colours, from the passes that its
material writes, are put in. Pixels that show no capture keep their values exactly.
"""

from collections.abc import Sequence

from ....base.nodes.graph import Graph, Value
from ....base.nodes.groups import grouped
from ....base.nodes.srgb import decoded, encoded
from .view_nodes import View, displayed, undisplayed

BEYOND = "Beyond View"


@grouped("Octant Splats")
def merged(
    g: Graph,
    image: Value,
    noisy: Value,
    matte_0: Value,
    matte_1: Value,
    matte_2: Value,
    class_0: Value,
    class_1: Value,
    class_2: Value,
    class_3: Value,
    counts: Value,
    covers: Value,
    totals: Value,
    whole_light: Value,
    seen_light: Value,
    weights: Value,
    shades: Value,
    shadow: Value,
    film_exposure: Value,
    exposure: Value,
    gamma: Value,
    view: View,
    materials: str,
) -> dict[str, Value]:
    light, alpha = _parts(image)
    raw, has_raw = _parts(noisy)
    raw = g.mix(g.math("GREATER_THAN", has_raw, 0.0), light, raw)
    classes = _parts(class_0)[0], _parts(class_1)[0], _parts(class_2)[0], _parts(class_3)[0]
    with g.frame("What the samples saw"):
        count, covers_seen, reach = totals.xyz()
        relight, strength, noise = (_parts(shades)[0] / count).xyz()
        in_eevee = g.math("LESS_THAN", weights.xyz()[1], 1e-9)
        blurs = g.math("LESS_THAN", noise, 0.0)
        written, whole, _ = (_parts(weights)[0] + count * in_eevee).xyz()
        noise = g.math("ABSOLUTE", noise)
        # Cycles writes no pass behind a thick layer, but the matte says how much shows there.
        matte = g.node("CompositorNodeCryptomatte", image, matte_0, matte_1, matte_2)
        matte.socket.node.matte_id = materials
        share = g.mix(in_eevee, matte["Matte"] * g.math("SIGN", count), count)
        # A capture that is a holdout writes its passes too, but leaves no alpha.
        lost, found, _ = _blurred(
            g.vector(g.math("MAXIMUM", share - alpha, 0.0), share, 0), 5
        ).xyz()
        held_out = _ramp(lost / found, 0.2, 0.3) * (1.0 - blurs)
        share = g.math("MINIMUM", share, alpha) * (1.0 - held_out)
        behind, wholes = _ramp(share, written, whole), sum(classes[1:], classes[0])
        scale = share / g.mix(behind, written, whole)
        seen = encoded(g, _parts(seen_light)[0] / (written * (1.0 - relight))) * written
        colour = g.mix(behind, seen, wholes) * scale
        taken = g.mix(behind, _parts(seen_light)[0], _parts(whole_light)[0]) * scale
        taken *= g.mix(in_eevee, film_exposure, 1.0)
        cover = share * g.mix(in_eevee, 1.0, covers_seen * reach / (count * count))

    with g.frame("The image's colour, where the passes do not fit it"):
        # Tinted glass darkens only the image, and EEVEE blurs only the image.
        excess = g.math("MAXIMUM", taken - raw, 0).largest()
        excess, level, _ = _blurred(g.vector(excess, taken.largest() + 0.02, 0), 3).xyz()
        slack = (in_eevee - blurs) * 0.2  # its filter favours the dark
        unfit = _ramp(excess / level - slack, 0.04, 0.08)
        relight *= 1.0 - unfit
        taken = g.mix(unfit, taken, light * (share / alpha))
        colour = g.mix(unfit, colour, encoded(g, light / alpha) * share)

    with g.frame("The pixel's own colour, where nothing else comes in"):
        hidden = g.math("ABSOLUTE", 1.0 - reach) * (share / reach)
        hidden += g.math("ABSOLUTE", whole - share)
        exact = _ramp(hidden, noise * 2.4 + 0.02, noise * 1.2 + 0.01) * (1.0 - unfit)
        own = _own_pixel(g, image, *classes, counts, covers, totals)
        mean = _ramp(reach, 0.2, 0.8) / count  # a pixel that few samples reach lies outside
        colour = g.mix(exact, colour, g.mix(own["Trust"], wholes * mean, own))
        cover = g.mix(exact, cover, g.mix(own["Trust"], covers_seen * mean, own["Cover"]))

    with g.frame("Shadows"):
        lit, was_rendered = _parts(shadow)
        strength *= g.math("GREATER_THAN", was_rendered, 0.0)
        shade = g.mix(strength, (1, 1, 1), g.math("MINIMUM", lit, 1)) * (1.0 - relight)
        colour = encoded(g, decoded(g, colour / cover) * shade) * cover

    with g.frame("All but the capture"):
        # A denoiser changes the capture too, so it is used only as far as the rest outweighs that.
        ours, theirs = taken.largest() ** 2.0, g.math("ABSOLUTE", raw - taken).largest() ** 2.0
        plain = ours / (ours + theirs * 16.0) * (1.0 - unfit) * _ramp(relight, 0.1, 0.0)
        rest = g.mix(plain, light, raw) - taken
        rest = g.mix(in_eevee, rest, g.math("MAXIMUM", rest, 0))

    with g.frame("Blend"):
        # What is left of a solid pixel is rounding, in EEVEE's half floats, or else lit splats.
        seen_past = g.math("GREATER_THAN", alpha - share, in_eevee * 4e-3) * _ramp(
            relight, 0.1, 0.0
        )
        parts = colour, cover, share, rest, alpha, exact, seen_past
        blended = _over_rest(g, *parts, exposure, gamma, view)
        shows = g.math("GREATER_THAN", share, 0.0)
        alpha = g.mix(shows, alpha, blended["Alpha"])
        result = _with_alpha(g.mix(shows, light, blended), alpha)
        return {"Image": result, "Alpha": alpha, BEYOND: blended[BEYOND] * shows}


@grouped("Own Pixel")
def _own_pixel(
    g: Graph,
    image: Value,
    class_0: Value,
    class_1: Value,
    class_2: Value,
    class_3: Value,
    counts: Value,
    covers: Value,
    totals: Value,
) -> dict[str, Value]:
    """A pixel's unfiltered colour and cover, from the samples of its own class."""
    count, cover, _ = totals.xyz()
    n, opacities = (
        [total - a - b - c, a, b, c]
        for total, (a, b, c) in ((count, counts.xyz()), (cover, covers.xyz()))
    )
    place = image.then("CompositorNodeImageCoordinates")["Pixel"].then("ShaderNodeVectorMath")
    even = 1.0 - g.math("FLOOR", g.math("FRACTION", place / 2 + 0.125) * 2) * 2
    votes = g.vector(n[0] - n[1] + n[2] - n[3], n[0] + n[1] - n[2] - n[3], count)
    # The classes agree with the pixels where the picture is sharp. A border can swap them.
    x, y, total = _blurred(votes * g.math("MULTIPLY_ADD", even, (1, 1, 0), (0, 0, 1)), 5).xyz()
    sharpness = g.math("MINIMUM", g.math("ABSOLUTE", x), g.math("ABSOLUTE", y)) / total
    odd_x, odd_y = (g.math("LESS_THAN", each, 0.0) for each in (even * g.vector(x, y, 0)).xyz()[:2])

    def chosen(by_class: Sequence[Value]) -> Value:
        return g.mix(odd_y, g.mix(odd_x, *by_class[:2]), g.mix(odd_x, *by_class[2:]))

    own = chosen(n)
    return {
        "Colour": chosen([class_0, class_1, class_2, class_3]) / own,
        "Cover": g.node("ShaderNodeClamp", chosen(opacities) / own),
        "Trust": _ramp(sharpness, 0.15, 0.3) * g.math("GREATER_THAN", own / count, 0.05),
    }


@grouped("Over the Rest")
def _over_rest(
    g: Graph,
    colour: Value,
    cover: Value,
    share: Value,
    rest: Value,
    alpha: Value,
    exact: Value,
    seen_past: Value,
    exposure: Value,
    gamma: Value,
    view: View,
) -> dict[str, Value]:
    """Blend as a display shows things. The capture has `share` of the samples, but this `cover`."""
    grade = exposure, gamma, view
    # Light that comes from before the solid pixels nearby, as a flame's does, is no backdrop.
    solid = _ramp(share, 0.97, 0.995)
    glow = _blurred(rest * solid, 8) / (_blurred(g.vector(solid, solid, solid), 8) + 1e-3)
    beyond = (rest - g.math("MAXIMUM", g.math("MINIMUM", glow, rest), 0)) * seen_past
    # Where no sample got through, the neighbours say what is behind.
    others = g.vector(alpha - share, 1.0 - share, 0)
    present, through, _ = g.math("MULTIPLY_ADD", _blurred(others, 3), exact * 0.02, others).xyz()
    backdrop = g.math("MULTIPLY_ADD", _blurred(beyond, 3), exact * 0.02, beyond) / (present + 1e-5)
    backdrop = g.math("MAXIMUM", backdrop, 0)
    behind = (1.0 - cover) * g.node("ShaderNodeClamp", (present + alpha * 1e-5) / (through + 1e-5))
    total, shown = cover + behind, displayed(g, backdrop, *grade)
    wanted = g.math("MINIMUM", (colour + shown * behind) / total, 1)
    light = undisplayed(g, wanted, *grade)
    # Light that the display cannot show, or that nothing emits from a surface, is added as it is.
    unshown = rest - undisplayed(g, shown, *grade) * behind + backdrop * (behind - alpha + share)
    result = light * total + unshown
    if view.saves_light:  # the purest colours take negative light, which no compositor expects
        result = g.math("MAXIMUM", result, 0)
    return {
        "Light": result,
        "Alpha": total,
        BEYOND: wanted - displayed(g, light, *grade),
    }


@grouped("Octant View Transform")
def finished(
    g: Graph, image: Value, merged: Value, beyond: Value, exposure: Value, gamma: Value, view: View
) -> Value:
    """Apply the view here, for a scene set to Standard, with the colours that it cannot give."""
    (light, alpha), (before, its_alpha) = _parts(image), _parts(merged)
    shown = displayed(g, light / alpha, exposure, gamma, view)
    # Nodes that have moved or recoloured the capture leave no place for them.
    change = g.math("ABSOLUTE", shown - displayed(g, before / its_alpha, exposure, gamma, view))
    shown += beyond * _ramp(change.largest(), 0.35, 0.05)
    result = undisplayed(g, shown, exposure, gamma, View(display=view.display)) * alpha
    return _with_alpha(g.mix(g.math("GREATER_THAN", alpha, 0.0), light, result), alpha)


def _parts(image: Value) -> tuple[Value, Value]:
    return image.then("ShaderNodeVectorMath"), image.then("CompositorNodeSeparateColor")["Alpha"]


def _with_alpha(light: Value, alpha: Value) -> Value:
    return light.graph.node("CompositorNodeCombineColor", *light.xyz(), alpha)


def _ramp(value: Value, at_0: Value | float, at_1: Value | float) -> Value:
    g = value.graph
    return g.node("ShaderNodeClamp", (value - at_0) / g.math("SUBTRACT", at_1, at_0))


def _blurred(values: Value, pixels: int) -> Value:
    blurred = values.then("CompositorNodeBlur")
    blurred.socket.node.inputs["Size"].default_value = (pixels, pixels)
    return blurred.then("ShaderNodeVectorMath")
