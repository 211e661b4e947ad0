"""The common and the rare features of a sparse table.

A few features, such as the word "the", are in so many points that their products go fastest as if
they were dense. The rest go faster by an index, which lists the points that have each.
"""

import numpy as np

from .. import thresholds
from ..arrays import Index, Mask
from ..data.sparse import Sparse, Vocabulary


class Frequencies:
    """Of X's features. `padded` is the number of points that a dense table of X would hold."""

    def __init__(self, X: Sparse, padded: int) -> None:
        self._vocabulary = Vocabulary(X.features, X.shape[1])
        self.counts = np.bincount(self._vocabulary.find(X.features))  # for each feature in use
        self.is_common = self.counts > thresholds.COMMON * padded
        self._kinds = _numbered(self.is_common), _numbered(~self.is_common)

    def split(self, Z: Sparse) -> tuple[Sparse, Sparse]:
        """Z's entries in the common features, and those in the rare ones. Each kind is numbered
        from 0. An entry in a feature that X does not use is in neither."""
        found = self._vocabulary.find(Z.features)

        def part(numbers: Index, width: int) -> Sparse:
            features = numbers[found]
            kept = np.flatnonzero(features >= 0)
            return Sparse(
                kept.searchsorted(Z.starts), features[kept], Z.values[kept], (len(Z), width)
            )

        common, rare = self._kinds
        return part(*common), part(*rare)


def _numbered(is_chosen: Mask) -> tuple[Index, int]:
    """Each feature's number among the chosen, or else −1, and how many those are. There is a last
    −1 for the features that are not in use."""
    numbers = np.where(is_chosen, is_chosen.cumsum() - 1, -1)
    return np.append(numbers, -1), int(np.count_nonzero(is_chosen))
