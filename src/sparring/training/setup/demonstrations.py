"""Reading a run's recorded games, from `sparring play --save` or in Minari's format."""

import glob
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from sparring.config.settings import RunSettings
from sparring.games.protocol import Games, GameSpec
from sparring.games.spaces import MASK_KEY
from sparring.methods.terms.demonstration_settings import MINARI
from sparring.methods.terms.demonstrations import Demonstrations
from sparring.play.inputs import leaves_of, masks_of
from sparring.play.matches.saved_games import SavedGame
from sparring.runtime.errors import SparringError, error_context, require_extra
from sparring.storage.archive import State

MAX_MOVES, MAX_BYTES = 1_000_000, 500_000_000  # every checkpoint holds them

_METADATA = "metadata.json"


def read_demonstrations(settings: RunSettings, spec: GameSpec) -> tuple[Demonstrations, float]:
    """Return them with the mean return of their episodes."""
    move_bytes = sum(leaf.bytes for leaf in spec.leaves) + spec.actions + 8
    room = most = min(MAX_MOVES, MAX_BYTES // move_bytes)
    episodes, returns = [], []
    with settings.games[0].open(1) as games:
        for source in _sources(settings.demonstrations.games):
            with error_context(lambda: f"This is about the demonstrations in {source}."):  # noqa: B023
                is_minari = source.is_dir()
                for episode, paid in (
                    _from_minari(source, spec) if is_minari else _replayed(source, games)
                ):
                    if (room := room - len(episode.action)) < 0:
                        raise SparringError(f"This game's demonstrations may have {most:,} moves.")
                    episodes.append(episode)
                    returns.append(paid)
    if room == most:
        raise SparringError("The demonstrations hold no move to learn from.")
    return jax.tree.map(lambda *parts: np.concatenate(parts), *episodes), float(np.mean(returns))


def with_bar_for_fading(settings: RunSettings, spec: GameSpec, mean_return: float) -> RunSettings:
    """Among several players, a return says more of the others than of the agent."""
    shown = settings.demonstrations
    if spec.seats > 1 or "weight" in shown.model_fields_set:
        return settings
    return settings.changed(demonstrations=shown.with_defaults(fades_above=mean_return))


def demonstrations_in(checkpoint: State) -> Demonstrations | None:
    if not (saved := checkpoint.get("demonstrations")):
        return None
    return Demonstrations(tuple(saved[0]), *saved[1:])


def _sources(names: tuple[str, ...]) -> list[Path]:
    """List the files of saved games, and the data folders of Minari datasets, each once."""
    sources: list[Path] = []
    for name in names:
        if name.startswith(MINARI):
            paths = [_minari_folder(name.removeprefix(MINARI))]
        elif Path(name).exists():
            paths = [Path(name)]
        else:
            paths = sorted(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207
        if not (found := [source for path in paths for source in _sources_at(path)]):
            raise SparringError(f"demonstrations: {name} holds no saved game or Minari dataset.")
        sources += found
    return list(dict.fromkeys(sources))


def _sources_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    datasets = [folder for folder in (path, path / "data") if (folder / _METADATA).is_file()]
    # A name that starts with a dot is the system's, as with the "._" files of macOS.
    return datasets[:1] or sorted(file for file in path.glob("[!.]*.json") if file.is_file())


def _replayed(file: Path, games: Games) -> Iterator[tuple[Demonstrations, float]]:
    """Yield the episode of each person in a saved game, or of every seat if it had none."""
    saved, turn, by_seat = SavedGame.read(file), games.turn, dict[int, list[Any]]()
    returns = np.zeros(games.spec.seats)
    for number, (seat, action) in enumerate(saved.replay(games)):
        returns += games.spec.paid(turn.reward[0]) if number else 0
        if seat in saved.people or not saved.people:
            move = turn.observation, turn.mask, np.array([action])
            by_seat.setdefault(seat, []).append(jax.tree.map(np.copy, move))
    returns += games.spec.paid(turn.reward[0])
    for seat, moves in by_seat.items():
        yield _episode(*jax.tree.map(lambda *parts: np.concatenate(parts), *moves)), returns[seat]


def _episode(observation: Any, mask: np.ndarray, action: np.ndarray) -> Demonstrations:
    age = np.arange(len(action), dtype=np.int32)
    return Demonstrations(tuple(observation), mask, action.astype(np.int32), age)


def _minari_folder(dataset_id: str) -> Path:
    require_extra("minari", "A Minari dataset")
    from minari.storage import get_dataset_path

    if not (folder := Path(get_dataset_path(dataset_id))).is_dir():
        raise SparringError(
            f"The Minari dataset {dataset_id} is not on this machine. Sparring downloads nothing: "
            f"`minari download {dataset_id}` does."
        )
    return folder


def _from_minari(folder: Path, spec: GameSpec) -> Iterator[tuple[Demonstrations, float]]:
    if spec.seats > 1 or spec.encoding:
        raise SparringError("A Minari dataset needs a Gymnasium game, and this is not one.")
    require_extra("minari", "A Minari dataset")
    from minari.dataset.minari_storage import MinariStorage

    try:
        # Without them, Minari would import and run whatever game the file names.
        if (
            not {"observation_space", "action_space"}
            <= MinariStorage.read_raw_metadata(folder).keys()
        ):
            raise SparringError(f"Its {_METADATA} does not state its spaces.")
        storage = MinariStorage.read(folder)
        for episode in storage.get_episodes(range(storage.total_episodes)):
            if len(episode["rewards"]):
                yield _minari_episode(episode, spec), float(np.sum(episode["rewards"]))
    except (AssertionError, AttributeError, ImportError, LookupError, OSError, ValueError) as error:
        raise SparringError(f"Minari cannot read it: {error!r}.") from error


def _minari_episode(episode: Mapping[str, Any], spec: GameSpec) -> Demonstrations:
    """Its observations and masks have one more row than its actions, for the end."""
    moves = len(episode["rewards"])
    own = jax.tree.map(
        lambda x: x[:moves], episode["observations"], is_leaf=lambda x: isinstance(x, list)
    )
    given = (episode.get("infos") or {}).get(MASK_KEY)
    masks = masks_of(spec, own, None if given is None else given[:moves], (moves,))
    leaves = [leaf.repeat(spec.choices, axis=0) for leaf in leaves_of(spec, own, (moves,))]
    choices = _choices_of(episode["actions"], spec, moves)
    if spec.choices > 1:  # each choice sees the earlier ones of its move, in the first leaf
        leaves[0][:] = np.tril(choices[:, None].repeat(spec.choices, 1) + 1, -1).reshape(
            -1, spec.choices
        )
    mask, action = np.stack(masks, axis=1).reshape(-1, spec.actions), choices.ravel()
    if not (mask & (action[:, None] == np.arange(spec.actions))).any(axis=-1).all():
        raise SparringError(f"Episode {episode['id']} has a move that is not legal in this game.")
    return _episode(leaves, mask, action)


def _choices_of(actions: Any, spec: GameSpec, moves: int) -> np.ndarray:
    """Return the game's own actions as [moves, choices], counting from 0."""
    if compound := spec.compound:
        parts = compound.parts_in(actions, (moves,))
        return parts if compound.in_turn else np.ravel_multi_index(parts.T, compound.sizes)[:, None]
    if np.shape(actions) != (moves,) or actions.dtype.kind not in "iu":
        raise SparringError("Its actions are not single whole numbers, as this game's are.")
    return actions[:, None].astype(np.int64) - spec.first_action
