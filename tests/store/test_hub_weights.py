import os
import subprocess
import sys

import huggingface_hub

PLUGIN = """
    from uiebench.options import Weights

    @uiebench.enhancer("hosted")
    def hosted(image, *, weights: Weights):
        return 255 - image
"""


def test_new_weights_behind_a_hub_id_are_not_served_from_the_store(project, monkeypatch):
    project.plugin("hosted.py", PLUGIN)

    def enhanced_at(commit):
        monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: f"snapshots/{commit}")
        return project.run(enhancers=[{"use": "hosted", "weights": "hf:me/net"}], models=[]).jobs("enhance")

    assert "reef/hosted" in enhanced_at("first")
    assert not enhanced_at("first")
    assert enhanced_at("second") == {"reef/hosted"}


def test_offline_a_hub_id_stands_for_the_commit_that_was_downloaded(tmp_path, write):
    write("models--me--net/refs/main", "a" * 40)
    ask = "from uiebench.store.hub import *; print([commit_of('hf:me/net/best.pth'), commit_of('hf:me/x')])"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    assert (
        subprocess.check_output([sys.executable, "-c", ask], env=offline, text=True) == f"{['a' * 40, '']}\n"
    )
