"""The public data sets, as their importers read them."""

from functools import cache, lru_cache

from wristline_training.datasets.importing import find_subjects, read_subject


@cache
def _subjects(name, root):
    return find_subjects(name, root)


@lru_cache(maxsize=8)
def takes_of(raw_data, name, subject):
    return read_subject(name, _subjects(name, raw_data(name))[subject])


def all_takes(raw_data, name):
    """By subject and stem."""
    subjects = _subjects(name, raw_data(name))
    return {
        (subject, stem): take
        for subject in subjects
        for stem, take in takes_of(raw_data, name, subject).items()
    }
