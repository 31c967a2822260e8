"""Draws the end of a trace as the manual's picture: slices on their tracks, and the arrows."""

import argparse
import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

Event = dict[str, Any]
Track = tuple[int, int]

LEFT, WIDTH, ROW = 130, 850, 22
COLOURS = ["#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#76b7b2", "#edc948", "#9c755f"]


class Picture:
    def __init__(self, events: list[Event], executions: int) -> None:
        runs = [e for e in events if e.get("cat") == "operation" and e["name"] == "Execute"]
        runs = sorted(runs, key=lambda run: float(run["ts"]))[-executions:]
        self.start: float = runs[0]["ts"] - 100
        self.end: float = runs[-1]["ts"] + runs[-1]["dur"] + 200
        self.events = [
            e
            for e in events
            if "ts" in e and e["ts"] < self.end and e["ts"] + e.get("dur", 0) > self.start
        ]
        self.names = {track(e): e["args"]["name"] for e in events if e["name"] == "thread_name"}
        self.tracks = sorted({track(e) for e in self.events if e["ph"] == "X"})
        self.kernels = sorted({e["name"] for e in self.events if e["cat"] == "kernel"})
        self.bottom = 3 * ROW * len(self.tracks)
        size = f"0 0 {LEFT + WIDTH + 10} {self.bottom + 2 * ROW}"
        style = "font: 12px sans-serif; background: white"
        self.root = ElementTree.Element(
            "svg", xmlns="http://www.w3.org/2000/svg", viewBox=size, style=style
        )

    def add(self, tag: str, text: str = "", **attributes: float | str) -> None:
        values = {k: v if isinstance(v, str) else f"{v:.1f}" for k, v in attributes.items()}
        ElementTree.SubElement(self.root, tag, values).text = text

    def x(self, time: float) -> float:
        return LEFT + WIDTH * min(max((time - self.start) / (self.end - self.start), 0), 1)

    def y(self, event: Event) -> float:
        row = 1.5 if event["cat"] == "kernel" else 0.5
        return ROW * (3 * self.tracks.index(track(event)) + row)

    def colour(self, kernel: str) -> str:
        return COLOURS[self.kernels.index(kernel) % len(COLOURS)]

    def draw_slice(self, event: Event) -> None:
        x, y = self.x(event["ts"]), self.y(event)
        width = max(self.x(event["ts"] + event["dur"]) - x, 0.3)
        if event["cat"] == "kernel":
            self.add("rect", x=x, y=y, width=width, height=ROW, fill=self.colour(event["name"]))
            return
        self.add("rect", x=x, y=y, width=width, height=ROW, fill="#ddd", stroke="#888")
        label = f"{event['name']} {event.get('args', {}).get('commands', '')}"
        if width > 7 * len(label):
            self.add("text", label, x=x + 4, y=y + 15)

    def draw(self) -> bytes:
        for place, each in enumerate(self.tracks):
            self.add("text", self.names.get(each, "host thread"), x=4, y=ROW * (3 * place + 1.2))
        for event in self.events:
            if event["ph"] == "X":
                self.draw_slice(event)
        tails = {e["id"]: e for e in self.events if e["ph"] == "s"}
        for head in self.events:
            if head["ph"] == "f" and head["id"] in tails:
                tail = tails[head["id"]]
                x, y = self.x(head["ts"]), self.y(head) + ROW / 2
                start = {"x1": self.x(tail["ts"]), "y1": self.y(tail) + ROW / 2}
                self.add("line", "", x2=x, y2=y, stroke="black", **start)
                self.add("circle", cx=x, cy=y, r=3)
        for place, kernel in enumerate(self.kernels):
            x, y = LEFT + WIDTH * place / len(self.kernels), self.bottom + ROW / 2
            self.add("rect", x=x, y=y, width=10, height=10, fill=self.colour(kernel))
            self.add("text", kernel, x=x + 14, y=y + 10)
        self.add("text", f"{(self.end - self.start) / 1000:.1f} ms", x=4, y=self.bottom + ROW)
        return bytes(ElementTree.tostring(self.root)) + b"\n"


def track(event: Event) -> Track:
    return event["pid"], event["tid"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--executions", type=int, default=4, help="how many of the last to show")
    options = parser.parse_args()
    events = json.loads(options.trace.read_bytes())
    options.picture.write_bytes(Picture(events, options.executions).draw())


if __name__ == "__main__":
    main()
