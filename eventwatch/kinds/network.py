"""Service and Route: healthy once they have an address that others can use."""

from collections.abc import Iterator

from msgspec import field

from eventwatch.kinds.rules import ROUTE, SERVICE, Rules, named
from eventwatch.model.evidence import Evidence, Fault, Health, Level, Misconfiguration, Wait
from eventwatch.model.objects import Condition, Obj, Slim, condition
from eventwatch.model.view import Reader


class Address(Slim):
    ip: str = ""
    hostname: str = ""


class LoadBalancer(Slim):
    ingress: list[Address] = []


class ServiceSpec(Slim):
    type: str = ""


class ServiceStatus(Slim):
    load_balancer: LoadBalancer = field(default_factory=LoadBalancer)


class Service(Obj):
    spec: ServiceSpec = field(default_factory=ServiceSpec)
    status: ServiceStatus = field(default_factory=ServiceStatus)


def service_health(service: Service) -> Health:
    if service.spec.type == "LoadBalancer" and not service.status.load_balancer.ingress:
        return Health(Level.WAITING, "no load balancer has given it an address")
    return Health(Level.HEALTHY, service.spec.type or "ClusterIP")


class RouterVerdict(Slim):
    host: str = ""
    router_name: str = ""
    conditions: list[Condition] = []


class RouteSpec(Slim):
    host: str = ""


class RouteStatus(Slim):
    ingress: list[RouterVerdict] | None = None


class Route(Obj):
    spec: RouteSpec = field(default_factory=RouteSpec)
    status: RouteStatus = field(default_factory=RouteStatus)

    @property
    def admission(self) -> Condition:
        """Of several routers the last decides, as it does for the controllers that wait on Routes."""
        return condition((c for router in reversed(self.status.ingress or []) for c in router.conditions), "Admitted")


def route_health(route: Route) -> Health:
    admission = route.admission
    if admission.true:
        return Health(Level.HEALTHY, "Admitted", admission.since)
    return Health(Level.WAITING, admission.reason or "not admitted", admission.since)


def not_admitted(route: Route, _: Reader) -> Iterator[Evidence]:
    # Routers post no Events.
    admission = route.admission
    if admission.status == "False":
        message = admission.message or f"The router has rejected {named(route)}."
        yield Fault(admission.reason or "RouteNotAdmitted", message, Wait.PATIENCE, admission.since)
    elif not admission.true:
        message = f"No router has admitted {named(route)}. Check that a router runs, and that its selectors match."
        yield Misconfiguration("RouteHasNoRouter", message, Wait.PATIENCE)


RULES = [
    Rules(SERVICE, Service, health=service_health),
    Rules(ROUTE, Route, health=route_health, sources=(not_admitted,)),
]
