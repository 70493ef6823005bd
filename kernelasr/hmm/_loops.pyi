from kernelasr.arrays import Floats, Ints

def log_sum_groups(values: Floats, offsets: Ints, sums: Floats) -> None: ...
def responsibilities(
    moments: Floats,
    natural: Floats,
    offsets: Ints,
    frames: Ints,
    states: Ints,
    weights: Floats,
    least: float,
) -> tuple[Ints, Ints, Floats, float]: ...
def sum_rows(n_sums: int, into: Ints, source: Floats, rows: Ints, weights: Floats) -> Floats: ...
def outer_triangles(rows: Floats) -> Floats: ...
def improve_rows(
    transform: Floats, scatters: Floats, linear: Floats, count: float, sweeps: int
) -> None: ...
