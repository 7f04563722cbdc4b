"""Trains a neural network, with a share of each batch on each rank.

The backward pass posts an MPI_Iallreduce for each layer's gradient, and goes on to the next layer.
"""

import time

import numpy
from mpi4py import MPI
from numpy.typing import NDArray

LAYERS = 6
WIDTH = 640
BATCH = 512  # On each rank.
STEPS = 8
LEARNING_RATE = 1e-3

Matrix = NDArray[numpy.float32]


def random_matrices(seed: int, count: int, rows: int) -> list[Matrix]:
    return list(numpy.random.default_rng(seed).standard_normal((count, rows, WIDTH), numpy.float32))


def step(weights: list[Matrix], gradients: list[Matrix], inputs: Matrix, targets: Matrix) -> float:
    """Gives this rank's loss."""
    activations = [inputs]
    for layer in weights:
        activations.append(numpy.tanh(activations[-1] @ layer))
    error = activations[-1] - targets
    loss = float(numpy.square(error).mean())

    requests = []
    for index in reversed(range(LAYERS)):
        error *= 1 - numpy.square(activations[index + 1])
        numpy.matmul(activations[index].T, error, out=gradients[index])
        requests.append(MPI.COMM_WORLD.Iallreduce(MPI.IN_PLACE, gradients[index]))
        if index:
            error = error @ weights[index].T
    MPI.Request.Waitall(requests)

    for layer, gradient in zip(weights, gradients):
        layer -= LEARNING_RATE / MPI.COMM_WORLD.size * gradient
    return loss


def main() -> None:
    world = MPI.COMM_WORLD
    weights = [layer / numpy.float32(WIDTH ** 0.5) for layer in random_matrices(0, LAYERS, WIDTH)]
    gradients = [numpy.empty_like(layer) for layer in weights]
    inputs, targets = random_matrices(1 + world.rank, 2, BATCH)

    world.Barrier()
    began = time.perf_counter()
    losses = [step(weights, gradients, inputs, targets) for _ in range(STEPS)]
    seconds = time.perf_counter() - began
    if world.rank == 0:
        print(f"answer {losses[-1]:.8e}\nseconds {seconds:.4f}")


if __name__ == "__main__":
    main()
