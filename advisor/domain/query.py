"""The query of `advisor estimate`, whose conditions a claim shares."""

from advisor.domain.scenario import Query as Query
