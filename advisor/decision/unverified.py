"""What an option relies on that no document or run shows."""

from advisor.decision.must_haves import unverified_must_haves
from advisor.domain.framework import Framework
from advisor.domain.model import Model
from advisor.domain.needs import MustHaves
from advisor.performance.deployment import Deployment


def _architecture_doubt(framework: Framework, model: Model, seen_running: frozenset[str]) -> str | None:
    if framework.id in seen_running:
        return None
    if model.shape_is_assumed:
        return "The model's architecture is not known, so nothing shows that it runs the model."
    if framework.architectures and model.architecture in framework.architectures.model_types:
        return None
    return (
        f"Nothing shows that it runs the model's architecture, {model.architecture or 'which is not named'}."
    )


def unverified(deployment: Deployment, must_have: MustHaves, seen_running: frozenset[str]) -> tuple[str, ...]:
    """Sentences; none for a verified option. `seen_running`: frameworks with a run of the architecture."""
    doubt = _architecture_doubt(deployment.framework, deployment.model, seen_running)
    gaps = unverified_must_haves(deployment.framework, deployment.device, must_have)
    return (doubt, *gaps) if doubt else tuple(gaps)
