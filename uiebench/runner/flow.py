"""Running a plan: every branch at once, as far as its inputs and the space allow."""

import asyncio
from collections.abc import Awaitable
from contextlib import nullcontext
from dataclasses import dataclass, field

from uiebench.runner.plan import Branch, Plan
from uiebench.runner.session import JobError, Session
from uiebench.runner.space import arms_at_once
from uiebench.runner.store import BULK
from uiebench.runner.trials import Test
from uiebench.study import RAW, Failure


@dataclass
class Finished:
    """What a plan came to, in the plan's order."""

    branches: list[Branch] = field(default_factory=list)
    """Those whose images were all enhanced."""
    tests: list[Test] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    evicted: bool = False


async def run_plan(session: Session, plan: Plan) -> Finished:
    at_once = arms_at_once(session, plan)
    if at_once is not None:
        session.store.prune(BULK)
    turns = asyncio.Semaphore(at_once or 1)

    async def run(branch: Branch) -> Finished:
        if at_once is None or branch.arm.name == RAW:
            return await _run_branch(branch)
        # An arm that is finished needs no room, and so can give up its own at once.
        async with nullcontext() if branch.is_finished() else turns:
            finished = await _run_branch(branch)
            _evict(branch)
            return finished

    parts = await asyncio.gather(*map(run, plan.branches))
    failures = [failure for part in parts for failure in part.failures]
    failures += [Failure(f"score {name}", message) for name, message in plan.scorers.errors.items()]
    return Finished(
        [branch for part in parts for branch in part.branches],
        [test for part in parts for test in part.tests],
        list(dict.fromkeys(failures)),
        evicted=at_once is not None,
    )


async def _run_branch(branch: Branch) -> Finished:
    where = {"dataset": branch.data.name, "enhancer": branch.arm.name}
    if error := await _failure_of(_enhance(branch)):
        return Finished(failures=[Failure(error.job, error.message, **where)])
    finished = Finished([branch])
    errors = await asyncio.gather(*(_failure_of(test.done()) for test in branch.tests()))
    for test, error in zip(branch.tests(), errors, strict=True):
        if error:
            cell = test.cell
            finished.failures.append(
                Failure(error.job, error.message, **where, model=cell.model.name, protocol=cell.protocol)
            )
        else:
            finished.tests.append(test)
    return finished


async def _enhance(branch: Branch) -> None:
    session = branch.raw.session
    raw_made = session.once(branch.raw, branch.raw.make)
    if branch.enhancer_fit:
        await raw_made
        await branch.enhancer_fit.done()
    await session.once(branch.version(), branch.version().make)
    await raw_made


async def _failure_of(work: Awaitable[object]) -> JobError | None:
    try:
        await work
    except JobError as error:
        return error
    return None


def _evict(branch: Branch) -> None:
    """Failed work too gives up its room, which the next arm counts on."""
    if not branch.has_weights():
        return
    version = branch.version()
    version.evict()
    # An arm whose pixels equal raw's shares its arrays, which other arms may still be using.
    if branch.has_keys() and "train" in version.items and version.key("train") != branch.raw.key("train"):
        for fit in (test.fit for test in branch.tests() if test.fit and version in test.fit.versions):
            version.session.store.remove(fit.pixel_arrays)


async def restore_examples(finished: Finished) -> None:
    """Makes again any pruned pixels that the report would show, unless space is short."""
    if not finished.evicted:
        shown = (
            branch.version().make({branch.data.dataset.shown_split}) for branch in shown_branches(finished)
        )
        await asyncio.gather(*map(_failure_of, shown))


def shown_branches(finished: Finished) -> list[Branch]:
    """One for each dataset and arm: a trained enhancer's quality and pictures are its first seed's."""
    first: dict[tuple[str, str], Branch] = {}
    for branch in finished.branches:
        first.setdefault((branch.data.name, branch.arm.name), branch)
    return list(first.values())
