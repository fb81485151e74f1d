"""What an option relies on that no document or run shows."""

from advisor.catalog.frameworks import frameworks
from advisor.decision.must_haves import unverified_must_haves
from advisor.domain.needs import MustHaves
from advisor.performance.deployment import Deployment


def sighting(framework_id: str, hardware_class: str | None = None) -> str:
    """An entry of `seen_running`: a run of the architecture anywhere, or on one class of hardware."""
    return f"{framework_id} on {hardware_class}" if hardware_class else framework_id


def _architecture_doubt(deployment: Deployment, seen_running: frozenset[str]) -> str | None:
    framework, model, platform = deployment.framework, deployment.model, deployment.device.platform
    engine = frameworks()[framework.architectures_of or framework.id]
    listed, name = engine.architectures, model.architecture
    if listed and platform.id not in listed.only_on.get(name, [platform.id]):
        return f"Its documents offer the model's architecture, {name}, on other hardware only."
    # Where other code serves this hardware, only a run on such hardware is proof.
    is_apart = bool(listed and platform.hardware_class in listed.not_on)
    own_class = platform.hardware_class if is_apart or not framework.shares_engine_runs else None
    proofs = {
        sighting(framework.id, own_class),
        sighting(engine.id, platform.hardware_class if is_apart else None),
    }
    if proofs & seen_running or (listed and not is_apart and name in listed.model_types):
        return None
    if model.shape_is_assumed or not name:
        return "The model's architecture is not known, so nothing shows that it runs the model."
    return f"Nothing shows that it runs the model's architecture, {name}{', on this hardware' * is_apart}."


def unverified(deployment: Deployment, must_have: MustHaves, seen_running: frozenset[str]) -> tuple[str, ...]:
    """Sentences; none for a verified option."""
    doubt = _architecture_doubt(deployment, seen_running)
    gaps = unverified_must_haves(deployment.framework, deployment.device, must_have)
    return (doubt, *gaps) if doubt else tuple(gaps)
