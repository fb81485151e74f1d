"""Which frameworks the store has seen run a model's architecture."""

from functools import lru_cache
from pathlib import Path

from advisor.catalog.hardware import measured_device
from advisor.catalog.models.catalogue import catalogue_model
from advisor.decision.unverified import sighting
from advisor.domain.likeness import RunFilter
from advisor.domain.model import Model
from advisor.evidence import queries
from advisor.evidence.store import Store, store_path


def frameworks_seen_running(model: Model) -> frozenset[str]:
    """Any run counts, a vendor's too: it shows that the model loads, whatever its speed."""
    store = Store(store_path())
    return _seen_running(store.path, queries.fingerprint(store), model.name, model.architecture)


@lru_cache(maxsize=64)
def _seen_running(path: Path, _fingerprint: int, model_name: str, architecture: str) -> frozenset[str]:
    def is_alike(name: str) -> bool:
        listed = catalogue_model(name)
        return name == model_name or (listed is not None and listed.architecture == architecture)

    store = Store(path)
    names = list(filter(is_alike, queries.facets(store)["model"]))
    counts = queries.run_counts(store, RunFilter().narrowed(model=names)) if names else []
    seen = {sighting(framework) for framework, *_ in counts}
    for framework, hardware, *_ in counts:
        if device := measured_device(hardware):
            seen.add(sighting(framework, device.platform.hardware_class))
    return frozenset(seen)
