"""The steps of the demo: stage the faults, watch, repair some, explain the rest. Each waits for eventwatch's answer."""

from collections.abc import Sequence

from eventwatch.demo.api import Json
from eventwatch.demo.backups import stage_backups
from eventwatch.demo.cluster import DemoCluster
from eventwatch.demo.errors import DemoError
from eventwatch.demo.launcher import DaemonOutput, Launcher
from eventwatch.demo.scenarios import cassandra, job, lost_node, migration, replication
from eventwatch.demo.scenarios.scenario import Scenario, Staged
from eventwatch.demo.screen import Screen
from eventwatch.demo.simulator import Simulator

SCENARIOS = (migration.SCENARIO, job.SCENARIO, replication.SCENARIO, cassandra.SCENARIO, lost_node.SCENARIO)
PATIENCE = ("--patience", "2s")


class Walkthrough:
    def __init__(self, cluster: DemoCluster, launcher: Launcher, screen: Screen) -> None:
        self._cluster = cluster
        self._launcher = launcher
        self._screen = screen

    def play(self, scenarios: Sequence[Scenario]) -> None:
        self._screen.say(
            "No operator runs here: the objects of MTC, VolSync and cass-operator are staged, as are two Nodes and a "
            "storage driver. The Events come from Kubernetes' own controllers, and the findings from the real daemon. "
            "It usually gives trouble a minute to pass by itself; here it waits 2 s."
        )
        self._cluster.define(kind for scenario in scenarios for kind in scenario.custom_kinds)
        simulator = Simulator(self._cluster)
        faults = [(scenario, scenario.stage(simulator)) for scenario in scenarios]
        # On an existing cluster, other people's operations are left out.
        namespaces = dict.fromkeys(owner["metadata"]["namespace"] for _, staged in faults for owner in staged.owners)
        scope = [word for namespace in namespaces for word in ("-n", namespace)] if self._cluster.shared else []
        daemon = self._start_daemon(scope)
        for number, (scenario, staged) in enumerate(faults, 1):
            self._show_findings(number, scenario, staged, daemon)
        self._show_raw_line(*faults[0], daemon)
        self._repair([staged for _, staged in faults], daemon)
        self._ask("Ask what is still wrong, with no daemon needed", "explain", *(scope or ["-A"]), *PATIENCE)
        owner = next(staged.owners[0] for _, staged in faults if not staged.repair)
        name = f"{owner['kind'].lower()}/{owner['metadata']['name']}"
        self._ask("Ask about one operation", "explain", name, "-n", owner["metadata"]["namespace"], *PATIENCE)
        self._show_conditions(faults)
        # On an existing cluster, staged backups could be taken for real ones.
        if not self._cluster.shared:
            stage_backups(simulator)
            self._ask("With a Velero Schedule staged too: is the data backed up?", "coverage", "-A", *PATIENCE)

    def _start_daemon(self, scope: list[str]) -> DaemonOutput:
        args = ["run", *PATIENCE, "--report", "conditions", *scope]
        self._screen.gap()
        self._screen.command("eventwatch", *args)
        return DaemonOutput(self._launcher.start(*args))

    def _show_findings(self, number: int, scenario: Scenario, staged: Staged, daemon: DaemonOutput) -> None:
        self._screen.heading(f"{number}. {scenario.title}")
        self._screen.say(scenario.description)
        causes = set()
        for owner in staged.owners:
            causes |= {daemon.wait_for(**_keys_of(owner), **expected)["causeId"] for expected in scenario.expected}
            lines = daemon.lines(**_keys_of(owner))
            self._screen.owner(lines[0])
            for line in lines:
                self._screen.finding(line, message=owner is staged.owners[0])
        if len(staged.owners) > 1:
            if len(causes) > 1:
                raise DemoError(f"operations with one cause got {len(causes)} different causeIds")
            self._screen.say(f"All have causeId {causes.pop()}. Grouped by that, they are one notification.")

    def _show_raw_line(self, scenario: Scenario, staged: Staged, daemon: DaemonOutput) -> None:
        self._screen.heading("Each finding is one JSON line on stdout, for your log store")
        self._screen.raw(daemon.wait_for(**_keys_of(staged.owners[0]), **scenario.expected[0]))

    def _repair(self, faults: list[Staged], daemon: DaemonOutput) -> None:
        self._screen.heading("Repairs")
        repairs = [(staged.owners, staged.repair) for staged in faults if staged.repair]
        for _, repair in repairs:
            repair.make()
        for owners, repair in repairs:
            self._screen.say(repair.description)
            for opened in [line for owner in owners for line in daemon.lines(**_keys_of(owner), findingState="open")]:
                resolved = daemon.wait_for(findingId=opened["findingId"], findingState="resolved")
                self._screen.finding(resolved, message=False)

    def _ask(self, heading: str, *args: str) -> None:
        self._screen.heading(heading)
        self._screen.command("eventwatch", *args)
        answer = self._launcher.ask(args, width=self._screen.width, colour=self._screen.colour)
        self._screen.output(answer)

    def _show_conditions(self, faults: list[tuple[Scenario, Staged]]) -> None:
        written = [(staged.owners[0], scenario.conditions) for scenario, staged in faults if scenario.conditions]
        if written:
            self._screen.heading("--report conditions has put the answer where `kubectl describe` shows it")
        for owner, types in written:
            self._screen.say(f"{owner['kind']} {owner['metadata']['namespace']}/{owner['metadata']['name']}")
            self._screen.conditions([self._written_condition(owner, wanted) for wanted in types])

    def _written_condition(self, owner: Json, wanted: str) -> Json:
        def find() -> Json | None:
            now = self._cluster.read(owner).get("status", {}).get("conditions", [])
            new = (condition for condition in now if condition not in owner["status"]["conditions"])
            return next((condition for condition in new if condition["type"] == wanted), None)

        return self._cluster.wait(f"eventwatch to write the condition {wanted} of the {owner['kind']}", find)


def _keys_of(owner: Json) -> Json:
    """The keys by which a line names this owner."""
    metadata = owner["metadata"]
    return {"ownerKind": owner["kind"], "ownerNamespace": metadata["namespace"], "ownerName": metadata["name"]}
