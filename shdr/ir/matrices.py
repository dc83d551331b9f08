"""How the elements of a cooperative matrix are distributed over the lanes of a subgroup."""

from __future__ import annotations

from typing import NamedTuple


class Distribution(NamedTuple):
    """Neighbouring lanes hold neighbouring columns, and each lane holds consecutive rows of its column.

    So a row-major matrix is read with vector loads, and a column-major one with one load for each lane. In a 16 x 16
    matrix on 32 lanes, lanes 0 to 15 hold rows 0 to 7, and lanes 16 to 31 rows 8 to 15. A matrix with more columns
    than there are lanes repeats this for each band of columns.
    """

    rows: int
    columns: int
    lanes: int

    @property
    def band(self) -> int:
        """The columns that lie side by side in the lanes; a power of two."""
        return min(1 << (self.columns - 1).bit_length(), self.lanes)

    @property
    def run(self) -> int:
        """The rows that one lane holds of a column."""
        return -(-self.rows * self.band // self.lanes)

    @property
    def slots(self) -> int:
        """The elements that each lane holds."""
        return self.run * -(-self.columns // self.band)

    @property
    def is_exact(self) -> bool:
        """If not, some positions lie outside the matrix. Those wrap round, and hold copies."""
        return self.slots * self.lanes == self.rows * self.columns

    def position(self, lane: int, slot: int) -> tuple[int, int]:
        """The row and the column."""
        return lane // self.band * self.run + slot % self.run, slot // self.run * self.band + lane % self.band


class Product(NamedTuple):
    """A * B + C, by a whole subgroup, in one scalar type of 32 or 64 bits.

    Each element starts as C's, and takes its terms in order, each with one FMA or an integer multiply and add. What an
    inactive lane holds of A and B counts as zero.
    """

    rows: int
    columns: int
    depth: int
    lanes: int

    @property
    def operands(self) -> tuple[Distribution, Distribution, Distribution]:
        """Of A, B and C. The result's is C's."""
        rows, columns, depth, lanes = self
        return Distribution(rows, depth, lanes), Distribution(depth, columns, lanes), Distribution(rows, columns, lanes)
