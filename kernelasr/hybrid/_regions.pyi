from kernelasr.arrays import Floats, Ints

def segment_rows(
    frames: Floats, bounds: Ints, starts: Ints, ends: Ints, shares: Floats, context: int
) -> Floats: ...
