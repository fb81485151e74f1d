import json
from functools import cache

import pytest
from typer.testing import CliRunner

from advisor.catalog.frameworks import find_framework
from advisor.catalog.hardware import find_device
from advisor.catalog.models.lookup import find_model
from advisor.catalog.scenarios import example_paths, read_scenario
from advisor.catalog.validation import validated
from advisor.cli.main import app
from advisor.domain.scenario import Scenario
from advisor.evidence.store import Store, store_path
from advisor.performance.deployment import Deployment
from advisor.services.recommend import recommend


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADVISOR_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def measurements(home):
    return Store(store_path()).measurements()


@pytest.fixture(scope="session")
def example(home):
    """The answer to a shipped scenario."""
    return cache(lambda name: recommend(read_scenario(example_paths()[name])))


@pytest.fixture(scope="session")
def deploy():
    def build(model, hardware="h100-sxm", framework="vllm", precision="bf16", **layout):
        model = find_model(model) if isinstance(model, str) else model
        device = find_device(hardware) if isinstance(hardware, str) else hardware
        return Deployment(model, device, find_framework(framework), precision, **layout)

    return build


@pytest.fixture
def run():
    return lambda *arguments, **options: CliRunner().invoke(app, list(map(str, arguments)), **options)


@pytest.fixture
def edited(tmp_path):
    """A copy of a shipped scenario with some text replaced, and some added at its end."""

    def write(name, replacements=(), appended=""):
        text = example_paths()[name].read_text(encoding="utf-8")
        for old, new in dict(replacements).items():
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / "scenario.toml"
        path.write_text(text + appended, encoding="utf-8")
        return path

    return write


@pytest.fixture
def answer_to(edited):
    return lambda *arguments, **options: recommend(read_scenario(edited(*arguments, **options)))


@pytest.fixture
def estimates(run):
    def ask(*queries):
        result = run("estimate", "--batch", "-", input="\n".join(map(json.dumps, queries)))
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    return ask


@pytest.fixture(scope="session")
def decide(home):
    """The answer for a small model on the given hardware. `workload` changes it; other keys are top-level."""

    def answer(*hardware, workload=None, **tables):
        small = {"name": "chat", "model": "Qwen/Qwen3-1.7B", "requests_per_s": 2, "precisions": ["bf16"]}
        small |= {"input_tokens": 1000, "output_tokens": 250, "slo": {"ttft_ms": 1000, "tpot_ms": 40}}
        changes = workload if isinstance(workload, list) else [workload or {}]
        workloads = [{k: v for k, v in (small | each).items() if v is not None} for each in changes]
        return recommend(validated(Scenario, {"hardware": hardware, "workloads": workloads, **tables}))

    return answer


@pytest.fixture(scope="session")
def scenario_keys():
    """The path of every value that a scenario can hold, as in `workloads[].slo.ttft_ms`."""
    schema = Scenario.model_json_schema()

    def paths(node, path):
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if forms := node.get("anyOf") or node.get("oneOf"):
            return {each for form in forms if form.get("type") != "null" for each in paths(form, path)}
        if "properties" in node:
            inner = node["properties"].items()
            return {each for key, value in inner for each in paths(value, f"{path}.{key}".lstrip("."))}
        return (
            {each.removesuffix("[]") for each in paths(node["items"], f"{path}[]")}
            if "items" in node
            else {path}
        )

    return paths(schema, "")
