"""Running a study, with more seeds until its intervals are as narrow as the suite's `precision` asks."""

from collections.abc import Sequence

from uiebench.runner.flow import Finished, run_plan
from uiebench.runner.output.collect import collect, with_quality
from uiebench.runner.plan import Plan, make_plan
from uiebench.runner.session import Session
from uiebench.runner.steps.image_sets import AuditedDataset


async def run_to_precision(session: Session, datasets: Sequence[AuditedDataset]) -> tuple[Plan, Finished]:
    suite, seeds = session.suite, session.suite.seeds

    async def plan_and_run() -> tuple[Plan, Finished]:
        plan = make_plan(session, datasets, seeds)
        return plan, await run_plan(session, plan)

    while True:
        plan, finished = await session.up_to_date(plan_and_run)
        if suite.precision is None:
            return plan, finished
        from uiebench.analysis.precision import seeds_wanted

        plans = (each.plan for each in finished.evaluations)
        trained = {each.model.name for each in plans if not (each.fixed or each.predictions)}
        study = with_quality(collect(session, plan, finished), plan, finished)
        seeds = seeds_wanted(study, seeds, suite.precision / 100, suite.max_seeds, trained)
        if seeds == plan.seeds:
            return plan, finished
