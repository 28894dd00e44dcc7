"""Bytes that a step takes in replay, plain and compressed, measured on random play.

python -m benchmarks.speed.replay_memory
"""

from sparring.config.defaults import with_sizes_chosen
from sparring.config.parsing import parse_settings
from sparring.config.probe import play_at_random, require_compressed_room
from sparring.learning.experience.observation_stores import bytes_per_row

GAMES = [
    {"id": "pacman"},
    {"id": "maze"},
    {"id": "gym:CarRacing-v3", "options": {"continuous": False}},
]


def main() -> None:
    for game in GAMES:
        settings = parse_settings({"game": game, "steps": 10_000})
        with settings.game.open(1) as games:
            settings = with_sizes_chosen(settings, games)
            sample = play_at_random(games, settings)
        small = require_compressed_room(games.spec, settings, sample)
        print(f"{game['id']}, {games.spec.describe()}, {len(sample.masks)} steps")
        print(f"  {bytes_per_row(games.spec):,} bytes plain, {small:,.0f} compressed")


if __name__ == "__main__":
    main()
