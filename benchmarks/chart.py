"""Turns race results into a Markdown table and a chart: `python benchmarks/chart.py results.json chart.svg`."""

import argparse
import json
import math
from html import escape
from pathlib import Path

PEERS = {"llvmpipe": "llvmpipe", "lavapipe": "lavapipe", "pocl": "PoCL", "intel": "Intel"}
WIDTH, LEFT, RIGHT, TOP, ROW = 640, 120, 50, 50, 20
TICKS = (0.5, 1, 2, 4, 8, 16, 32)
WIN, LOSS = "#2a78d6", "#d03b3b"


def speedup(times: dict[str, float]) -> float:
    return min(times[peer] for peer in PEERS if peer in times) / times["shdr"]


def table(results: dict[str, dict]) -> str:
    peers = [peer for peer in PEERS if any(peer in result["ms"] for result in results.values())]
    heads = ["workload", "shdr", *map(PEERS.get, peers), "speed-up", "first call, s", "its speed-up"]
    rows = [heads, ["---", *["---:"] * (len(heads) - 1)]]
    for name, result in results.items():
        times, firsts = result["ms"], result["first_s"]
        figures = [*map(times.get, ("shdr", *peers)), speedup(times), firsts["shdr"], speedup(firsts)]
        rows.append([name, *("-" if figure is None else f"{figure:.2f}" for figure in figures)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def chart(results: dict[str, dict[str, float]]) -> str:
    """Bars on a logarithmic axis, from the line where shdr and the fastest peer are equal."""

    def x(ratio: float) -> float:
        share = math.log(min(max(ratio, TICKS[0]), TICKS[-1]) / TICKS[0], TICKS[-1] / TICKS[0])
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    bottom = TOP + ROW * len(results)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 15}">',
        "<style>text { font: 12px sans-serif }</style>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="20" style="font-weight: bold">How many times as fast as the fastest peer</text>',
    ]
    for tick in TICKS:
        parts.append(f'<path d="M{x(tick)} {TOP - 5}V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(tick)}" y="{TOP - 10}" text-anchor="middle" fill="#555">{tick}x</text>')
    for row, name in enumerate(sorted(results, key=lambda name: -speedup(results[name]))):
        ratio, y = speedup(results[name]), TOP + ROW * row
        start, end = sorted([x(1), x(ratio)])
        parts.append(f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>')
        parts.append(f'<path d="M{start} {y + 10}H{end}" stroke-width="13" stroke="{WIN if ratio >= 1 else LOSS}"/>')
        parts.append(f'<text x="{end + 5}" y="{y + 14}">{ratio:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="from race.py --json")
    parser.add_argument("chart", type=Path)
    options = parser.parse_args()
    results = json.loads(options.results.read_text())
    options.chart.write_text(chart({name: result["ms"] for name, result in results.items()}))
    print(table(results))


if __name__ == "__main__":
    main()
