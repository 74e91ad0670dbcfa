"""Writing a video with new pictures, and everything else as it was."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange

from uiebench.deploy import stamp
from uiebench.deploy.progress import Progress
from uiebench.deploy.video import EXACT, Frame, Video
from uiebench.errors import InputError
from uiebench.files import atomic
from uiebench.images import Image

_CONTAINERS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".mkv": "matroska",
    ".avi": "avi",
    ".webm": "webm",
}
_HOLD_ROTATION = frozenset({"mp4", "mov"})
_RGB_MATRIX, _BT709 = 0, 1
# Enhanced frames have more detail to encode. The default preset takes half as long again to save a tenth.
_H264 = "libx264", {"preset": "faster"}
_VP9 = "libvpx-vp9", {"row-mt": "1", "cpu-used": "4"}


def writable_suffix(video: Path) -> str:
    return video.suffix if video.suffix.lower() in _CONTAINERS else ".mkv"


def transcode(
    video: Video,
    target: Path,
    change: Callable[[Iterator[Frame]], Iterable[Image]],
    progress: Progress,
    crf: int,
) -> int:
    """`change` gives a picture for each frame, in order, and may read ahead. Returns their number."""
    if (kind := _CONTAINERS.get(target.suffix.lower())) is None:
        raise InputError(
            f"{target}: cannot write a video as '{target.suffix}'. Use {', '.join(_CONTAINERS)}."
        )
    # Matroska's checksums would not survive filling in the stamp.
    settings = {"write_crc32": "0"} if kind == "matroska" else {}
    times: deque[tuple[int, int]] = deque()

    def timed(frame: Frame) -> Frame:
        times.append((frame.ticks, frame.duration))
        return frame

    with atomic(target) as partial, video.opened() as (source, stream):
        try:
            with av.open(str(partial.absolute()), "w", kind, container_options=settings) as output:
                writer = _Writer(video, stream, output, kind, crf)
                writer.copy_others(source, stream, target, progress)
                frames = map(timed, video.frames_of(source, stream, writer.pass_on))
                for image in progress.through(change(frames), video.length):
                    writer.write(image, *times.popleft())
                output.mux(writer.stream.encode())
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise InputError(
                f"{target}: cannot write {video.path} in this format ({error.strerror}). Try .mkv."
            ) from None
        stamp.fill_in_file(partial)
    video.report_damage(progress)
    return writer.written


class _Writer:
    def __init__(self, video: Video, source: Any, output: Any, kind: str, crf: int) -> None:
        self._video, self._output, self.written = video, output, 0
        self._copies: dict[int, Any] = {}
        first, aspect = video.first, source.sample_aspect_ratio
        # Many players ignore a rotation in other formats, so there the frames are written upright.
        self._turns_back = kind in _HOLD_ROTATION
        width, height = (first.width, first.height) if self._turns_back else video.size
        codec, options = _VP9 if kind == "webm" else _H264
        self.stream = stream = output.add_stream(
            codec,
            video.rate,
            options | {"crf": str(crf)} | ({"bf": "0"} if kind == "avi" else {}),
            width=width,
            height=height,
            time_base=1 / video.rate if kind == "avi" else video.time_base,  # AVI has a frame for each tick.
        )
        stream.thread_type = "AUTO"
        stream.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        is_rgb = first.format.is_rgb or first.colorspace == _RGB_MATRIX
        stream.colorspace = _BT709 if is_rgb else first.colorspace
        stream.color_range = ColorRange.MPEG if is_rgb else first.color_range
        stream.color_primaries, stream.color_trc = first.color_primaries, first.color_trc
        if aspect:
            turned = video.is_sideways and not self._turns_back
            stream.codec_context.sample_aspect_ratio = 1 / aspect if turned else aspect
        if self._turns_back:
            stream.set_display_matrix(video.display_matrix)
        self._converter = _converter_for(stream)

    def copy_others(self, source: Any, main: Any, target: Path, progress: Progress) -> None:
        """The metadata, the sound, and the subtitles in which ROVs may record depth and heading."""
        metadata = {key.lower(): text for key, text in source.metadata.items()}
        metadata["comment"] = f"{stamp.ANY.sub('', metadata.get('comment', ''))} {stamp.BLANK}".strip()
        self._output.metadata.update(metadata)
        self.stream.metadata.update(
            {key: text for key, text in main.metadata.items() if key in {"creation_time", "timecode"}}
        )
        for stream in (each for each in source.streams if each is not main):
            with suppress(ValueError):  # The format cannot hold it.
                if stream.type in {"audio", "subtitle"}:
                    self._copies[stream.index] = self._output.add_stream_from_template(stream)
                    self._copies[stream.index].metadata.update(stream.metadata)
                    continue
            if stream.type == "audio":
                raise InputError(
                    f"{target}: this format cannot hold the sound of {self._video.path}. Use .mkv."
                )
            if "timecode" not in stream.metadata:
                progress.note(f"Left out stream {stream.index} ({stream.type}) of {self._video.path}.")

    def pass_on(self, packet: Any) -> None:
        if packet.size and (copy := self._copies.get(packet.stream.index)):
            packet.stream = copy
            self._output.mux(packet)

    def write(self, image: Image, ticks: int, duration: int) -> None:
        stored = np.ascontiguousarray(self._video.as_stored(image) if self._turns_back else image)
        self._converter.push(av.VideoFrame.from_numpy_buffer(stored, "rgb24"))
        frame = self._converter.pull()
        frame.pts, frame.duration, frame.time_base = ticks, duration, self._video.time_base
        self._output.mux(self.stream.encode(frame))
        self.written += 1


def _converter_for(stream: Any) -> Any:
    """From RGB. Only a filter can be told to put colour samples where players look for them."""
    graph = av.filter.Graph()
    colours = f"out_color_matrix={stream.colorspace}:out_range={stream.color_range}:out_chroma_loc=left"
    graph.link_nodes(
        graph.add_buffer(
            width=stream.width, height=stream.height, format="rgb24", time_base=stream.time_base
        ),
        graph.add("scale", f"{colours}:flags={int(EXACT)}"),
        graph.add("format", stream.pix_fmt),
        graph.add("buffersink"),
    ).configure()
    return graph
