"""Networks, replay, schedules, and the maths as pure functions."""
