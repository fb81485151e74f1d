"""One batch of a replica, in the scheduler's terms: the times of its steps and the sizes of its requests."""

from functools import cached_property

import numpy as np

from advisor.catalog.frameworks import frameworks
from advisor.domain.framework import Framework
from advisor.performance.arrays import Floats, Ints
from advisor.performance.memory import kv_budget_bytes, sequence_bytes
from advisor.performance.pace import Pace
from advisor.performance.scheduler import Engine, Requests
from advisor.performance.step_time import (
    intake_s,
    prompt_attention_s,
    sequence_decode_s,
)
from advisor.performance.traffic import Mix, cache_draws
from advisor.performance.work import decode_attention_work, prefill_attention_s


def caches_prefixes(framework: Framework) -> bool:
    """A packaging has the cache of the engine inside it."""
    engine = frameworks().get(framework.engine, framework)
    return (framework.fact("prefix_caching") or engine.fact("prefix_caching")) == "yes"


class Lane:
    def __init__(self, pace: Pace, mix: Mix) -> None:
        deployment = pace.deployment
        self.deployment, self.mix, self._fit, self._work = deployment, mix, pace.fit, pace.work
        self._shared_tokens = mix.shared_prefix_tokens * caches_prefixes(deployment.framework)
        (self._cache_bytes, ended_bytes), budget_bytes = self._memory()
        history_bytes, fitting = float(ended_bytes.mean()), int(budget_bytes / self._cache_bytes.mean())
        self.histories_kept = budget_bytes / history_bytes
        self.max_sequences = max(1, min(deployment.max_sequences, fitting))
        self.engine = Engine(
            pace.decode_step_s[: self.max_sequences + 1], pace.prompt_step_s(), budget_bytes, history_bytes
        )

    def _memory(self) -> tuple[Floats, float]:
        """What each request holds while it runs and when it has ended, and what all may hold."""
        deployment, mix = self.deployment, self.mix
        budget_bytes = kv_budget_bytes(deployment) / deployment.lanes
        if deployment.framework.reserves_full_context:
            slot_bytes = float(np.ceil(sequence_bytes(deployment, mix.context_tokens)))
            slots = max(1, min(deployment.max_sequences, budget_bytes // slot_bytes))
            return np.full((2, len(mix.input_tokens)), slot_bytes), slots * slot_bytes
        # A paged cache grows with the reply, so on average a running request holds half of that.
        cache_bytes = sequence_bytes(deployment, mix.input_tokens + np.outer([0.5, 1], mix.output_tokens))
        if not self._shared_tokens:
            return cache_bytes, float(budget_bytes)
        # Only a cache that grows without bound is shared; windows and recurrent state are not.
        ends = sequence_bytes(deployment, [mix.context_tokens - 1, mix.context_tokens])
        shared_bytes = (ends[1] - ends[0]) * self._shared_tokens
        return np.maximum(cache_bytes - shared_bytes, 1), float(budget_bytes - shared_bytes)

    @cached_property
    def requests(self) -> Requests:
        deployment, fit = self.deployment, self._fit
        inputs, outputs = self.mix.input_tokens, self.mix.output_tokens
        cached = np.full((1, len(inputs)), self._shared_tokens)
        if self.mix.cached_prefix_share and caches_prefixes(deployment.framework):
            cached = cached + np.outer([0, self.mix.cached_prefix_share], inputs).astype(np.int64)
        return Requests(
            *self.prompts(cached),
            outputs,
            sequence_decode_s(self._work, fit, decode_attention_work(deployment, inputs + outputs / 2)),
            self._cache_bytes,
            intake_s(fit, inputs),
            cache_draws(len(inputs)),
        )

    @cached_property
    def _uncached_at_peak_s(self) -> Floats:
        return prefill_attention_s(self.deployment, self.mix.input_tokens[np.newaxis])

    def prompts(self, cached_tokens: Ints) -> tuple[Ints, Floats]:
        """The tokens left to read and their attention's time. The last token is always read."""
        inputs = self.mix.input_tokens
        cached = np.minimum(cached_tokens, inputs - 1)
        at_peak_s = self._uncached_at_peak_s
        if cached.any():
            at_peak_s = at_peak_s - prefill_attention_s(self.deployment, cached)
        attention_s = prompt_attention_s(self._fit, at_peak_s)
        return inputs - cached, np.repeat(attention_s, len(cached) // len(attention_s), axis=0)
