"""Results as Markdown."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from string import Template

from benchmarks import chart
from benchmarks.race import BARE, FLOOR, FORMATS, HEADLINES, LONG, OURS, RECORDED, STREAMS, TURNS

_PACKAGES = (
    *("msgspec", "cbor2", "zlib-ng", "pybase64", "botocore", "aiobotocore", "anthropic"),
    "strands-agents",
    *("pydantic-ai-slim", "msgpack", "ormsgpack", "orjson", "jiter"),
    *("openai", "google-genai", "lm15", "martian-linguafranca"),
)
_LEVEL = 0.95  # A ratio nearer to 1 than this is within the noise.


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def by_race(run):
    """The seconds for each unit, by job and workload, then by runner."""
    races = {}
    for row in run["rows"]:
        races.setdefault((row["job"], row["workload"]), {})[row["runner"]] = (
            row["seconds"] / row["count"]
        )
    return races


def ratio(times, peer):
    return times[peer] / times[OURS]


def shown(value):
    return f"{value:.1f}x" if value >= 2 else f"{value:.2f}x"


def micros(seconds):
    return f"{seconds * 1e6:.2f}"


def job_tables(compiled, pure, units):
    sections = []
    for job in dict.fromkeys(job for job, _ in compiled):
        races = [race for race in compiled if race[0] == job]
        peers = dict.fromkeys(peer for race in races for peer in compiled[race] if peer != OURS)
        rows = [
            [
                race[1],
                f"{micros(compiled[race][OURS])} / {micros(pure[race][OURS])}",
                *(
                    f"{shown(ratio(compiled[race], peer))} / {shown(ratio(pure[race], peer))}"
                    if peer in compiled[race]
                    else ""
                    for peer in peers
                ),
            ]
            for race in races
        ]
        heading = ["Workload", f"µs per {units[job]}", *(f"Against {peer}" for peer in peers)]
        sections.append(f"### {job}\n\n{table(heading, rows)}")
    return "\n\n".join(sections)


def losses(compiled):
    rows = [
        [job, workload, peer, shown(ratio(times, peer))]
        for (job, workload), times in compiled.items()
        for peer in times
        if peer != FLOOR and ratio(times, peer) < _LEVEL
    ]
    return table(["Job", "Workload", "Peer", "Our speed"], rows)


def other_interpreter(run):
    if run is None:
        return ""
    rows = [
        [
            job,
            micros(times[OURS]),
            ", ".join(f"{shown(ratio(times, peer))} {peer}" for peer in times if peer != OURS),
        ]
        for (job, _), times in by_race(run).items()
    ]
    body = table(["Job", "µs per event or message", "Against"], rows)
    return f"\nThe same jobs, compiled, on Python {run['python']}:\n\n{body}\n"


def resource_tables(resources):
    memory = [
        [
            row["workload"],
            *(f"{row[name] / 1024:,.0f}" for name in ("message", "peak")),
            shown(row["peak"] / row["message"]),
            f"{row['peer_peak'] / 1024:,.0f}",
        ]
        for row in resources["memory"]
    ]
    processes = [
        [row["job"], f"{row['ours'] * 1e3:.0f}", row["peer"], f"{row['theirs'] * 1e3:.0f}"]
        for row in resources["processes"]
    ]
    loopback = [
        [
            row["scenario"],
            f"{row['stock_us']:.1f}",
            f"{row['accelerated_us']:.1f}",
            shown(row["stock_us"] / row["accelerated_us"]),
        ]
        for row in resources["loopback"]
    ]
    return {
        "memory": table(
            [
                "Workload",
                "Message, KiB",
                "Peak, KiB",
                "Peak over message",
                "botocore + json peak, KiB",
            ],
            memory,
        ),
        "processes": table(["Job", "ms", "Peer", "ms"], processes),
        "loopback": table(["Arrival", "Stock, µs", "Accelerated, µs", "Gain"], loopback),
    }


def headline_figures(fast, slow, resources):
    def cell(job, workload, peer, run=fast):
        return shown(ratio(run[job, workload], peer)) if (job, workload) in run else ""

    sizes = ("5 messages", "201 messages", "1,001 messages")
    turns = [
        [name, peer, *(cell(job, size, peer) for size in sizes), cell(job, sizes[1], peer, slow)]
        for name, job, peer in TURNS
    ]
    streams = [
        [name, peer]
        + [f"{cell(job, each, peer)} ({cell(job, each, BARE)})" for each in (RECORDED, LONG)]
        + [cell(job, LONG, peer, slow)]
        for name, job, peer in STREAMS
    ]
    formats = [
        [name, peer, *(cell(job, f"{count} messages", peer) for count in ("4", "400", "4,000"))]
        for name, job, peer in FORMATS
    ]
    _, job, peer = TURNS[0]
    paced = next(row for row in resources["loopback"] if "apart" in row["scenario"])
    return Template(Path(__file__).with_name("headline.md").read_text("utf-8").strip()).substitute(
        turns=table(["API", "Against", *sizes, "Pure Python, 201"], turns),
        streams=table(["API", "Against", "Real recordings", LONG, "Pure Python, 5,000"], streams),
        formats=table(["Format", "Against", "4 messages", "400", "4,000"], formats),
        tls_short=cell(job, f"{sizes[0]}, over TLS", peer),
        tls_long=cell(job, f"{sizes[2]}, over TLS", peer),
        paced=shown(paced["stock_us"] / paced["accelerated_us"]),
    )


def write(root, compiled, pure, other, resources):
    fast, slow = by_race(compiled), by_race(pure)
    headlines = [
        (name, peer, ratio(fast[job, workload], peer), ratio(slow[job, workload], peer))
        for job, workload, peer, name in HEADLINES
    ]
    chart.draw(root / "docs" / "benchmarks.png", headlines)
    headline = headline_figures(fast, slow, resources)
    page = Template(Path(__file__).with_name("page.md").read_text("utf-8")).substitute(
        resource_tables(resources),
        headline=headline,
        other=other_interpreter(other),
        losses=losses(fast),
        jobs=job_tables(fast, slow, {row["job"]: row["unit"] for row in compiled["rows"]}),
        machine=f"{compiled['cpu']}, {os.cpu_count()} cores, {platform.system()}",
        python=compiled["python"],
        versions=", ".join(f"{name} {version(name)}" for name in _PACKAGES),
    )
    (root / "docs" / "benchmarks.md").write_text(page, "utf-8")
    readme = root / "README.md"
    marked = re.compile(r"(?<=<!-- make bench -->\n).*?(?=\n<!-- end -->)", re.DOTALL)
    readme.write_text(marked.sub(lambda _: headline, readme.read_text("utf-8")), "utf-8")
