"""A measured figure beside its peer and its target, as a row of a Markdown table."""

from dataclasses import dataclass

HEADER = "| Work | cly | Peer | Ratio | Target | Met |\n|---|--:|---|--:|--:|---|"


@dataclass
class Row:
    """`target` is the greatest ratio allowed, or with no peer the greatest figure."""

    work: str
    figure: float
    peer: str = ""
    peer_figure: float | None = None
    target: float | None = None
    unit: str = "s"  # "s", "B", or any word for a count

    @property
    def ratio(self):
        return None if self.peer_figure is None else self.figure / self.peer_figure

    @property
    def met(self):
        if self.target is None:
            return None
        return (self.figure if self.ratio is None else self.ratio) <= self.target

    def _amount(self, value):
        if self.unit == "s":
            return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.1f} ms"
        if self.unit == "B":
            return f"{value / 10**6:.1f} MB" if value >= 10**6 else f"{value / 1000:.1f} KB"
        return f"{value:g} {self.unit}"

    def markdown(self):
        peer, ratio, target = self.peer, "", ""
        if self.ratio is not None:
            peer, ratio = f"{self.peer}: {self._amount(self.peer_figure)}", f"{self.ratio:.2f}"
        if self.target is not None:
            target = f"≤ {self.target:g} ×" if ratio else f"≤ {self._amount(self.target)}"
        met = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {' | '.join([self.work, self._amount(self.figure), peer, ratio, target, met])} |"
