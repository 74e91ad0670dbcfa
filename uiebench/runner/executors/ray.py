"""Tasks on a Ray cluster: an existing one, or one on this machine that lasts as long as the run."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import loky
import ray
from ray._private import ray_constants
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from uiebench.errors import InputError, last_line
from uiebench.runner.executors import (
    ONE_THREAD,
    RETRIES,
    Needs,
    Result,
    WorkerLostError,
    unheeded,
    unshared_store,
)
from uiebench.runner.executors.gpus import usable_gpus
from uiebench.runner.executors.ray_node import LoopbackNode
from uiebench.store.entries import Store
from uiebench.suite.schema import RayExecutor


class Ray:
    batch = (1, 64)

    def __init__(self, options: RayExecutor, store: Store) -> None:
        if options.address and "://" in options.address:
            raise InputError(
                f"The Ray address {options.address} is for a remote client. "
                "Run uiebench on one of the cluster's nodes, with `address: auto` or HOST:PORT."
            )
        self._address, self._store = options.address, store
        self._opened = ExitStack()
        self._tasks: dict[Needs, Any] = {}
        self.workers = max(1, sum(self._amounts("CPU"))) if self._address else loky.cpu_count()

    def has_gpu(self) -> bool:
        return any(self._amounts("GPU")) if self._address else bool(self._own_gpus)

    @cached_property
    def _own_gpus(self) -> list[str]:
        return usable_gpus(self._store)

    def _amounts(self, resource: str) -> list[int]:
        return [int(node["Resources"].get(resource, 0)) for node in self._nodes]

    @cached_property
    def _nodes(self) -> list[dict[str, Any]]:
        """Those that were alive on connecting."""
        if not ray.is_initialized():
            self._connect(self._address or self._start_cluster())
        return [node for node in ray.nodes() if node["Alive"]]

    def _start_cluster(self) -> str:
        node = LoopbackNode(self.workers, self._own_gpus)
        return self._opened.enter_context(closing(node)).address

    def _connect(self, address: str) -> None:
        # A driver takes its node's address. Without this, it would first look for a route outside.
        ray_constants.ENABLE_RAY_CLUSTER = False
        # Under `uv run`, Ray would upload the current folder and build each worker a new environment.
        ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        try:
            ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise InputError(
                f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. "
                "It must be running, and this machine must be one of its nodes."
            ) from None
        self._opened.callback(ray.shutdown)

    @cached_property
    def _checked(self) -> asyncio.Future[list[None]]:
        working = (node for node in self._nodes if node["Resources"].get("CPU"))
        return unheeded(asyncio.gather(*map(self._check, working)))

    async def _check(self, node: dict[str, Any]) -> None:
        where = f"The Ray node {node['NodeManagerAddress']}"
        pinned = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        task = self._task(Needs()).options(num_cpus=0, scheduling_strategy=pinned)
        try:
            writable = await task.remote(partial(os.access, self._store.run_folder, os.W_OK), Path.cwd())
        except ray.exceptions.TaskUnschedulableError:
            return  # It has left, so it gets no jobs.
        except ray.exceptions.RayError as error:
            raise InputError(f"{where} cannot run uiebench. Is it installed there? {_why(error)}") from None
        if not writable:
            raise unshared_store(self._store, where)

    def _task(self, needs: Needs) -> Any:
        if needs not in self._tasks:
            # Ray would let a task wait for ever for what no node has.
            if needs.gpu and not any(self._amounts("GPU")):
                raise InputError("`device: cuda` was asked for, but no node of the Ray cluster has a GPU.")
            self._tasks[needs] = ray.remote(
                num_cpus=min(needs.cpus, max(1, *self._amounts("CPU"))),
                num_gpus=int(needs.gpu),
                max_retries=RETRIES,
                runtime_env={"env_vars": ONE_THREAD},
            )(_job)
        return self._tasks[needs]

    async def run(self, call: Callable[[], Result], needs: Needs) -> Result:
        await asyncio.shield(self._checked)
        running = self._task(needs).remote(call, Path.cwd())
        try:
            return await running
        except asyncio.CancelledError:
            ray.cancel(running, force=True)
            raise
        except ray.exceptions.RayError as error:
            raise WorkerLostError(_why(error)) from None

    def close(self) -> None:
        self._opened.close()


def _job(call: Callable[[], Result], folder: Path) -> Result:
    with suppress(OSError):  # Only a plugin that opens a relative path needs the command's folder.
        os.chdir(folder)
    return call()


def _why(error: Exception) -> str:
    """Ray wraps an exception in a traceback, and explains a lost worker in paragraphs."""
    cause = getattr(error, "cause", None)
    return f"{type(cause).__name__}: {last_line(str(cause))}" if cause else f"Ray's {type(error).__name__}"
