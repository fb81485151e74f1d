"""A fleet of replicas under a workload: simulated latency percentiles and throughput."""

import math
from collections.abc import Hashable
from functools import cached_property

from advisor.performance.calibration import Calibration, Trust, probe_key
from advisor.performance.deployment import Deployment
from advisor.performance.lane import caches_prefixes
from advisor.performance.pace import Pace, pace_of
from advisor.performance.traffic import Traffic
from advisor.performance.trials import Arrivals, Outcome, Trials

INTERVAL_ENDS = (-1, 1)  # as slownesses
# A finite run cannot show a slowly growing queue, so a stream must stay under this share of saturation.
MAX_UTILISATION = 0.95
LANES_DEALT_EXACTLY = 32
ALONE = Arrivals(0, clients=1)

SharedTrials = dict[Hashable, Trials]  # for one traffic, calibration and device


class Simulator:
    """`slowness` places the engine's speed in its 80% interval: -1 is the fast end, 1 the slow end."""

    def __init__(
        self,
        deployment: Deployment,
        traffic: Traffic,
        calibration: Calibration,
        history_idle_s: float,
        shared: SharedTrials | None = None,
    ) -> None:
        self.deployment, self.traffic, self.workload = deployment, traffic, traffic.workload
        self.calibration, self.history_idle_s = calibration, history_idle_s
        self._shared = {} if shared is None else shared

    @cached_property
    def pace(self) -> Pace:
        return pace_of(self.deployment, self.calibration)

    @cached_property
    def trust(self) -> Trust:
        return self.pace.trust(is_batched=self.workload.clients != 1)

    @cached_property
    def caches_prefixes(self) -> bool:
        return caches_prefixes(self.deployment.framework)

    @cached_property
    def trials(self) -> Trials:
        """Packagings of one engine that behave alike share theirs."""
        deployment, framework = self.deployment, self.deployment.framework
        has_windows = any(cache.window_tokens for cache in deployment.model.caches)
        behaviour = (
            (framework.engine, deployment.precision, deployment.tp, deployment.pp, self.trust),
            (deployment.lanes, deployment.max_sequences, deployment.chunk_tokens),
            (framework.reserves_full_context, framework.compresses_embeddings),
            has_windows and framework.frees_window_cache,
            self.traffic.has_prefixes and self.caches_prefixes,
            probe_key(deployment) in self.calibration.offsets and framework.id,
        )
        if behaviour not in self._shared:
            self._shared[behaviour] = Trials(self.pace, self.traffic, self.trust)
        return self._shared[behaviour]

    def run(self, replicas: int, slowness: float = 0, load_scale: float = 1) -> Outcome:
        """The throughput is the fleet's, and the requests in flight are a replica's."""
        arrivals, lanes_in_use = self._lane_load(replicas, load_scale)
        outcome = self.trials.outcome(arrivals, slowness)
        return outcome._replace(
            requests_per_s=outcome.requests_per_s * lanes_in_use,
            in_flight=outcome.in_flight * self.deployment.lanes,
        )

    def holds_slo(self, replicas: int, slowness: float = 0, load_scale: float = 1) -> bool:
        arrivals, _ = self._lane_load(replicas, load_scale)
        if not arrivals.clients and self._spare_capacity(arrivals, slowness) < 1:
            return False
        return self.trials.holds_slo(arrivals, slowness)

    def saturating_scale(self, replicas: int, slowness: float) -> float:
        """About how many times the stated load would keep the replicas busy: where to start a search."""
        arrivals, _ = self._lane_load(replicas, 1)
        if not arrivals.clients:
            return self._spare_capacity(arrivals, slowness)
        busy_s = self.trials.busy_s(arrivals) * max(self.trials.slowdowns(slowness))
        return (arrivals.gap_s / busy_s + self.trials.lane.max_sequences) / arrivals.clients

    def alone(self, slowness: float = 0) -> Outcome:
        """One request at a time: the best that any number of replicas can do."""
        return self.trials.outcome(ALONE, slowness)

    def holds_slo_alone(self, slowness: float) -> bool:
        return self.trials.holds_slo(ALONE, slowness)

    def _spare_capacity(self, arrivals: Arrivals, slowness: float) -> float:
        busy_s = self.trials.busy_s(arrivals) * max(self.trials.slowdowns(slowness))
        return MAX_UTILISATION * arrivals.gap_s / busy_s

    def _lane_load(self, replicas: int, load_scale: float) -> tuple[Arrivals, float]:
        """The busiest lane's arrivals, and how many such lanes the load fills."""
        workload, lanes = self.workload, replicas * self.deployment.lanes
        has_histories = self.trials.has_histories
        if workload.clients:
            total_clients = max(1, math.floor(workload.clients * load_scale))
            clients, pause_s = math.ceil(total_clients / lanes), workload.seconds_between_requests or 0
            return Arrivals(pause_s, clients, histories=clients * has_histories), total_clients / clients
        lane_rate = (self.traffic.requests_per_s or 0) * load_scale / lanes
        histories = lane_rate * self.history_idle_s * has_histories
        if self.traffic.replay:
            # A multiple of a trace keeps its pace as far as it can: fewer lanes share each copy.
            sharing = math.ceil(lanes / (workload.load_multiplier or 1) / load_scale - 1e-9)
            # Large fleets round this up to four binary digits, so that they share their deals.
            unit = 2 ** (sharing.bit_length() - 4) if sharing > LANES_DEALT_EXACTLY else 1
            sharing = unit * math.ceil(sharing / unit)
            dealt_to = min(max(sharing, 1), len(self.traffic.mix.input_tokens))
            return Arrivals(1 / lane_rate, histories=histories, dealt_to=dealt_to), lanes
        # Dealing requests out in turn evens the gaps on a lane; keeping users to one lane does not.
        variance = (1 if workload.burstiness is None else workload.burstiness) ** 2 / lanes
        variance += (1 - 1 / lanes) * has_histories
        scatter = round(math.sqrt(variance), 2 if variance < 1 else 1)  # so that lanes share their draws
        return Arrivals(1 / lane_rate, scatter=scatter, histories=histories), lanes
