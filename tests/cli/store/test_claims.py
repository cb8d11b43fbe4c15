"""A short, seeded version of tests/benchmarks/claims.py."""

import sys

import pytest
from harness import SOURCE

sys.path.append(str(SOURCE / "tests/benchmarks"))
import claims


@pytest.mark.parametrize("kind", claims.KINDS)
@pytest.mark.exhaustive
def test_no_claim_is_clearly_off_its_target(kind):
    scores = list(claims.scores(kind, trials=12))
    assert sum(score.count for score in scores) > 50
    assert [score.cells() for score in scores if not score.is_plausible()] == []
