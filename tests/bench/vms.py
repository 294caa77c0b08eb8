"""What Java and JavaScript frames cost, and whether they agree with JFR's and --cpu-prof's."""
import ast
import collections
import functools
import json
import os
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import harness
import peers
from harness import WORKLOADS, Command, Options, Skip

RATE = 999
WARM_UP_SECONDS, WINDOW_SECONDS = 4, 4
CHURN_SECONDS = 20
SHOWN_FUNCTIONS = 10
TYPESCRIPT = Path("/usr/share/nodejs/typescript/lib")
Counts = collections.Counter[str]


def warm_cost(program: Command, record: Command) -> float:
    """The recorder's CPU time for each sample, after the program's code has stopped changing."""
    with harness.running(program) as target:
        time.sleep(1)
        with harness.running([*record, "-p", str(target)]) as recorder:
            time.sleep(WARM_UP_SECONDS)
            before = harness.process_cpu(recorder), harness.process_cpu(target)
            time.sleep(WINDOW_SECONDS)
            samples = (harness.process_cpu(target) - before[1]) * RATE
            return (harness.process_cpu(recorder) - before[0]) / samples


def recorders(options: Options) -> dict[str, Command]:
    record: Command = [options.prof, "record", "-F", str(RATE)]
    return {"native": [*record, "--no-managed-frames", "-o", "native.data"], "prof": record}


def compare_warm(options: Options, program: Command) -> None:
    runs = harness.alternate(options.rounds, {
        name: functools.partial(warm_cost, program, record)
        for name, record in recorders(options).items()})
    harness.compare("recorder, a sample", runs, lambda cost: cost, harness.seconds)


def compare_whole_runs(options: Options, program: Command) -> None:
    runs = harness.alternate(options.rounds, {
        name: functools.partial(harness.measure, [*record, "--", *program])
        for name, record in recorders(options).items()})
    harness.compare("target's time", runs, lambda run: run.wall, harness.seconds)
    harness.compare("target's CPU", runs, lambda run: run.children_cpu, harness.seconds)
    harness.compare("recorder, a sample", runs,
                    lambda run: run.own_cpu / (run.children_cpu * RATE), harness.seconds)
    whole = sorted(float(re.findall(r"([\d.]+)% whole", run.stderr)[-1]) for run in runs["prof"])
    harness.row("whole stacks", f"median {whole[len(whole) // 2]}%", f"lowest {whole[0]}%")


def count_right_chains(options: Options, program: Command, source: str, where: str) -> None:
    """Checks each sample of the busy thread against the comments in the workload's source."""
    with harness.running(program) as target:
        time.sleep(1)
        harness.measure([options.prof, "record", "-F", str(RATE), "-p", str(target),
                         "--duration", str(CHURN_SECONDS)])
    samples = harness.output([options.prof, "script", "--format", "json", "--frames", "managed",
                              "--where", where.format(pid=target)])
    checker: Command = [sys.executable, "-B", WORKLOADS.parent / "cli/managed_frames.py",
                        WORKLOADS / "managed" / source]
    said = subprocess.run(checker, input=samples, capture_output=True, text=True, check=False)
    counts: Counts = collections.Counter(ast.literal_eval(said.stdout.splitlines()[-1]))
    harness.row(f"{source} {program[-1]}", f"{counts['right'] / counts.total():.2%} right",
                f"{counts['wrong function']} wrong", f"{counts.total():,} samples")


def own_counts(options: Options, thread: str, left_out: str) -> Counts:
    """Samples by innermost function, without those in which the peer sees no managed frame."""
    counts: Counts = collections.Counter()
    text = harness.output([options.prof, "report", "--frames", "managed", "--format", "json",
                           "--where", thread, "--where", f"stack!~{left_out}"])
    for row in json.loads(text)["events"][0]["rows"]:
        if not row["keys"]["sym"].startswith("["):
            counts[row["keys"]["sym"].split(" [")[0]] += row["samples"]
    return counts


def print_shares(ours: Counts, peer: str, theirs: Counts) -> None:
    ranks = {name: rank for rank, (name, _) in enumerate(theirs.most_common(), 1)}
    for name, count in ours.most_common(SHOWN_FUNCTIONS):
        harness.row(re.sub(r"^([a-z]+\.)+", "", name)[-21:], f"prof {count / ours.total():.1%}",
                    f"{peer} {theirs[name] / theirs.total():.1%}, rank {ranks.get(name)}")


def compare_with_jfr(options: Options, jdk: Path, javac: Command) -> None:
    """JFR samples only threads that are running Java code, and not the JVM's or its stubs."""
    jfr = "-J-XX:StartFlightRecording=filename=run.jfr,jdk.ExecutionSample#period=2ms"
    harness.measure([options.prof, "record", "-e", "cpu-clock:u", "--", javac[0], jfr, *javac[1:]])
    text = harness.output([jdk / "bin/jfr", "print", "--events", "jdk.ExecutionSample",
                           "--stack-depth", "1", "run.jfr"])
    theirs = collections.Counter(re.findall(r'"main".*\n.*\n *stackTrace = \[\n *([^( ]+)\(', text))
    in_jvm = "^(JVM_|Java_|Unsafe_|[A-Za-z]*Runtime1?::|vtable chunks)"
    print_shares(own_counts(options, "comm=javac", in_jvm), "JFR", theirs)


def compare_with_cpu_prof(options: Options, tsc: Command) -> None:
    """--cpu-prof has a row of its own for the collector, and writes its file in exit()."""
    harness.measure([options.prof, "record", "--", tsc[0], "--cpu-prof",
                     "--cpu-prof-name=run.json", *tsc[1:]])
    profile = json.loads(Path("run.json").read_text())
    names = {node["id"]: node["callFrame"]["functionName"] or "(anonymous)"
             for node in profile["nodes"] if node["callFrame"]["url"]}
    theirs = collections.Counter(names[id] for id in profile["samples"] if id in names)
    ours = own_counts(options, "stack~^executeCommandLine", "CollectGarbage|^exit")
    print_shares(ours, "--cpu-prof", theirs)


def unpack_sources(jdk: Path) -> Command:
    """Returns a command that compiles the JDK's XML parser."""
    with zipfile.ZipFile(jdk / "lib/src.zip") as archive:
        names = [name for name in archive.namelist() if name.startswith("java.xml/")]
        archive.extractall("src", names)
    Path("files").write_text("".join(
        f"src/{name}\n" for name in names if "/xerces/" in name and name.endswith(".java")))
    return [jdk / "bin/javac", "-nowarn", "-d", "out", "--patch-module", "java.xml=src/java.xml",
            "@files"]


def run(options: Options) -> None:
    java, node = peers.in_toolchain("java", "java21"), peers.in_toolchain("node", "node24")
    if os.uname().machine != "x86_64" or not java or not node or not TYPESCRIPT.exists():
        raise Skip("needs x86-64, node-typescript, and java21 and node24 from install-toolchains")
    jdk = Path(java).resolve().parents[1]
    sources = list((WORKLOADS / "managed").glob("*.java"))
    subprocess.run([jdk / "bin/javac", "-d", "classes", *sources], check=True)
    print("native is prof with --no-managed-frames.")

    harness.heading("Tree.java, warm")
    compare_warm(options, [java, "-cp", "classes", "Tree"])
    harness.heading("tree.js, warm")
    compare_warm(options, [node, WORKLOADS / "managed/tree.js"])

    harness.heading("Chains under constant collection, deoptimisation and loading")
    for mode in ("churn", "unload"):
        count_right_chains(options, [java, "-cp", "classes", "Tree", mode], "Tree.java",
                           "comm=request-handler-of-the-shop-1")
        count_right_chains(options, [node, "--expose-gc", WORKLOADS / "managed/tree.js", mode],
                           "tree.js", "tid={pid}")

    harness.heading("javac on the JDK's XML parser, from its start")
    javac = unpack_sources(jdk)
    compare_whole_runs(options, javac)
    compare_with_jfr(options, jdk, javac)

    harness.heading("tsc on its own code, from its start")
    tsc: Command = [node, TYPESCRIPT / "tsc.js", "--allowJs", "--outDir", "out",
                    TYPESCRIPT / "tsc.js"]
    compare_whole_runs(options, tsc)
    compare_with_cpu_prof(options, tsc)
