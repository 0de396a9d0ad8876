"""The service with the bundled model: latency, throughput, the health route under load, memory.

    python -m benchmarks.service [--memory]

The clients run on the same cores as the service.
"""

import argparse
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import pandas as pd

from benchmarks.running_service import Service, running_service

STEPS, HORIZON, CLIENTS = 500, 24, 8


def simulated_csv(series: int, seed: int) -> bytes:
    rng = np.random.default_rng(seed)
    times = pd.date_range("2025-01-01", periods=STEPS, freq="h") + pd.Timedelta(hours=seed)
    values = 60 + 8 * np.sin(np.arange(STEPS) * np.pi / 12) + rng.normal(size=(series, STEPS))
    columns = {
        "unique_id": np.arange(seed, seed + series).repeat(STEPS),
        "ds": np.tile(times, series),
        "y": values.ravel().round(2),
    }
    return pd.DataFrame(columns).to_csv(index=False).encode()


def timed(connection: HTTPConnection, body: bytes | None) -> float:
    """Milliseconds for one forecast; with no body, for the health route."""
    start = time.perf_counter()
    route = ("POST", f"/forecast?horizon={HORIZON}") if body else ("GET", "/health")
    connection.request(*route, body)
    response = connection.getresponse()
    content = response.read()
    assert response.status == 200, content
    return 1000 * (time.perf_counter() - start)


def client(service: Service, bodies: list[bytes], count: int) -> list[float]:
    with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
        return [timed(connection, bodies[place % len(bodies)]) for place in range(count)]


def crowd(service: Service, bodies: list[bytes], count: int) -> float:
    """Requests a second."""
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(lambda _: client(service, bodies, count // CLIENTS), range(CLIENTS)))
    return count / (time.perf_counter() - start)


def speed(service: Service, bodies: list[bytes]) -> None:
    print(f"first request: {client(service, bodies, 1)[0]:.0f} ms")
    crowd(service, bodies, 80)
    median, tail = np.percentile(client(service, bodies, 400), [50, 99])
    print(f"one client: median {median:.1f} ms, 99th percentile {tail:.1f} ms")
    print(f"{CLIENTS} clients: {crowd(service, bodies, 1600):.0f} requests a second")

    large, waits = simulated_csv(2000, 0), []
    work = threading.Thread(
        target=lambda: print(
            f"2,000 series, {len(large) / 2**20:.0f} MB: {client(service, [large], 1)[0]:.0f} ms"
        )
    )
    work.start()
    with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
        while work.is_alive():
            waits.append(timed(connection, None))
            time.sleep(0.005)
    print(f"health meanwhile: median {np.median(waits):.1f} ms, longest {max(waits):.0f} ms")


def memory(service: Service, bodies: list[bytes]) -> None:
    for done in range(2000, 20_001, 2000):
        crowd(service, bodies, 2000)
        print(f"after {done:,} requests: {service.megabytes():.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", action="store_true", help="send 20,000 requests instead")
    measure = memory if parser.parse_args().memory else speed
    bodies, start = [simulated_csv(1, seed) for seed in range(250)], time.perf_counter()
    with running_service() as service:
        print(f"start: {time.perf_counter() - start:.1f} s")
        measure(service, bodies)


if __name__ == "__main__":
    main()
