"""tasks.py CASE: runs the function of that name, whose docstring says what is planted."""
import ctypes
import gc
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor


def for_a_second() -> Iterator[None]:
    end = time.monotonic() + 1
    while time.monotonic() < end:
        yield


def connect(timeout: float) -> socket.socket:
    while not os.path.islink("server.port"):
        time.sleep(0.005)
    return socket.create_connection(("127.0.0.1", int(os.readlink("server.port"))), timeout)


def computes() -> None:
    """cpu"""
    for _ in for_a_second():
        sum(number * number % 7 for number in range(10000))


def computes_in_threads() -> None:
    """gil: two threads take turns."""
    threading.Thread(target=computes).start()
    computes()


def computes_in_a_pool() -> None:
    """gil: four workers take turns, and the main thread waits for them."""
    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(computes)


def behind_a_hog() -> None:
    """gil: each short wait gives up the lock, and gets it back 5 ms later."""
    threading.Thread(target=computes, daemon=True).start()
    for _ in for_a_second():
        time.sleep(0.0001)


def beside_a_ticker() -> None:
    """cpu: the ticker waits for the GIL, but nothing waits for the ticker."""
    threading.Thread(target=sleeps, daemon=True).start()
    computes()


def sleeps_with_the_gil() -> None:
    """sleep: the holder of the lock sleeps in C."""
    threading.Thread(target=lambda: ctypes.PyDLL("libc.so.6").sleep(1)).start()
    time.sleep(0.05)


def sleeps() -> None:
    """sleep"""
    for _ in for_a_second():
        time.sleep(0.1)


def unbuffered() -> None:
    """small-io"""
    with open("rows.csv", "wb", buffering=0) as rows:
        for _ in for_a_second():
            rows.writelines([b"1,2\n"] * 1000)


def spawns() -> None:
    """spawn-storm"""
    for _ in for_a_second():
        subprocess.run(["uname"], stdout=subprocess.DEVNULL, check=True)


def delegates() -> None:
    """cpu, in the child"""
    subprocess.run(["xz", "-T1", "-c", "words.txt"], capture_output=True, check=True)


def crossed_locks() -> None:
    """deadlock"""
    both_hold_one = threading.Barrier(2)

    def take(first: threading.Lock, second: threading.Lock) -> None:
        with first:
            both_hold_one.wait()
            second.acquire()

    left, right = threading.Lock(), threading.Lock()
    threading.Thread(target=take, args=(left, right)).start()
    take(right, left)


def full_pipe() -> None:
    """deadlock: waits for a child whose output nobody reads."""
    subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE).wait()


def asks() -> None:
    """network: with a time-out set, the wait is in poll. Every reply comes in time."""
    server = connect(timeout=5)
    for _ in for_a_second():
        server.sendall(b"?")
        server.recv(4096)


def times_out() -> None:
    """network, or a time-out waited out: the server never replies."""
    server = connect(timeout=1)
    server.sendall(b"?")
    try:
        server.recv(4096)
    except TimeoutError:
        print("no reply")


def collects() -> None:
    """gc: after each new list, the collector goes through all the old ones."""
    kept = [[number] for number in range(200000)]
    for _ in for_a_second():
        kept.append([0])
        gc.collect()


def commits() -> None:
    """disk-sync"""
    database = sqlite3.connect("events.db")
    database.execute("CREATE TABLE events (at)")
    for _ in for_a_second():
        database.execute("INSERT INTO events VALUES (?)", [time.time()])
        database.commit()


if __name__ == "__main__":
    signal.alarm(10)
    globals()[sys.argv[1]]()
