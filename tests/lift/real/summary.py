"""summary.py LEAST_KERNELS REPORT...: counts what replay_launches has printed, and judges it.

With --settled for LEAST_KERNELS, it names the kernels that need not be tried again.
"""

import collections
import json
import statistics
import sys

FAULTS = ("differs", "fails")
MOST_SECONDS = 20


def percentile(values, share):
    return sorted(values)[int(share * (len(values) - 1))]


def main(least_kernels, *files):
    latest = {}
    for file in files:
        for line in map(json.loads, open(file)):
            latest[file, line["kernel"], line["source"]] = line
    lines = list(latest.values())
    faults = [x for x in lines if x["verdict"] in FAULTS or x.get("compiling", 0) > MOST_SECONDS]
    if least_kernels == "--settled":
        again = faults + [line for line in lines if line["verdict"] == "native fails"]
        return print(*{line["kernel"] for line in lines} - {line["kernel"] for line in again})
    counts = collections.Counter((line["verdict"], line["source"]) for line in lines)
    sources = sorted({source for _, source in counts})
    print(f"{'Lifted from':32}", *(f"  sm_{source}" for source in sources))
    for verdict in sorted({verdict for verdict, _ in counts}):
        print(f"{verdict:32}", *(f"{counts[verdict, source]:7}" for source in sources))
    same = [line for line in lines if line["verdict"] == "same"]
    launches = [line["launches"] for line in same]
    if launches:
        print(f"Launches that agree: {sum(launches)}; median {statistics.median(launches)} each")
    if shares := [line["coverage"] for line in lines if "coverage" in line]:
        print(f"Blocks reached in {len(shares)} kernels: median {statistics.median(shares):.0%}")
    for stage in ("lifting", "compiling"):
        seconds = [line[stage] for line in lines if stage in line] or [0]
        print(f"{stage}: median {statistics.median(seconds):.4f} s, longest {max(seconds):.1f} s")
    # A shorter time is mostly that of the launch.
    timed = [line for line in lines if line.get("native", 0) > 20]
    for source in sources if timed else []:
        ratios = [line["lifted"] / line["native"] for line in timed if line["source"] == source]
        figures = ", ".join(f"{percentile(ratios, share):.3f}" for share in (0.5, 0.9, 1))
        print(
            f"Time against native for {len(ratios)} from sm_{source}: median, 90%, worst {figures}"
        )
    for line in faults[:20]:
        print(f"sm_{line['source']} {line['verdict']}: {line['kernel'][:150]} {line.get('detail')}")
    return bool(faults) or min(counts["same", source] for source in sources) < int(least_kernels)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
