"""This module exports Prometheus metrics. Labels hold a route's pattern, never what a caller wrote."""

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from starlette.types import Scope

from reviewrec.service.engine import ServingEngine

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    """This registry holds request latencies, process statistics and the model's state."""

    def __init__(self, engine: ServingEngine) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = Histogram(
            "reviewrec_request_seconds",
            "Time from a request's arrival to its reply.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        for name, meaning, read in (
            ("reviews", "Reviews that the model knows.", lambda: len(engine.model.history.reviews)),
            ("model_switches", "Newly saved models taken over since the start.", lambda: engine.switches),
            ("folder_problem", "1 while the folder holds something unusable.", lambda: bool(engine.problem)),
        ):
            Gauge(f"reviewrec_{name}", meaning, registry=self.registry).set_function(read)

    def count(self, scope: Scope, status: int, seconds: float) -> None:
        """Record one request's latency, by method, route and status."""
        route = scope.get("route")
        known = route is not None and scope["method"] in (getattr(route, "methods", None) or ())
        method, path = (scope["method"], route.path) if route and known else ("other", "other")
        self._requests.labels(method, path, status).observe(seconds)
