"""A Ray node that listens on 127.0.0.1 and contacts nothing else.

`ray.init` cannot start one. Even with the dashboard and usage statistics off, it starts an API server
that asks three cloud providers' metadata services where it is. So the node is put together here, in a
process of its own that ends when its standard input closes, as that does when its parent dies.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory, TemporaryFile
from unittest.mock import patch

from uiebench.errors import InputError, last_line
from uiebench.runner.executors import ONE_THREAD

_PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # On any system, this takes 127.0.0.1 for the node's address and does not look for a route outside.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_OBJECT_STORE_BYTES = 256 * 2**20
"""Jobs pass through it, but their images do not."""


class LoopbackNode:
    """The head of a new cluster, or with `join` one more node of it."""

    def __init__(self, cpus: int, gpus: Sequence[str] = (), join: str = "") -> None:
        with TemporaryFile("w+", errors="replace") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(cpus), str(len(gpus)), join],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ
                | ONE_THREAD
                | _PRIVATE
                | ({"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {}),
                start_new_session=True,  # The parent decides what Ctrl-C stops.
            )
            assert self.process.stdout
            self.address = self.process.stdout.readline().strip()
            if not self.address:
                self.close()
                log.seek(0)
                raise InputError(f"A local Ray cluster did not start: {last_line(log.read())}")

    def close(self) -> None:
        assert self.process.stdin and self.process.stdout  # noqa: PT018
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()


def _serve(cpus: int, gpus: int, join: str) -> None:
    from ray._private.accelerators import get_all_accelerator_resource_names
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ensure_token_if_auth_enabled()  # As `ray.init` does, to keep out the machine's other users.
    with TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        parameters = RayParams(
            gcs_address=join or None,
            node_ip_address="127.0.0.1",
            num_cpus=cpus,
            num_gpus=gpus,
            # A count that is given is not detected. Detecting a TPU would ask a metadata service.
            resources=dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0),
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            no_monitor=True,
            temp_dir=folder,
        )
        # `patch` raises if a later Ray renames the method, where an override would let the server start.
        with patch.object(Node, "start_api_server"), redirect_stdout(sys.stderr):
            node = Node(parameters, head=not join)
        try:
            print(node.gcs_address, flush=True)
            sys.stdin.read()
        finally:
            node.kill_all_processes(check_alive=False, allow_graceful=True, wait=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
