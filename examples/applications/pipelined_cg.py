"""PETSc's pipelined CG on a Poisson problem. Each iteration's reduction overlaps its product."""

import time

import numpy
from petsc4py import PETSc

SIDE = 64
ITERATIONS = 100
SOLVES = 5


def laplacian() -> PETSc.Mat:
    """The seven-point stencil on a cube, with each rank's rows in one piece."""
    rows = numpy.arange(*PETSc.Vec().createMPI(SIDE ** 3).getOwnershipRange(), dtype=PETSc.IntType)
    steps = (-SIDE * SIDE, -SIDE, -1, 0, 1, SIDE, SIDE * SIDE)
    inside = numpy.column_stack([
        rows // abs(step) % SIDE != (0 if step < 0 else SIDE - 1) if step else rows >= 0
        for step in steps])
    columns = numpy.add.outer(rows, steps)[inside].astype(PETSc.IntType)
    values = numpy.tile([-1.0 if step else 6.0 for step in steps], (len(rows), 1))[inside]
    starts = numpy.append(0, inside.sum(axis=1).cumsum()).astype(PETSc.IntType)
    return PETSc.Mat().createAIJ(2 * [(len(rows), SIDE ** 3)], csr=(starts, columns, values))


def main() -> None:
    matrix = laplacian()
    solution, load = matrix.createVecs()
    load.set(1)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("pipecg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=0, max_it=ITERATIONS)
    solver.setUp()

    PETSc.COMM_WORLD.barrier()
    began = time.perf_counter()
    for _ in range(SOLVES):
        solver.solve(load, solution)
    seconds = time.perf_counter() - began
    PETSc.Sys.Print(f"answer {solution.norm():.12e}\nseconds {seconds:.4f}")


if __name__ == "__main__":
    main()
