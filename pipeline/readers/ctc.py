"""Turns a line model's steps into the texts that they may spell, by prefix beam search."""

from collections.abc import Iterator

import numpy as np

from pipeline.vision.patch import Points

# What the models write for a cancelled, overwritten or foreign character.
ILLEGIBLE = "#"
BEAM_WIDTH = 12
# Less likely paths are not followed: they could not change a confidence that matters.
LEAST_CHANCE = 2e-5


def spell(steps: Points, alphabet: str) -> dict[str, float]:
    """Texts and their chances. Each step holds the chance of every symbol, then that of no symbol."""
    # For each text so far: its chance when the last step was empty, and when it was the text's last symbol.
    beam = {"": [1.0, 0.0]}
    for empty, symbols in _likely(steps, alphabet):
        grown = {text: [(parted + touching) * empty, 0.0] for text, (parted, touching) in beam.items()}
        for text, (parted, touching) in beam.items():
            for chance, symbol in symbols:
                if (longer := (parted + touching) * chance) < LEAST_CHANCE:
                    break
                if text.endswith(symbol):
                    grown[text][1] += touching * chance
                    longer = parted * chance
                grown.setdefault(text + symbol, [0.0, 0.0])[1] += longer
        beam = {text: ends for text, ends in grown.items() if ends[0] + ends[1] >= LEAST_CHANCE} or grown
        if len(beam) > BEAM_WIDTH:
            beam = dict(sorted(beam.items(), key=lambda item: -sum(item[1]))[:BEAM_WIDTH])
    return {text: sum(ends) for text, ends in beam.items()}


def _likely(steps: Points, alphabet: str) -> Iterator[tuple[float, list[tuple[float, str]]]]:
    """For each step, the chance of no symbol, and the symbols worth following, the likeliest first."""
    symbols: list[list[tuple[float, str]]] = [[] for _ in steps]
    places = np.nonzero(steps[:, :-1] > LEAST_CHANCE)
    for chance, step, index in sorted(zip(steps[places].tolist(), *(each.tolist() for each in places), strict=True)):
        symbols[step].insert(0, (chance, alphabet[index]))
    return zip(steps[:, -1].tolist(), symbols, strict=True)
