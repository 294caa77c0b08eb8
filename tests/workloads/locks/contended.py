"""hog() keeps the GIL from serve(), and refresh() keeps a lock from it. idle() awaits an event."""
import threading
import time

lock = threading.Lock()
done = threading.Event()


def hog() -> None:
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        sum(range(1000))


def refresh() -> None:
    with lock:
        time.sleep(0.1)


def serve() -> None:
    while not done.is_set():
        with lock:
            pass
        time.sleep(0.002)


def idle() -> None:
    done.wait()


for target in (serve, idle):
    threading.Thread(target=target).start()
for _ in range(3):
    time.sleep(0.1)
    refresh()
hog()
done.set()
