"""Turns a line model's steps into the texts that they may spell, by prefix beam search."""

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
    for *chances, empty in steps.tolist():
        symbols = [(symbol, chance) for symbol, chance in zip(alphabet, chances, strict=True) if chance > LEAST_CHANCE]
        grown = {text: [(parted + touching) * empty, 0.0] for text, (parted, touching) in beam.items()}
        for symbol, chance in symbols:
            for text, (parted, touching) in beam.items():
                if text.endswith(symbol):
                    grown[text][1] += touching * chance
                    touching = 0
                if (longer := (parted + touching) * chance) > LEAST_CHANCE:
                    grown.setdefault(text + symbol, [0.0, 0.0])[1] += longer
        beam = {text: ends for text, ends in grown.items() if ends[0] + ends[1] > LEAST_CHANCE / 10} or grown
        if len(beam) > BEAM_WIDTH:
            beam = dict(sorted(beam.items(), key=lambda item: -sum(item[1]))[:BEAM_WIDTH])
    return {text: sum(ends) for text, ends in beam.items()}
