"""What a frame costs, and whether a saving is worth having."""

from dataclasses import dataclass

MEGABYTE = 2**20
LEAST_SHARE, LEAST_SECONDS, LEAST_BYTES = 0.1, 0.5, 100 * MEGABYTE
_BEYOND_CHANCE = 1.5  # two runs of one render can differ by a third


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int

    def best(self, other: "Cost") -> "Cost":
        return Cost(min(self.seconds, other.seconds), min(self.peak_bytes, other.peak_bytes))

    def is_faster_than(self, other: "Cost") -> bool:
        return other.seconds - self.seconds >= max(LEAST_SECONDS, LEAST_SHARE * other.seconds)

    def is_smaller_than(self, other: "Cost") -> bool:
        saved = other.peak_bytes - self.peak_bytes
        return saved >= max(LEAST_BYTES, LEAST_SHARE * other.peak_bytes)

    def pays_against(self, other: "Cost | None") -> bool:
        """Whether it is better in one way and worse in neither. None is a frame that failed."""
        if other is None:
            return True
        is_worse = other.is_faster_than(self) or other.is_smaller_than(self)
        return not is_worse and (self.is_faster_than(other) or self.is_smaller_than(other))

    def may_differ_by_chance_from(self, other: "Cost") -> bool:
        """Whether a difference in time is large enough to count, and small enough to be luck."""
        low, high = sorted((self, other), key=lambda each: each.seconds)
        return low.is_faster_than(high) and high.seconds < _BEYOND_CHANCE * low.seconds + 1

    def saving_on(self, other: "Cost | None") -> str:
        """Such as "saves 12.0 s and 1.4 GB" or "costs 0.8 s more"."""
        if other is None:
            return (
                f"gets the frame rendered, in {duration(self.seconds)} and {size(self.peak_bytes)}"
            )
        amounts = (
            duration(abs(self.seconds - other.seconds)),
            size(abs(self.peak_bytes - other.peak_bytes)),
        )
        phrases = []
        for form, less, more in (("saves {}", self, other), ("costs {} more", other, self)):
            counts = less.is_faster_than(more), less.is_smaller_than(more)
            if found := [amount for amount, does in zip(amounts, counts, strict=True) if does]:
                phrases.append(form.format(" and ".join(found)))
        return ", but ".join(phrases) or "saves nothing worth having"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{1 if seconds >= 1 else 2}f} s"
    return "{} min {} s".format(*divmod(round(seconds), 60))


def size(count: int) -> str:
    megabytes = count / MEGABYTE
    if megabytes >= 1000:
        return f"{megabytes / 1024:,.1f} GB"
    return f"{megabytes:.0f} MB" if megabytes >= 10 else f"{megabytes:.1f} MB"
