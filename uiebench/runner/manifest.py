"""manifest.json: what was run, on what, and how long it took."""

import platform
from dataclasses import asdict
from importlib import metadata
from typing import Any

import numpy as np
import psutil

from uiebench.entry import Entry
from uiebench.runner.collect import options_of
from uiebench.runner.executors.gpus import gpu_names
from uiebench.runner.flow import Finished
from uiebench.runner.plan import Plan
from uiebench.runner.session import Session
from uiebench.study import FORMAT_VERSION, Study


def manifest(session: Session, plan: Plan, finished: Finished, study: Study) -> dict[str, Any]:
    suite = session.suite
    return {
        "format_version": FORMAT_VERSION,
        "name": suite.name,
        "suite_file": suite.path.name,
        "suite": {
            "name": suite.name,
            **{
                key: [_spelt_out(each) for each in getattr(suite, key)]
                for key in ("datasets", "enhancers", "metrics", "models")
            },
            "q_index": suite.q_index,
            "protocol": suite.protocols,
            "seeds": suite.seeds,
            "executor": suite.executor.model_dump(),
            "cache_limit": suite.cache_limit and int(suite.cache_limit),
        },
        "arms": [asdict(arm) for arm in study.arms],
        "metrics": study.metrics,
        "datasets": {
            data.name: {
                "synthetic": data.dataset.synthetic,
                "tasks": data.dataset.tasks,
                "classes": data.dataset.classes,
                "images": {split: len(records) for split, records in data.dataset.splits.items()},
                "hash": session.keys.of(
                    data.hashes,
                    [
                        data.label_key(session, task, split)
                        for task in data.dataset.tasks[:1]
                        for split in data.hashes
                    ],
                ),
                "findings": [asdict(finding) for finding in data.dataset.findings],
            }
            for data in plan.datasets
        },
        "models": [
            {"name": model.name, "use": model.spec.name, "options": options_of(model)}
            for model in suite.models
        ],
        "protocols": list(dict.fromkeys(cell.protocol for branch in plan.branches for cell in branch.cells)),
        "seeds": suite.seeds,
        "failures": [asdict(failure) for failure in study.failures],
        "notes": study.notes,
        "versions": {
            "python": platform.python_version(),
            "uiebench": metadata.version("uiebench"),
            **dict(sorted(session.sources.versions.items())),
        },
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "cores": psutil.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 1e9),
            "gpus": gpu_names(),
            "devices": sorted({test.fit.entry.common.device for test in finished.tests if test.fit})
            or ["cpu"],
        },
        "seconds": _seconds(session, finished),
    }


def _spelt_out(entry: Entry) -> dict[str, Any]:
    return {"use": entry.spec.name, "name": entry.name, **options_of(entry)}


def _seconds(session: Session, finished: Finished) -> dict[str, float]:
    """As measured when each job ran, which may have been in an earlier run."""
    seconds: dict[str, float] = {}
    for branch in finished.branches:
        version = branch.version()
        spent = np.nansum([made[3] for split in version.items for made in version.made(split)]) / 1000
        seconds[f"enhance {version.name}"] = seconds.get(f"enhance {version.name}", 0) + float(spent)
    fits = [branch.enhancer_fit for branch in finished.branches]
    fits += [each for test in finished.tests if test.fit for each in (test.fit.start, test.fit)]
    seconds |= {fit.name: facts["seconds"] for fit in fits if fit and (facts := fit.receipt())}
    for test in finished.tests:
        seconds[test.cell.name] = (session.store.finished("counts", test.key) or {}).get("seconds", 0)
    return {job: round(value, 3) for job, value in seconds.items()}
