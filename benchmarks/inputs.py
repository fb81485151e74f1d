"""Inputs drawn from a seed, at the usual size or a multiple of it. Another seed gives ones never seen."""

import csv
import json
from pathlib import Path
from random import Random

import tomli_w

from benchmarks.usage import ADVISOR, usage_of

USUAL_RUNS, USUAL_REQUESTS, USUAL_QUERIES, USUAL_CLAIMS = 10_000, 20_000, 1000, 100
MODELS = ("Qwen/Qwen3-8B", "Qwen/Qwen3-32B", "meta-llama/Llama-3.3-70B-Instruct", "Qwen/Qwen3-30B-A3B")
DEVICES = ("h100-sxm", "h200-sxm", "mi300x")
TIMES_MS = ("ttft_ms", "tpot_ms", "itl_ms", "e2e_ms")


class Inputs:
    """Files in `folder`. `store` is a home that holds the runs."""

    def __init__(self, folder: Path, scale: int, seed: int) -> None:
        folder.mkdir()
        self.folder, self.scale, self.random = folder, scale, Random(seed)
        hardware = [{"id": each} for each in DEVICES]
        self.listed = self._scenario("listed", hardware, *map(self._workload, range(scale)))
        self.catalogue = self._scenario("catalogue", [], self._workload(0, scale))
        replayed = {"name": "replayed", "model": MODELS[2], "trace": str(self._trace()), "slo": self._slo()}
        self.traced = self._scenario("traced", hardware[:1], replayed)
        self.queries = self._batch("queries", [self._query() for _ in range(USUAL_QUERIES * scale)])
        self.claims = self._batch("claims", [self._claim() for _ in range(USUAL_CLAIMS * scale)])
        self.store = folder / "store"
        self.runs = self._runs()
        usage_of([ADVISOR, "import", self.runs, "--provenance", "third_party"], self.store)

    def _slo(self) -> dict[str, int]:
        ttft_ms, tpot_ms = self.random.randrange(1500, 4000), self.random.randrange(40, 80)
        return {"ttft_ms": ttft_ms, "tpot_ms": tpot_ms, "percentile": self.random.choice((95, 99))}

    def _lengths(self) -> dict[str, int]:
        return {
            "input_tokens": self.random.randrange(300, 3000),
            "output_tokens": self.random.randrange(50, 600),
        }

    def _workload(self, number: int, load_scale: int = 1) -> dict[str, object]:
        load = self.random.choice(("requests_per_s", "concurrency"))
        named = {"name": f"workload {number + 1}", "model": self.random.choice(MODELS), "slo": self._slo()}
        return named | self._lengths() | {load: self.random.randrange(5, 50) * load_scale}

    def _scenario(self, name: str, hardware: list[dict[str, str]], *workloads: dict[str, object]) -> Path:
        path = self.folder / f"{name}.toml"
        path.write_text(tomli_w.dumps({"title": name, "hardware": hardware, "workloads": workloads}))
        return path

    def _trace(self) -> Path:
        """An hour long, so a larger one is also a heavier load."""
        draw, path = self.random, self.folder / "trace.jsonl"
        times_ms = sorted(draw.randrange(3_600_000) for _ in range(USUAL_REQUESTS * self.scale))
        requests = (
            {
                "timestamp": at_ms,
                "input_length": min(round(draw.lognormvariate(6.7, 0.8)) + 1, 8000),
                "output_length": min(round(draw.lognormvariate(5, 0.8)) + 1, 2000),
            }
            for at_ms in times_ms
        )
        path.write_text("\n".join(map(json.dumps, requests)))
        return path

    def _query(self) -> dict[str, object]:
        pick = self.random.choice
        stack = {"model": pick(MODELS), "hardware": pick(DEVICES), "framework": pick(("vllm", "sglang"))}
        layout = {"precision": pick(("bf16", "fp8")), "tp": pick((2, 4, 8))}
        return stack | layout | self._lengths() | {"concurrency": self.random.randrange(1, 128)}

    def _claim(self) -> dict[str, object]:
        return self._query() | {"claimed": {"tpot_ms": self.random.uniform(2, 60)}}

    def _batch(self, name: str, lines: list[dict[str, object]]) -> Path:
        path = self.folder / f"{name}.jsonl"
        path.write_text("\n".join(map(json.dumps, lines)))
        return path

    def _runs(self) -> Path:
        """Shipped runs with other times, from other sources."""
        shipped_path, path = self.folder / "shipped.csv", self.folder / "runs.csv"
        usage_of([ADVISOR, "evidence", "export", "-o", shipped_path], self.store)
        with shipped_path.open(encoding="utf-8-sig", newline="") as file:
            shipped = list(csv.DictReader(file))
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(shipped[0]))
            writer.writeheader()
            for number, row in enumerate(self.random.choices(shipped, k=USUAL_RUNS * self.scale)):
                factor = self.random.uniform(1, 1.2)
                slower = {name: round(float(row[name]) * factor, 4) for name in TIMES_MS if row[name]}
                writer.writerow(row | slower | {"id": f"run-{number}", "source": f"our {row['source']}"})
        return path
