import huggingface_hub
import pytest

from uiebench.downloads.hub import files_in


def test_offline_a_partly_cached_repository_never_gives_other_weights_than_the_usual(
    kept, tmp_path, monkeypatch
):
    cached = tmp_path / "hub/models--me--net"
    for name, text in {"refs/main": "1" * 40, f"snapshots/{'1' * 40}/nets/other.pth": ""}.items():
        (cached / name).parent.mkdir(parents=True)
        (cached / name).write_text(text)
    scan = huggingface_hub.scan_cache_dir
    monkeypatch.setattr(huggingface_hub, "scan_cache_dir", lambda: scan(tmp_path / "hub"))

    def offline(repository):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "list_repo_files", offline)
    assert files_in("me/net") == files_in("me/net", "other") == ["nets/other.pth"]
    with pytest.raises(ConnectionError):
        files_in("me/net", "usual")
