from dataclasses import dataclass

from scipy.stats import binom


@dataclass
class Score:
    """How often something happened, and the most or least that is acceptable."""

    truth: str
    claim: str
    at_most: float | None = None
    at_least: float | None = None
    hits: int = 0
    count: int = 0

    def add(self, hit):
        self.hits += bool(hit)
        self.count += 1

    def is_plausible(self):
        """For few trials: whether a rate that meets the target could well have given this."""
        if self.at_most is not None:
            return binom.sf(self.hits - 1, self.count, self.at_most) > 0.01
        return self.at_least is None or binom.cdf(self.hits, self.count, self.at_least) > 0.01

    def cells(self):
        rate = self.hits / max(self.count, 1)
        if self.at_most is not None:
            target = f"≤ {self.at_most:.0%}" + ", missed" * (rate > self.at_most)
        elif self.at_least is not None:
            target = f"≥ {self.at_least:.0%}" + ", missed" * (rate < self.at_least)
        else:
            target = ""
        return [self.truth, self.claim, f"{rate:.1%}", self.count, target]
