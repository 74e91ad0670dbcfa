"""Training one enhancer outside a study, through the same store."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from uiebench.errors import InputError, did_you_mean
from uiebench.plugins import registry
from uiebench.plugins.configuring import ConfiguredPlugin, configure
from uiebench.results.output_folder import OutputFolder, folder_name
from uiebench.runner.jobs.train import WEIGHTS
from uiebench.runner.plan import enhancer_fit
from uiebench.runner.session import Session, open_session
from uiebench.runner.steps.arm_images import ArmImages, Scorers
from uiebench.runner.steps.datasets import load_datasets
from uiebench.runner.steps.training import Fit
from uiebench.suite.reader import Suite, load_suite


def train_enhancer(
    name: str,
    suite: Path,
    settings: Mapping[str, Any],
    *,
    dataset: str | None = None,
    seed: int = 0,
    out: Path | None = None,
    cache: Path | None = None,
) -> Path:
    """Returns the weights file. `settings` go over the `train:` options that the suite has for it."""
    loaded = load_suite(suite)
    arm, folder = _trainable(loaded, name, settings), OutputFolder(out or Path("weights", folder_name(name)))
    folder.check_free([WEIGHTS])
    loaded = replace(loaded, datasets=(_chosen(loaded, dataset),), metrics=())
    with open_session(loaded, cache) as session:
        fit = session.wait_for(_train(session, arm, seed))
        for file in (fit.receipt() or {})["files"]:
            folder.write(file, partial(shutil.copyfile, fit.weights.parent / file))
    return folder.path / WEIGHTS


async def _train(session: Session, arm: ConfiguredPlugin, seed: int) -> Fit:
    (data,) = await load_datasets(session)
    raw = ArmImages(session, Scorers(session), data, session.suite.enhancers[0])
    fit = enhancer_fit(raw, arm, data.official, seed)
    await raw.make()
    await fit.done()
    return fit


def _trainable(suite: Suite, name: str, settings: Mapping[str, Any]) -> ConfiguredPlugin:
    listed = next((arm for arm in suite.enhancers if arm.name == name), None)
    spec = listed.spec if listed else registry.find("enhancer", name, suite.plugins.specs)
    if spec.trainer is None:
        known = [
            each.name for each in registry.available("enhancer", suite.plugins.specs).values() if each.trainer
        ]
        raise InputError(f"'{name}' has nothing to train. {did_you_mean(name, known)}")
    own = {key: listed.options[key] for key in listed.given - {"weights"}} if listed else {}
    return configure(spec, own | {"train": {**((listed and listed.train) or {}), **settings}}, name=name)


def _chosen(suite: Suite, name: str | None) -> ConfiguredPlugin:
    datasets = {entry.name: entry for entry in suite.datasets}
    if name is None and len(datasets) == 1:
        return suite.datasets[0]
    if name not in datasets:
        raise InputError(
            f"Name one of the suite's datasets with --dataset. {did_you_mean(name or '', datasets)}"
        )
    return datasets[name]
