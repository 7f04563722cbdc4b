"""An mpi4py program: a reduction written in Python, then a target that stays out of MPI."""

import threading
import time

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
threads = set()


def add(incoming, result, _):
    threads.add(threading.get_native_id())
    numpy.frombuffer(result)[:] += numpy.frombuffer(incoming)


ones, sums = numpy.ones(1024), numpy.zeros(1024)
op = MPI.Op.Create(add, commute=True)
time.sleep(0.02 * world.rank)
request = world.Iallreduce(ones, sums, op=op)
time.sleep(0.1)
request.Wait()
op.Free()
assert (sums == world.size).all()
assert threads <= {threading.get_native_id()}

large = numpy.full(1 << 18, 1.0 - world.rank)
if world.rank == 0:
    time.sleep(0.02)
    world.Send(large, 1)
else:
    request = world.Irecv(large, 0)
    give_up = time.monotonic() + 20
    while large[-1] != 1:
        assert time.monotonic() < give_up, "starved"
    request.Wait()
print("sum", world.allreduce(large.sum()))
