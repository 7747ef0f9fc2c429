"""Markdown tables, printed a row at a time."""

from dataclasses import dataclass, field

HEADINGS = "Case|cudaverse|Transfers|Peer|Peer / ours|Target|Ours / floor|Device|Host|Notes"


@dataclass
class Row:
    """Times are in seconds and memory is in bytes."""

    case: str
    seconds: float | None = None
    transfer_seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    floor: float | None = None
    device_bytes: int = 0
    host_bytes: int = 0
    notes: list[str] = field(default_factory=list)
    failed: bool = False


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def size(count: float) -> str:
    if not count:
        return ""
    return f"{count / 1e6:.0f} MB" if count < 1e9 else f"{count / 1e9:.2f} GB"


def ratio(numerator: float | None, denominator: float | None) -> str:
    return f"{numerator / denominator:.2f}×" if numerator and denominator else ""


def verdict(value: float, target: float) -> str:
    return "met" if value <= target else "**missed**"


def print_cells(cells: list[str]) -> None:
    print(
        "|", " | ".join(" ".join(cell.replace("|", "/").split()) for cell in cells), "|", flush=True
    )


def print_heading(title: str) -> None:
    print(f"\n### {title}\n")
    print_cells(HEADINGS.split("|"))
    print("|---" * len(HEADINGS.split("|")) + "|", flush=True)


def print_row(row: Row) -> None:
    target = ""
    if row.target and row.seconds:
        target = f"{duration(row.target)} {verdict(row.seconds, row.target)}"
    print_cells(
        [
            row.case,
            "**FAILED**" if row.failed else duration(row.seconds),
            duration(row.transfer_seconds),
            f"{row.peer} {duration(row.peer_seconds)}",
            ratio(row.peer_seconds, row.seconds),
            target,
            ratio(row.seconds, row.floor),
            size(row.device_bytes),
            size(row.host_bytes),
            "; ".join(row.notes),
        ]
    )
