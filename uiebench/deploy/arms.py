"""The enhancers that `enhance` was asked for: by a plugin's name, a suite's, or a selector's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uiebench.analysis.selector import Selector
from uiebench.errors import InputError, did_you_mean
from uiebench.plugins import registry
from uiebench.plugins.configuring import ConfiguredPlugin, configure
from uiebench.plugins.local import required_plugins


class Arms:
    def __init__(self, plugins: list[Path], suite: Path | None, cache: Path | None) -> None:
        self._suite, self._cache = None, cache
        if suite:
            from uiebench.suite.reader import load_suite

            if plugins:
                raise InputError("With --suite, plugins come from the suite. List the file under `plugins`.")
            self._suite = load_suite(suite)
        self.plugins = self._suite.plugins if self._suite else required_plugins(plugins)
        self._listed = {arm.name: arm for arm in self._suite.enhancers} if self._suite else {}

    def named(self, name: str, settings: Mapping[str, Any]) -> ConfiguredPlugin:
        """`settings` go over the options that the suite gives it."""
        if (arm := self._listed.get(name)) is None:
            known = registry.available("enhancer", self.plugins.specs)
            if self._suite and name not in known:
                hint = " ".join([did_you_mean(name, self._listed), *self.plugins.errors])
                raise InputError(f"{self._suite.path.name} has no enhancer named '{name}'. {hint}")
            return _usable(configure(registry.find("enhancer", name, self.plugins.specs), settings))
        if self._suite and arm.train is not None and "weights" not in settings:
            from uiebench.deploy.from_study import trained_arm

            arm = trained_arm(self._suite, arm, self._cache)
        return _usable(configure(arm.spec, {**arm.options, **settings}, name=name) if settings else arm)

    def of_selector(self, selector: Selector) -> dict[str, ConfiguredPlugin]:
        return {name: self._selected(name, selector.enhancers.get(name)) for name in selector.arms}

    def _selected(self, name: str, saved: Mapping[str, Any] | None) -> ConfiguredPlugin:
        if name in self._listed or name == registry.RAW_SPEC.name:
            return self.named(name, {})
        try:
            if not saved or "use" not in saved:
                raise InputError("it does not say which options that has.")
            if saved.get("env") or "train" in saved:
                raise InputError("results hold neither an `env` nor trained weights.")
            spec = registry.find("enhancer", saved["use"], self.plugins.specs)
            return _usable(configure(spec, {key: saved[key] for key in saved if key != "use"}, name=name))
        except InputError as error:
            raise InputError(
                f"The selector may pick '{name}', but {error} Give the suite that lists it as --suite."
            ) from None


def _usable(arm: ConfiguredPlugin) -> ConfiguredPlugin:
    if arm.spec is registry.FOLDER:
        raise InputError(f"'{arm.name}' is a folder of images made elsewhere, so it cannot enhance others.")
    return arm
