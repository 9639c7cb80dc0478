"""The activities, their energy levels and their letters in a minute's timeline."""

ACTIVITIES = ("stand", "sit", "walk", "run", "upstairs", "downstairs", "other", "not_worn")
NO_DATA = "no_data"
LETTERS = dict(zip((NO_DATA, *ACTIVITIES), "-tswrudon", strict=True))
STAIRS = ("upstairs", "downstairs")
STEPPING = ("walk", "run", *STAIRS)

# `other` and a user's own classes are level 1 or 2 by intensity; `not_worn` has no level.
FIXED_LEVELS = {"stand": 1, "sit": 1, "walk": 2, "run": 3, "upstairs": 4, "downstairs": 4}
