"""The measurements of the HTML page; docs/performance.md gives the method."""
import json
import random
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Broken, run, seconds
from table import Row
from workloads import ROOT, SONDE

SAMPLES, THREADS, SAMPLES_PER_STACK, DEPTH, FUNCTIONS = 1_000_000, 8, 50, 30, 5_000
DRAWN = "ask:new Promise(done => requestAnimationFrame(() => done(performance.now())))"
CHOSEN = ("ask:window.report.then(report => { const start = performance.now();"
          " report.select({ from: 1000, to: 3000 }); return performance.now() - start; })")


def scenario(samples: int) -> Iterator[str]:
    """Each stack branches off an earlier one, and few of them get most of the samples."""
    chance = random.Random(1)
    stacks = [["main"]]
    while len(stacks) < samples // SAMPLES_PER_STACK:
        shared = chance.choice(stacks)[:chance.randrange(DEPTH // 2, DEPTH)]
        stacks.append(shared + [f"f{chance.randrange(FUNCTIONS)}:{chance.randrange(1, 9)}"
                                for _ in range(DEPTH - len(shared))])
    texts = [" ".join(stack) for stack in stacks]
    for sample in range(samples):
        if sample % 50 == 0:
            yield f"thread 100 {100 + chance.randrange(THREADS)} prog\n"
        if sample % 50_000 == 0:
            yield "flush\n"
        yield f"sample 1 {texts[int(len(texts) * chance.random() ** 3)]}\n"


def write_recording(path: str, samples: int) -> None:
    with open("scenario.txt", "w") as text:
        text.writelines(scenario(samples))
    run(["sh", "-c", '"$0" < scenario.txt > "$1"', str(ROOT / "build/tests/scenario/make-recording"), path])


def million_samples(rounds: int) -> Iterator[Row]:
    write_recording("million.data", SAMPLES)
    writing = seconds([SONDE, "report", "-i", "million.data", "--html", "million.html"])
    looks = [json.loads(run([str(ROOT / "tests/drivers/drive-browser"), "million.html", DRAWN, "read:#amount", CHOSEN],
                            keep_output=True)) for _ in range(rounds)]
    if f"{SAMPLES:,} samples" not in looks[0][1][0]:
        raise Broken(f"the page shows {looks[0][1]}")
    yield Row("a page of a million samples opens in", "{:.2f} s", statistics.median(look[0] for look in looks) / 1000,
              ("<", 2), note=f"{Path('million.html').stat().st_size / 1e6:.1f} MB, written in {writing:.1f} s")
    yield Row("  choosing a time takes", "{:.2f} s", statistics.median(look[2] for look in looks) / 1000)


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {"page": million_samples}
