"""`check`: everything that can be found wrong with a study without training."""

from collections.abc import Sequence
from functools import partial

from uiebench.errors import InputError
from uiebench.plugins import registry
from uiebench.runner.jobs.train import TryModel
from uiebench.runner.plan import make_plan
from uiebench.runner.session import JobError, Session, all_or_none
from uiebench.runner.steps.evaluation import task_of
from uiebench.runner.steps.image_sets import AuditedDataset


async def check_study(session: Session, datasets: Sequence[AuditedDataset]) -> None:
    make_plan(session, datasets)
    jobs = {
        model.name: partial(
            TryModel, session.on_device(model.for_task(task)), task, data.for_task(task).classes
        )
        for model in session.suite.models
        for data in datasets
        if model.spec is not registry.PREDICTIONS and (task := task_of(model, data))
    }
    session.stages.expect("Checking", len(jobs))
    try:
        await all_or_none(session.do(f"The model '{name}'", job, "Checking") for name, job in jobs.items())
    except JobError as error:
        raise InputError(str(error)) from None
