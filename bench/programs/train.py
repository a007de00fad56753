"""Data-parallel training of a 784-512-512-10 perceptron, on NumPy and mpi4py: train.py STEPS

Each rank takes a batch of its own, and each layer's gradient is summed over the ranks. The samples
are noisy copies of ten random images.
"""

# mypy: disable-error-code="import"
import sys
import zlib
from typing import Any

import numpy as np
from mpi4py import MPI

WIDTHS = (784, 512, 512, 10)
BATCH = 64  # on each rank
SAMPLES = 16 * BATCH
NOISE = 4
LEARNING_RATE = 0.01

Array = Any


def gradients(layers: list[tuple[Array, Array]], images: Array, labels: Array,
              slopes: list[tuple[Array, Array]]) -> float:
    """Fills in the slopes of the batch's cross-entropy, which it returns."""
    inputs = [images]
    for weights, bias in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ weights + bias, 0))
    scores = inputs[-1] @ layers[-1][0] + layers[-1][1]
    error = np.exp(scores - scores.max(axis=1, keepdims=True))
    error /= error.sum(axis=1, keepdims=True)
    loss = -np.log(error[np.arange(BATCH), labels]).mean()
    error[np.arange(BATCH), labels] -= 1
    for depth in reversed(range(len(layers))):
        np.matmul(inputs[depth].T, error, out=slopes[depth][0])
        error.sum(axis=0, out=slopes[depth][1])
        if depth > 0:
            error = (error @ layers[depth][0].T) * (inputs[depth] > 0)
    return float(loss)


def main(steps: int) -> None:
    world = MPI.COMM_WORLD
    classes = np.random.default_rng(0).standard_normal((WIDTHS[-1], WIDTHS[0]), np.float32)
    random = np.random.default_rng(1 + world.rank)
    labels = random.integers(WIDTHS[-1], size=SAMPLES)
    noise = random.standard_normal((SAMPLES, WIDTHS[0]), np.float32)
    images = (classes[labels] + NOISE * noise) / NOISE

    shapes = list(zip(WIDTHS, WIDTHS[1:]))
    layers = [(np.zeros(shape, np.float32), np.zeros(shape[1], np.float32)) for shape in shapes]
    slopes = [(np.empty_like(weights), np.empty_like(bias)) for weights, bias in layers]
    for weights, _ in layers:
        if world.rank == 0:
            weights += random.standard_normal(weights.shape, np.float32) * (2 / len(weights))**0.5
        world.Bcast(weights)

    losses = np.zeros(steps)
    for step in range(steps):
        batch = slice(step * BATCH % SAMPLES, step * BATCH % SAMPLES + BATCH)
        losses[step] = gradients(layers, images[batch], labels[batch], slopes)
        for layer, slope in zip(layers, slopes):
            for values, change in zip(layer, slope):
                world.Allreduce(MPI.IN_PLACE, change)
                change *= LEARNING_RATE / (BATCH * world.size)
                values -= change

    world.Allreduce(MPI.IN_PLACE, losses)
    models = world.gather([zlib.crc32(values.data) for layer in layers for values in layer])
    if models:
        print("models agree:", all(model == models[0] for model in models))
        print("loss fell:", losses[-1] < losses[0])
        print("last loss:", losses[-1] / world.size)


if __name__ == "__main__":
    main(int(sys.argv[1]))
