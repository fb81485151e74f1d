"""The rules of data/rubrics/, and the names in a scenario's needs."""

from collections.abc import Sequence
from functools import cache

from advisor.catalog.files import read_toml
from advisor.catalog.frameworks import find_framework
from advisor.catalog.hardware import find_device, platforms
from advisor.domain.base import Record, faults_in
from advisor.domain.hardware import Market
from advisor.domain.needs import Destination, Experience, MustHaves, Needs, TeamProfile


class Rule(Record):
    label: str
    attribute: str
    weight: float
    market: Market | None = None
    points: tuple[tuple[str, float], ...] = ()
    scale: tuple[tuple[float, float], ...] = ()


class UsualTeam(Record):
    size: float
    experience: Experience


class ScoreRules(Record):
    team: UsualTeam
    lock_in: tuple[Rule, ...]
    ops_cost: tuple[Rule, ...]


class PortingStep(Record):
    weeks: float
    label: str


class PortingRules(Record):
    range_factor: float
    market_share: dict[Market, float]
    usual_platforms: dict[Market, tuple[str, ...]]
    steps: dict[str, PortingStep]


@cache
def score_rules() -> ScoreRules:
    return ScoreRules(**read_toml("rubrics/scores.toml"))


@cache
def porting_rules() -> PortingRules:
    return PortingRules(**read_toml("rubrics/porting.toml"))


def find_destination(name: str) -> Destination:
    """A device, or a platform for hardware that is too new for the catalogue."""
    if platform := platforms().get(name.strip().lower()):
        return Destination(platform.name, platform)
    device = find_device(name)
    return Destination(device.name, device.platform)


def resolve_needs(must_have: MustHaves, team: TeamProfile, planned_hardware: Sequence[str]) -> Needs:
    """Subclasses' further keys, such as wages, are dropped, so that changing one keeps what is cached."""
    with faults_in("team.knows"):
        knows = tuple(find_framework(name).id for name in team.knows)
    with faults_in("planned_hardware"):
        planned = tuple(map(find_destination, planned_hardware))
    return Needs(
        MustHaves(**must_have.model_dump(include=set(MustHaves.model_fields))),
        TeamProfile(size=team.size, experience=team.experience, knows=knows),
        planned,
    )
