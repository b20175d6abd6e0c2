"""The frames that a report shows: masks, attention maps and pooling masks."""

import statistics

import numpy as np

from pipeline.report.images import TILE_SIDE, Strip, heat, picture
from pipeline.report.results import ExperimentResults
from rgbx.data.shards import ShardReader
from rgbx.evaluation.evaluate import protocol_mask
from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import resize_label
from rgbx.frames.visualisation import overlay, viewable
from rgbx.inference.backends.eager import EagerSegmenter, load_eager

FRAMES_OF_A_KIND = 3
MASKS_SHOWN = 5


class Gallery:
    def __init__(self, compared: list[ExperimentResults], split: str) -> None:
        self._compared, self._split = compared, split
        # Experiments may read the same files differently, so each has its own shards.
        self._readers = {s.name: ShardReader(s.results.shards, split) for s in compared}
        listed = compared[0].frames[split]
        self._scores = {
            position: [result.frames[split][position]["miou"] for result in compared]
            for position, frame in enumerate(listed)
            if frame["miou"] is not None
        }
        ranked = sorted(self._scores, key=lambda position: sum(self._scores[position]))
        # A nearly empty frame scores well and shows nothing.
        usual = statistics.median_low(listed[position]["classes"] for position in ranked)
        worst = ranked[: min(FRAMES_OF_A_KIND, len(ranked) // 2)]
        best = [p for p in reversed(ranked) if listed[p]["classes"] >= usual and p not in worst]
        self._chosen = {"Worst": worst, "Best": best[:FRAMES_OF_A_KIND]}
        if compared[1:]:
            disputed = sorted(ranked, key=lambda position: -np.ptp(self._scores[position]))
            self._chosen["Most disputed"] = disputed[:FRAMES_OF_A_KIND]
        self._examples = sorted(ranked, key=lambda position: -listed[position]["classes"])[:2]

    def masks(self) -> dict[str, list[Strip]]:
        return {kind: list(map(self._mask_strip, ps)) for kind, ps in self._chosen.items() if ps}

    def attention(self, result: ExperimentResults) -> list[Strip]:
        """Its attention maps, beside those of the model's first training if it has one."""
        maps = result.segmenter.network.attention_maps
        if not maps:
            return []
        models = {"": result.segmenter}
        if first := next(iter(result.extra_records), None):
            models = {
                ", before": load_eager(result.results.of_training(first).model),
                ", after": result.segmenter,
            }
        strips = []
        for position in self._examples:
            frame, rgb, tiles = self._inputs(result, position)
            heads = {when: model.heads(*_working(model, frame)) for when, model in models.items()}
            for index, name in enumerate(maps):
                for when, outputs in heads.items():
                    share = heat(outputs.attention[index][0, 0].cpu().numpy(), rgb.shape[:2])
                    tiles.append((f"{name.title()} W{when}", picture(share)))
            strips.append(Strip(frame.name, tiles))
        return strips

    def pooling(self, result: ExperimentResults) -> list[Strip]:
        """For each modality, the pooling masks that are least alike."""
        strips = []
        for position in self._examples:
            frame, rgb, inputs = self._inputs(result, position)
            for tile, masks in zip(
                inputs,
                result.segmenter.pooling_masks(*_working(result.segmenter, frame)),
                strict=False,
            ):
                tiles = [tile]
                for index in _unlike(masks.reshape(len(masks), -1)):
                    colours = heat(masks[index] / masks[index].max(), rgb.shape[:2])
                    blend = (0.3 * rgb + 0.7 * colours).astype(np.uint8)
                    tiles.append((f"Mask {index + 1} of {len(masks)}", picture(blend)))
                strips.append(Strip(frame.name, tiles))
        return strips

    def _mask_strip(self, position: int) -> Strip:
        frame, rgb, tiles = self._inputs(self._compared[0], position)
        for result, miou in zip(self._compared, self._scores[position], strict=True):
            own = self._readers[result.name][position]
            mask = protocol_mask(result.segmenter, own, result.protocol(self._split))
            shown = overlay(rgb, resize_label(mask, rgb.shape[:2]), self._compared[0].config.labels)
            tiles.append((f"{result.name}: mIoU {miou:.1f}", picture(shown)))
        return Strip(frame.name, tiles)

    def _inputs(
        self, result: ExperimentResults, position: int
    ) -> tuple[Frame, np.ndarray, list[tuple[str, str]]]:
        frame, sensor = self._readers[result.name][position], result.config.inputs.sensor
        rgb, x, _ = viewable(frame, sensor, TILE_SIDE)
        label = overlay(rgb, resize_label(frame.label, rgb.shape[:2]), result.config.labels)
        images = {"RGB": rgb, sensor.kind.title(): x, "Label": label}
        return frame, rgb, [(caption, picture(image)) for caption, image in images.items()]


def _working(segmenter: EagerSegmenter, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    return segmenter.config.inputs.resample(frame.rgb, frame.x, segmenter.config.scale)


def _unlike(masks: np.ndarray) -> list[int]:
    """Start with the sharpest mask, and add the one farthest from all that are chosen."""
    chosen = [int(masks.max(1).argmax())]
    while len(chosen) < min(MASKS_SHOWN, len(masks)):
        distance = np.abs(masks[:, None] - masks[chosen]).sum(2).min(1)
        distance[chosen] = -1
        chosen.append(int(distance.argmax()))
    return sorted(chosen)
