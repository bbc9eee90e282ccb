"""The cache's bookkeeping, against a list of rows kept for each hypothesis."""

import numpy as np
import pytest

from minitransformer.kernels.cpu.ancestry import Ancestry


@pytest.mark.parametrize("seed", range(5))
def test_a_hypothesis_sees_its_ancestors_rows_and_freed_rows_are_used_again(seed):
    rng, ancestry = np.random.default_rng(seed), Ancestry(6)
    pasts = [[[]] for _ in range(6)]
    for _ in range(30):
        live = {row for beam in pasts for past in beam for row in past}
        new = ancestry.extend()

        free = [row for row in range(len(live) + new.size) if row not in live]
        assert new.ravel().tolist() == free[: new.size]
        for sentence, hypothesis in np.ndindex(new.shape):
            past = pasts[sentence][hypothesis]
            past.append(new[sentence, hypothesis])
            seen = ancestry.rows[sentence, ancestry.sees[sentence, hypothesis]]
            assert sorted(seen) == sorted(past)

        going = np.flatnonzero((rng.random(len(pasts)) < 0.95) | (np.arange(len(pasts)) == 0))
        parents = rng.integers(0, new.shape[1], (len(going), 3))
        pasts = [[list(pasts[s][p]) for p in row] for s, row in zip(going, parents, strict=True)]
        ancestry.select(going, parents)
