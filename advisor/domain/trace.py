"""A recorded load."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

BLOCK_TOKENS = 512  # of a prompt, for each of Mooncake's hash_ids


@dataclass(frozen=True)
class Trace:
    """Requests in the order of their arrival. Two traces are equal if their files are."""

    content: bytes = field(repr=False)
    input_tokens: NDArray[np.int64] = field(compare=False)
    output_tokens: NDArray[np.int64] = field(compare=False)
    arrivals_s: NDArray[np.float64] | None = field(compare=False)  # from the first; None for lengths alone
    # All prompts' blocks, numbered from 0. Request i has those from block_starts[i] to block_starts[i + 1].
    blocks: NDArray[np.int64] = field(compare=False)
    block_starts: NDArray[np.int64] = field(compare=False)

    @property
    def gaps_s(self) -> NDArray[np.float64] | None:
        return None if self.arrivals_s is None else np.diff(self.arrivals_s)

    def only(self, is_kept: NDArray[np.bool_]) -> "Trace":
        counts = np.diff(self.block_starts)
        return Trace(
            self.content,
            self.input_tokens[is_kept],
            self.output_tokens[is_kept],
            None if self.arrivals_s is None else self.arrivals_s[is_kept],
            self.blocks[np.repeat(is_kept, counts)],
            np.append(0, np.cumsum(counts[is_kept])),
        )
