"""One episode as an animated GIF."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from sparring.games.protocol import Picture
from sparring.games.traits import opened_to_play
from sparring.play.matches.evaluation import PlayOptions, moves_of_episodes
from sparring.play.matches.lookup import PlayerInGame, PlayerName, arrange_match, opponents_for
from sparring.play.matches.seating import one_against_the_rest
from sparring.play.policy_files import Networks
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.runtime.seeds import stream
from sparring.storage.files import replacing

MAX_FRAMES = 2000
_LONGEST_SIDE = 1024
_LAST_FRAME_MILLISECONDS = 1500


class Recording(NamedTuple):
    frames: list[Image.Image]
    milliseconds: float  # of each frame
    is_whole: bool

    def gif(self) -> bytes:
        durations = [self.milliseconds] * (len(self.frames) - 1) + [_LAST_FRAME_MILLISECONDS]
        first, *others = self.frames
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
        return file.getvalue()


def watch(
    policy: PlayerName,
    out: str | os.PathLike[str] = "watch.gif",
    *,
    seed: int = 0,
    sample: bool = False,
    against: Sequence[PlayerName] = (),
    network: Networks = None,
    **settings: Any,
) -> Path:
    """Record the first episode that `evaluate` would play, as a GIF of up to 2,000 frames.

    Args:
        out: The file to write.
        policy, seed, sample, against, network, settings: As for `evaluate`.

    Returns:
        The GIF's path.

    Raises:
        SparringError: As for `evaluate`, or the game cannot be drawn.
    """
    path = Path(out).expanduser()
    if path.suffix.lower() != ".gif":
        raise SparringError(f"The recording is a GIF, so its name should end in .gif: {path}.")
    recording = record(arrange_match(policy, settings, network), seed, sample, against, network)
    if not recording.is_whole:
        notify(f"The episode goes on, but a recording ends at {MAX_FRAMES:,} frames.")
    with replacing(path) as draft:
        draft.write_bytes(recording.gif())
    return path


def record(
    match: PlayerInGame,
    seed: int = 0,
    sample: bool = False,
    against: Sequence[PlayerName] = (),
    network: Networks = None,
    most_frames: int = MAX_FRAMES,
    longest_side: int = _LONGEST_SIDE,
) -> Recording:
    options, is_whole = PlayOptions.parse({"episodes": 1, "seed": seed}), True
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")  # or pygame complains where there is no sound
    with opened_to_play(match.game, 1, drawing=True) as (game, games):
        entrants = [match.player, *opponents_for(game, games.spec.seats, against, network)]
        seating = one_against_the_rest(entrants, games, stream(options.seed, "moves"), sample)
        games.reset(games.everyone, options.seeds())
        frames = [_frame(games.draw(0), longest_side)]
        for _ in moves_of_episodes(seating, options.seeds()):
            if len(frames) == most_frames:
                is_whole = False
                break
            frames.append(_frame(games.draw(0), longest_side))
    milliseconds = max(1000 / games.frames_per_second, 20)  # browsers slow down shorter frames
    return Recording(_of_one_size(frames), milliseconds, is_whole)


def _frame(picture: Picture, longest_side: int) -> Image.Image:
    image = Image.fromarray(picture)
    image.thumbnail((longest_side, longest_side))
    return image.quantize(method=Image.Quantize.FASTOCTREE)


def _of_one_size(frames: list[Image.Image]) -> list[Image.Image]:
    """Give all frames one size, since a game that is drawn as text may grow and shrink."""
    box = (0, 0, max(frame.width for frame in frames), max(frame.height for frame in frames))
    return [frame.crop(box) for frame in frames]
