"""A short recording of a run's policy, small enough to put in a page."""

from sparring.config.settings import RunSettings
from sparring.play.matches.lookup import PlayerInGame
from sparring.play.matches.recording import record
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy

_MOST_FRAMES, _LONGEST_SIDE = 400, 640


def short_gif(policy: Policy, settings: RunSettings, most_bytes: int = 4_000_000) -> bytes:
    """Record the start of a fresh episode, played as the run evaluates."""
    match = PlayerInGame(Entrant("", policy), settings.eval.version_of(settings.games[0]))
    against, network = settings.eval.against or (), settings.agent.network.code
    limits = _MOST_FRAMES, _LONGEST_SIDE
    recording = record(match, 0, settings.eval.sample, against, network, *limits)
    while len(gif := recording.gif()) > most_bytes and len(frames := recording.frames) > 1:
        recording = recording._replace(frames=frames[: len(frames) // 2])
    return gif
