"""The tables that say what was run, on what, and what went wrong."""

from collections.abc import Mapping
from typing import Any

import orjson

from uiebench.evaluation import TASKS
from uiebench.report import words
from uiebench.report.sources import of_arm
from uiebench.report.tables.table import FAILED, Cell, Column, Table, arm_column, text_column
from uiebench.results.folder import ResultsFolder, records, where


def _settings(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in options.items() if value is not None)


def failures(results: ResultsFolder) -> Table:
    rows = results.manifest["failures"]
    return Table.of(
        "",
        [
            text_column("Job", [row["job"] for row in rows]),
            Column("State", [FAILED for _ in rows], numeric=False),
            text_column("Cause", [row["message"] for row in rows]),
        ],
        name=["failures"],
    )


def class_counts(results: ResultsFolder, dataset: str) -> Table:
    counts = results.table("tables/class_counts", dataset=dataset)
    classes = list(counts["class"].unique())
    unit = "".join(TASKS[task].counted.title() for task in results.manifest["datasets"][dataset]["tasks"][:1])
    columns = []
    for split in counts["split"].unique():
        rows = {row["class"]: row for row in records(where(counts, split=split))}
        for title, key in (("Images", "images"), (unit, "count")):
            values = [rows[name][key] if name in rows else 0 for name in classes]
            columns.append(Column(title, [Cell(f"{value:,}", value) for value in values], group=split))
    return Table.of("", [text_column("Class", classes), *columns], name=("class-counts", dataset))


def enhancers(results: ResultsFolder) -> Table:
    known = [of_arm(results, arm) for arm in results.arms]
    return Table.of(
        "",
        [
            arm_column(results, results.arms),
            text_column("Full name", [words.capitalised(each.title) for each in known]),
            text_column("What it does", [each.does for each in known]),
            text_column("Paper", [str(each.paper or "") for each in known]),
        ],
        name=["enhancers"],
    )


def implementations(results: ResultsFolder) -> Table:
    arms = results.manifest["arms"]
    fidelity = [arm["fidelity"] or {"level": "", "basis": ""} for arm in arms]
    return Table.of(
        "Implementations",
        [
            arm_column(results, results.arms),
            text_column("Method", [arm["use"] for arm in arms]),
            text_column("Options", [_settings(arm["options"]) for arm in arms]),
            text_column("Fidelity", [each["level"] for each in fidelity]),
            text_column("Basis", [each["basis"] for each in fidelity]),
        ],
        "Fidelity is about our code, and not about a verdict. It says how far the code is known to match the "
        "published method: verified against a named program, approximate to its authors' published outputs, "
        "or rebuilt from its description alone."
        if results.fidelity
        else "",
    )


def models(results: ResultsFolder) -> Table:
    rows = results.manifest["models"]
    return Table.of(
        "Models",
        [
            text_column("Model", [row["name"] for row in rows]),
            text_column("Architecture", [row["use"] for row in rows]),
            text_column("Options", [_settings(row["options"]) for row in rows]),
        ],
    )


def pairs(title: str, headings: tuple[str, str], values: Mapping[str, Any]) -> Table:
    shown = {
        name: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in values.items()
        if value not in (None, "", [])
    }
    return Table.of(
        title, [text_column(headings[0], list(shown)), text_column(headings[1], list(shown.values()))]
    )


def data_hashes(results: ResultsFolder) -> Table:
    hashes = {name: dataset["hash"] for name, dataset in results.manifest["datasets"].items()}
    return pairs("Data", ("Dataset", "Hash"), hashes)


def suite(results: ResultsFolder) -> str:
    """An older manifest has it only with every default filled in. JSON is YAML too."""
    filled_in = orjson.dumps(results.manifest["suite"], option=orjson.OPT_INDENT_2).decode()
    return results.manifest.get("suite_yaml", filled_in)
