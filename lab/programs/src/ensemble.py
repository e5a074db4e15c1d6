"""ensemble.py [ROUNDS]

Mixes random fields between MPI ranks, as NumPy's buffers and as pickles.
Without ROUNDS it goes on until the file "stop" exists.
"""

import hashlib
import itertools
import os
import sys

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

SIDE = 96


def advance(field: NDArray[np.float64], noise: np.random.Generator) -> NDArray[np.float64]:
    world = MPI.COMM_WORLD
    neighbour = np.empty_like(field)
    world.Sendrecv(field, dest=(world.rank + 1) % world.size, recvbuf=neighbour)
    mixed: NDArray[np.float64] = np.sin(field @ neighbour + noise.random(field.shape))
    return mixed


def main(rounds: int) -> None:
    world = MPI.COMM_WORLD
    noise = np.random.default_rng(world.rank)
    field = noise.random((SIDE, SIDE))
    for number in itertools.count(1):
        field = advance(field, noise)
        digests = world.allgather(hashlib.sha256(field.tobytes()).hexdigest()[:8])
        if world.rank == 0:
            print("round", number, "checksum", "".join(digests), flush=True)
        if world.bcast(number == rounds if rounds else os.path.exists("stop")):
            return


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
