"""The data of the page's before-and-after slider."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import orjson

from uiebench.images import encode, read_image
from uiebench.report import words
from uiebench.report.figures.colours import OPACITY, class_colour, coloured_mask
from uiebench.report.figures.figure import Data
from uiebench.report.figures.photos import overlay_key
from uiebench.report.formats.embedding import Room, data_uri
from uiebench.results.folder import ResultsFolder
from uiebench.results.study import RAW


def slider(results: ResultsFolder, room: Room) -> Data | None:
    """Sets of scenes, and the files that they name. Each set gets a scene in turn, until room runs out."""
    sets = list(_sets(results))
    offered = [
        [(each, scene) for scene in each.pop("offered") if _can_compare(results, scene)] for each in sets
    ]
    files: dict[str, str] = {}
    for chosen, scene in (pair for turn in zip_longest(*offered) for pair in turn if pair):
        added = {
            name: source for name in _files(scene) if name not in files and (source := _source(results, name))
        }
        if not room.take(
            sum(len(name) + len(source) + 6 for name, source in added.items()) + len(orjson.dumps(scene))
        ):
            break
        files |= added
        chosen["scenes"].append(scene)
    filled = [each for each in sets if each["scenes"]]
    return {"sets": filled, "files": files, "opacity": OPACITY} if filled else None


def _sets(results: ResultsFolder) -> Iterator[Data]:
    for comparison in results.comparisons:
        for example in results.predictions(comparison):
            scenes = [
                *(_titled(scene, "sample") for scene in example["sample"]),
                *(_titled(scene, "among the most helped") for scene in example["helped"]),
                *(_titled(scene, "among the most hurt") for scene in example["hurt"]),
            ]
            classes = example["classes"]
            yield {
                "title": results.label(comparison),
                "note": f"{words.protocol_line(comparison.protocol)} {overlay_key(example)}",
                "metric": words.metric_label(results.primary(comparison)),
                "classes": [
                    {"name": name, "colour": class_colour(index)} for index, name in enumerate(classes)
                ],
                "offered": scenes,
                "scenes": [],
            }
    for dataset, examples in results.examples.items():
        yield {
            "title": f"{results.dataset_label(dataset)}, images only",
            "note": "",
            "classes": [],
            "offered": [
                _titled(
                    scene, "raw Q-index {:.1f} to {:.1f}".format(*scene["bin"]) if scene["bin"] else "sample"
                )
                for scene in examples["gallery"]
            ],
            "scenes": [],
        }


def _titled(scene: Data, why: str) -> Data:
    kept = {key: scene.get(key) for key in ("size", "tiles", "truth")}
    return kept | {"title": f"{scene['image']} ({why})"}


def _can_compare(results: ResultsFolder, scene: Data) -> bool:
    shown = [tile["enhancer"] for tile in scene["tiles"] if results.example(tile["picture"])]
    return RAW in shown and len(shown) > 1


def _files(scene: Data) -> list[str]:
    overlays: list[Any] = [scene["truth"], *(tile.get("overlay") for tile in scene["tiles"])]
    names = [*(tile["picture"] for tile in scene["tiles"]), *(each.get("mask") for each in overlays if each)]
    return list(dict.fromkeys(filter(None, names)))


def _source(results: ResultsFolder, name: str) -> str | None:
    if (path := results.example(name)) is None:
        return None
    if path.suffix == ".jpg":
        return data_uri(path.read_bytes(), "jpeg")
    return data_uri(encode(coloured_mask(read_image(path)[..., 0])), "png")
