"""A finished plan as a Study."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from uiebench import registry
from uiebench.entry import Entry
from uiebench.runner.flow import Finished, shown_branches
from uiebench.runner.plan import Plan
from uiebench.runner.session import Session
from uiebench.runner.trials import task_of
from uiebench.study import Arm, Failure, Study

if TYPE_CHECKING:
    import pandas as pd


def options_of(entry: Entry) -> dict[str, Any]:
    """Every option, defaults included, as JSON values."""
    options = {
        **dict(entry.common or {}),
        **entry.options,
        **({} if entry.train is None else {"train": entry.train}),
    }
    return orjson.loads(orjson.dumps(options, default=_as_json, option=orjson.OPT_NON_STR_KEYS))


def _as_json(value: Any) -> Any:
    return (
        dict(value)
        if hasattr(value, "model_dump")
        else str(value)
        if isinstance(value, Path)
        else repr(value)
    )


def collect(session: Session, plan: Plan, finished: Finished) -> Study:
    import pandas as pd

    suite = session.suite
    counts = [{"dataset": data.name, **row} for data in plan.datasets for row in data.class_counts]
    lost = [Arm(each.name, each.name, {}) for each in suite.unavailable if each.kind == "enhancer"]
    return Study(
        name=suite.name,
        arms=(
            *(Arm(arm.name, arm.spec.name, options_of(arm), arm.spec.fidelity) for arm in suite.enhancers),
            *lost,
        ),
        datasets={data.name: data.dataset for data in plan.datasets},
        class_counts=pd.DataFrame(counts, columns=["dataset", "split", "class", "images", "count"]),
        metrics={name: plan.scorers.entries[name].full_name for name in plan.scorers.working()},
        quality=_quality(plan, finished),
        pictures=_pictures(finished),
        trials=tuple(test.trial for test in finished.tests),
        failures=(*_plugin_failures(session), *finished.failures),
        notes=tuple(dict.fromkeys(_notes(session, plan, finished))),
        q_index=suite.q_index,
        workers=session.executor.workers if suite.executor.use == "local" else 1,
    )


def _quality(plan: Plan, finished: Finished) -> "pd.DataFrame":
    import pandas as pd

    metrics = plan.scorers.working()
    parts = [
        pd.DataFrame(
            {
                "dataset": branch.data.name,
                "split": split,
                "enhancer": branch.arm.name,
                "image": [item.name for item in items],
                **{metric: branch.version().scores(metric, split) for metric in metrics},
                "blank": [made[2] for made in branch.version().made(split)],
                "milliseconds": [made[3] for made in branch.version().made(split)],
            }
        )
        for branch in shown_branches(finished)
        for split, items in branch.version().items.items()
        if items
    ]
    columns = ["dataset", "split", "enhancer", "image", *metrics, "blank", "milliseconds"]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=columns)


def _pictures(finished: Finished) -> Mapping[tuple[str, str], Any]:
    pictures = {}
    for branch in shown_branches(finished):
        version, split = branch.version(), branch.data.dataset.shown_split
        pairs = zip(version.pictures(split), version.items[split], strict=True)
        pictures[branch.data.name, branch.arm.name] = [
            each if version.has_file(item) else None for each, item in pairs
        ]
    return pictures


def _plugin_failures(session: Session) -> Iterator[Failure]:
    suite = session.suite
    yield from (Failure("load plugins", error) for error in suite.plugins.errors)
    broken = "".join(
        f" The plugin {where} failed to load: {why}" for where, why in registry.installed()[1].items()
    )
    for entry in suite.unavailable:
        message = f"No plugin that loaded provides this {entry.kind}.{broken}"
        yield Failure(
            f"load {entry.name}", message, **({} if entry.kind == "metric" else {entry.kind: entry.name})
        )


def _notes(session: Session, plan: Plan, finished: Finished) -> Iterator[str]:
    suite = session.suite
    for arm in suite.enhancers:
        if arm.options.get("resize") is True:
            yield f"Outputs of '{arm.name}' were resized to their originals' size, which affects scores."
        if arm.train is not None:
            yield f"'{arm.name}' was trained for each seed. Its quality scores and pictures are seed 0's."
    for model in suite.models:
        if model.common.steps == 0:
            yield f"'{model.name}' is a fixed checkpoint, not trained here, so its protocol is `frozen`."
        if model.spec is registry.PREDICTIONS:
            yield f"'{model.name}' was trained elsewhere. Its protocol is as its user states it."
    for data in plan.datasets:
        if suite.models and not any(task_of(model, data) for model in suite.models):
            yield f"No model supports the labels of '{data.name}', so it has quality scores only."
    for fit in (test.fit for test in finished.tests if test.fit):
        yield from (f"{fit.entry.name}: {note}" for note in (fit.receipt() or {}).get("notes", ()))
