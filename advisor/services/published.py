"""What a recommendation needs from the store, kept until a run is added or removed."""

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

from advisor.catalog.hardware import measured_device
from advisor.catalog.models.catalogue import catalogue_model
from advisor.decision.nearest import EngineRuns, frameworks_of
from advisor.decision.support import Support
from advisor.decision.unverified import sighting
from advisor.domain.likeness import RunFilter
from advisor.domain.measurement import INDEPENDENT
from advisor.domain.model import Model
from advisor.evidence import queries
from advisor.evidence.store import Store, store_path
from advisor.services.calibrate import calibration_for


class Published:
    def __init__(self, store: Store, independent_only: bool) -> None:
        self._store = store
        self._trusted = RunFilter().narrowed(provenance=INDEPENDENT if independent_only else ())
        self._runs: dict[tuple[str, str], EngineRuns] = {}
        self._seen: dict[tuple[str, str], frozenset[str]] = {}
        self.support = Support(store.runs_seen(independent_only))
        self.calibration_on = partial(calibration_for, store, independent_only=independent_only)

    def runs_of(self, engine: str, hardware: str) -> EngineRuns:
        self.read_runs([(engine, hardware)])
        return self._runs[engine, hardware]

    def read_runs(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Of engine and hardware. Together, they open the store once."""
        if unread := set(pairs) - self._runs.keys():
            with self._store.connect(read_only=True):
                for engine, hardware in unread:
                    ids = frameworks_of(engine) or [engine]
                    chosen = self._trusted.narrowed(hardware=[hardware], framework=ids)
                    self._runs[engine, hardware] = EngineRuns(queries.runs(self._store, chosen))

    def seen_running(self, model: Model) -> frozenset[str]:
        """The frameworks that have run its architecture. A vendor's run too shows that the model loads."""
        key = model.name, model.architecture
        if key not in self._seen:
            self._seen[key] = _seen_running(self._store, model)
        return self._seen[key]


def _seen_running(store: Store, model: Model) -> frozenset[str]:
    def is_alike(name: str) -> bool:
        listed = catalogue_model(name)
        return name == model.name or (listed is not None and listed.architecture == model.architecture)

    names = list(filter(is_alike, queries.facets(store)["model"]))
    counts = queries.run_counts(store, RunFilter().narrowed(model=names)) if names else []
    seen = {sighting(framework) for framework, *_ in counts}
    for framework, hardware, *_ in counts:
        if device := measured_device(hardware):
            seen.add(sighting(framework, device.platform.hardware_class))
    return frozenset(seen)


def published(independent_only: bool) -> Published:
    store = Store(store_path())
    return _published(store.path, queries.fingerprint(store), independent_only)


@lru_cache(maxsize=2)
def _published(path: Path, _fingerprint: int, independent_only: bool) -> Published:
    return Published(Store(path), independent_only)
