"""Makes a semaphore with multiprocessing, and takes peer.c's commands."""
import multiprocessing
import sys

# The semaphores of this context keep their names, for its children to open.
sem = multiprocessing.get_context("spawn").Semaphore(0)
print(sem._semlock.name, flush=True)
calls = {"post": lambda: sem.release() is None, "wait": sem.acquire, "try": lambda: sem.acquire(False)}
for line in sys.stdin:
    command, n = line.split()
    done = 0
    while done < int(n) and calls[command]():
        done += 1
    print(done, flush=True)
