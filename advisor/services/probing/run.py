"""One probe from start to end. It runs on a thread of its own, and the caller watches `result`."""

import threading
from contextlib import closing
from datetime import datetime
from typing import TYPE_CHECKING, Any

from advisor.catalog.files import write_whole
from advisor.catalog.hardware import find_device, measured_device
from advisor.catalog.models.lookup import find_model
from advisor.domain.access import Right, as_this_visitor, own_mark, require, require_own, right_to_probe
from advisor.domain.base import InputError, faults_in
from advisor.domain.hardware import Device
from advisor.domain.imports import Conditions, Fields, ImportFile
from advisor.domain.measurement import UNNAMED
from advisor.domain.probe import ProbedLevel, ProbeResult
from advisor.evidence.store import home_folder
from advisor.performance.run_conditions import model_of
from advisor.services.imports import preview_imports, store_imports
from advisor.services.machine import baseline
from advisor.services.probing.conditions import device_that_ran, hardware_fields, model_fields
from advisor.services.probing.here import with_kept_bandwidth, with_new_bandwidth
from advisor.services.probing.levels import measured, probed_level, results_document, speed_figures
from advisor.services.probing.request import ProbeRequest
from probes.child import Child
from probes.state import Level, State

if TYPE_CHECKING:
    from advisor.domain.recommendation import Recommendation

OWN_PROMPTS = "own prompts"
UNPLACED = (
    "To move estimates, a run needs its hardware, framework, model, precision and devices. Name those "
    "that are missing with --hardware, --framework, --model-id, --precision and --devices."
)


class Probe:
    def __init__(self, request: ProbeRequest) -> None:
        require(right_to_probe(request.spec.engine))
        if request.spec.download:
            require(Right.HUB)
        self.request, self.result, self.owner = request, ProbeResult(), own_mark()
        model_id = request.labels.model_id
        with faults_in("model_id"):
            self._named_model = find_model(model_id) if model_id else None
        self._path = home_folder("probes") / f"{datetime.now():%Y%m%d-%H%M%S-%f}-{request.spec.engine}.json"
        self._before = self._recommendation()  # which also checks the scenario
        try:
            self._child = Child(request.spec)
        except OSError as error:
            raise InputError(f"the probe cannot start: {error.filename}: {error.strerror}") from error
        self._ended = threading.Event()
        threading.Thread(target=as_this_visitor(self._follow), daemon=True).start()

    def cancel(self) -> None:
        require_own(self.owner)
        self._child.cancel()

    def wait(self, timeout_s: float | None = None) -> bool:
        return self._ended.wait(timeout_s)

    def results_file(self) -> bytes | None:
        return self._path.read_bytes() if self._path.exists() else None

    def _update(self, **changes: Any) -> None:
        self.result = self.result.model_copy(update=changes)

    def _follow(self) -> None:
        ending: dict[str, Any] = {"outcome": "failed", "error": "The probe met a fault of its own."}
        try:
            state = State()
            with closing(self._child.states()) as states:
                for state in states:
                    self._take(state)
            self._conclude(state)
            ending = {"outcome": state.outcome, "error": state.error, "download_size": state.download_size}
        except InputError as error:
            kept = f"\nThe results are kept. To store them: advisor import {self._path}" * self._path.exists()
            ending["error"] = f"{error}{kept}"
        finally:
            self._update(live={}, **ending)
            self._ended.set()

    def _take(self, state: State) -> None:
        new = [self._probed(level, state) for level in state.levels[len(self.result.levels) :]]
        live = speed_figures(state.live) if state.live else {}
        self._update(
            stage=state.stage + (f": {state.replies_done:,} replies" if state.live else ""),
            share_done=state.share_done,
            live={name: live[name] for name in ("ttft_ms", "tpot_ms") if name in live},
            thread_trials={
                each.threads: {
                    "ttft_ms": measured(each.ttft_ms, "ms"),
                    "tpot_ms": measured(each.tpot_ms, "ms"),
                }
                for each in sorted(state.thread_trials, key=lambda each: each.threads)
            },
            levels=(*self.result.levels, *new),
            notes=tuple(state.notes),
        )
        if new and self._storable():
            # After each level, so that it outlives even a kill of this process.
            write_whole(self._path, results_document(self._storable(), state))
            self._update(results_file=str(self._path))

    def _storable(self) -> list[ProbedLevel]:
        return [level for level in self.result.levels if level.run.requests]

    def _probed(self, level: Level, state: State) -> ProbedLevel:
        spec, labels, setup = self.request.spec, self.request.labels, level.setup
        # An endpoint may be anywhere, even on loopback.
        machine = state.machine if setup.device_kind else None
        ran_on = device_that_ran(setup, baseline(machine)) if machine else None
        of_model, model_faults = model_fields(setup, self._named_model, spec.precision)
        of_hardware, hardware_faults = hardware_fields(setup, ran_on, labels.hardware)
        conditions: Fields = {
            **of_model,
            **of_hardware,
            "machine": machine.fingerprint if machine else None,
            "dataset": OWN_PROMPTS if spec.prompts else None,
        }
        return probed_level(level, conditions, model_faults + hardware_faults)

    def _conclude(self, state: State) -> None:
        if not self._storable():
            return
        self._update(stage="Storing the results", live={})
        (preview,) = preview_imports([ImportFile(self._path.name, self._path.read_bytes())], Conditions())
        checked = iter(preview.measurements)  # with ids, the catalogue's names, and the import's own flags
        levels = [
            each.model_copy(update={"run": next(checked)}) if each.run.requests else each
            for each in self.result.levels
        ]
        run = preview.measurements[0]
        device, notes = self._device(run.hardware, state), []
        if device:
            from advisor.services.probing.outlook import predicted  # the estimator is slow to import

            levels = [each.model_copy(update={"predicted": predicted(each.run, device)}) for each in levels]
        if UNNAMED in (run.hardware, run.framework) or not (run.precision and run.tp and model_of(run)):
            notes.append(UNPLACED)
        elif not device:
            notes.append(
                f"Nothing is predicted for {run.hardware}: describe it in a scenario, "
                "and give that with --scenario."
            )
        store_imports([preview])
        self._update(levels=tuple(levels), notes=(*self.result.notes, *notes), import_id=preview.import_id)
        if self._before and (after := self._recommendation()):
            from advisor.services.probing.outlook import moves

            self._update(
                moves=moves(self._before, after, run.framework, device.id if device else run.hardware)
            )

    def _recommendation(self) -> "Recommendation | None":
        if self.request.scenario is None:
            return None
        from advisor.services.recommend import recommend

        return recommend(self.request.scenario, self.request.base_dir, with_sweep=False)

    def _device(self, hardware: str, state: State) -> Device | None:
        """As the scenario describes it, or else as it was detected, or else as the catalogue has it."""
        if self.request.scenario:
            from advisor.services.resolve import resolve

            for site in resolve(self.request.scenario, self.request.base_dir).sites:
                if hardware in (site.device.id, site.device.evidence_id):
                    return site.device
        if state.machine and state.levels[0].setup.device_kind:
            machine = with_kept_bandwidth(state.machine)
            needs = [each.lacking for each in baseline(machine) if each.hardware_id == hardware]
            if needs and needs[0] and not machine.read_bandwidth_gb_s and state.outcome == "finished":
                self._update(stage="Measuring memory bandwidth, for the prediction")
                machine = with_new_bandwidth(machine)
            for each in baseline(machine):
                if each.hardware_id == hardware and each.entry:
                    return find_device(each.entry)
        return measured_device(hardware)
