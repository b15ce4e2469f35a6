"""Start-up time, throughput, latency and memory of a real server, with reviews being posted meanwhile.

python benchmarks/serving.py MODEL
python benchmarks/serving.py MODEL --runs predict+drift predict+switch --rate 1000
python benchmarks/serving.py MODEL --runs predict+recommend --rate 300 --seconds 300

MODEL is copied first. The load generator runs on the same cores. Without --rate, each connection asks again
as soon as it is answered. With it, requests fall due on a schedule and latency counts from then, so that a
stall is charged to every request that it delays.
"""

import argparse
import asyncio
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil
import uvloop

import reviewrec as rr

WARM_UP_SECONDS = 2


def request(path: str, body: object = None, **query: object) -> bytes:
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{'POST' if content else 'GET'} {path}?{urlencode(query)} HTTP/1.1\r\nHost: localhost\r\n"
    return (
        f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode() + content
    )


class Connection:
    """A bare client: httpx would take several times the server's share of the cores."""

    async def open(self, port: int) -> "Connection":
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port)
        return self

    async def send(self, message: bytes) -> bytes:
        self.writer.write(message)
        head = await self.reader.readuntil(b"\r\n\r\n")
        body = await self.reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{head[:12]} {body}")
        return body


def make_requests(folder: Path) -> dict[str, Iterator[bytes]]:
    """Users and items are drawn evenly, so that nothing is helped by favourites."""
    reviews, rng = rr.load_reviews(folder), np.random.default_rng(0)
    users, items = (
        rng.choice(reviews.ids[side].names.to_list(), 50_000).tolist() for side in ("user", "item")
    )
    samples = (
        reviews.frame.select("rating", "title", "text")
        .sample(1_000, with_replacement=True, seed=0)
        .to_dicts()
    )
    posts = (
        request("/reviews", [samples[n % 1_000] | {"user": users[n] + "+" * (n % 5 == 0), "item": items[n]}])
        for n in range(len(users))
    )
    return {
        "predict": itertools.cycle(
            [request("/predict", user=u, item=i) for u, i in zip(users, items, strict=True)]
        ),
        "recommend": itertools.cycle([request("/recommend", user=user, k=10) for user in users]),
        "drift": (request("/drift", item=item) for item in items),
        "post": posts,
    }


async def drive(
    port: int, messages: Iterator[bytes], connections: int, rate: float, seconds: float
) -> np.ndarray:
    clients = [await Connection().open(port) for _ in range(connections)]
    start, numbers, latencies = time.perf_counter(), itertools.count(), []

    async def ask(client: Connection) -> None:
        while (due := start + next(numbers) / rate if rate else time.perf_counter()) < start + seconds:
            if (wait := due - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
            due = min(due, time.perf_counter())  # a timer may fire a little early
            await client.send(next(messages))
            latencies.append(time.perf_counter() - due)
        client.writer.close()

    await asyncio.gather(*map(ask, clients))
    return np.array(latencies)


async def switch(port: int, folder: Path) -> None:
    """Have the server load its model afresh, as it does after training."""

    async def switches() -> int:
        return json.loads(await client.send(request("/health")))["switches"]

    client = await Connection().open(port)
    before, start = await switches(), time.perf_counter()
    os.utime(folder / "manifest.json")
    while await switches() == before:
        await asyncio.sleep(0.05)
    print(f"  switched after {time.perf_counter() - start:.1f} s")


async def watch(server: psutil.Process, seconds: float) -> None:
    sizes = []
    for _ in range(10):
        await asyncio.sleep(seconds / 10)
        sizes.append(f"{server.memory_info().rss / 1e6:.0f}")
    print(f"  resident MB, at each tenth of the run: {' '.join(sizes)}")


async def measure(port: int, folder: Path, server: psutil.Process, options: argparse.Namespace) -> None:
    messages, seconds = make_requests(folder), options.seconds
    for run in options.runs:
        print(run)
        kinds = run.split("+")
        loads = {
            kind: (options.connections, options.rate) for kind in kinds if kind in ("predict", "recommend")
        }
        loads |= {"post": (4, options.writes)} | ({"drift": (1, 0)} if "drift" in kinds else {})
        await asyncio.gather(*(drive(port, messages[k], *load, WARM_UP_SECONDS) for k, load in loads.items()))
        jobs = [drive(port, messages[kind], *load, seconds) for kind, load in loads.items()]
        jobs += [watch(server, seconds), *([switch(port, folder)] if "switch" in kinds else [])]
        start, cpu_before = time.perf_counter(), sum(server.cpu_times()[:2])
        results = await asyncio.gather(*jobs)
        cpu = (sum(server.cpu_times()[:2]) - cpu_before) / sum(map(len, results[: len(loads)]))
        print(f"  the server's CPU time, posts included: {1000 * cpu:.3f} ms a request")
        for kind, latencies in zip(loads, results, strict=False):
            p50, p99, most = 1000 * np.percentile(latencies, [50, 99, 100])
            print(
                f"  {kind:9} {len(latencies) / (time.perf_counter() - start):7,.0f} a second, "
                f"p50 {p50:5.1f} ms, p99 {p99:5.1f} ms, longest {most:5.0f} ms"
            )


async def first_answer(port: int) -> None:
    await (await Connection().open(port)).send(request("/predict", user="anyone", item="anything"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--runs", nargs="+", default=["predict", "recommend"])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--connections", type=int, default=8)
    parser.add_argument("--rate", type=float, default=0, help="requests a second of each kind")
    parser.add_argument("--writes", type=float, default=5, help="posts a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(options.model, Path(scratch, "model"))
        os.sync()  # or the first commits would wait for the copy to reach the disk
        start = time.perf_counter()
        command = [sys.executable, "-m", "reviewrec", "serve", folder, "--port", "0"]
        server = psutil.Popen(command, stderr=subprocess.PIPE, env=os.environ | {"REVIEWREC_TOKEN": ""})
        try:
            greeting = server.stderr.readline().decode()
            port = int(re.search(r":(\d+)$", greeting)[1]) if "Serving" in greeting else sys.exit(greeting)
            uvloop.run(first_answer(port))
            print(f"First prediction {time.perf_counter() - start:.2f} s after starting")
            uvloop.run(measure(port, folder, server, options))
        finally:
            server.terminate()
            print(server.communicate()[1].decode(), end="", file=sys.stderr)


if __name__ == "__main__":
    main()
