"""An agent sees a file with its keys masked. What it writes back must not lose them."""

from collections import Counter, defaultdict

from squadlab.errors import ToolError
from squadlab.values.masking import HIDDEN


def with_keys_back(real: str, seen: str, written: str) -> str:
    """`written`, with each masked line of `seen` as it is in `real`. No key can be moved."""
    if seen == real or HIDDEN not in written:
        return written
    originals = defaultdict(list)
    for shown, line in zip(seen.split("\n"), real.split("\n"), strict=False):
        if HIDDEN in shown:
            originals[shown.strip()].append(line.strip())
    lines = written.split("\n")
    for shown, count in Counter(line.strip() for line in lines if HIDDEN in line).items():
        if len(set(originals[shown])) == 1:
            originals[shown] = originals[shown][:1] * count
        if len(originals[shown]) != count:
            raise ToolError(
                f"{HIDDEN} stands for a real value, which this line would lose: {shown[:200]}\n"
                "Keep such lines as they are, or use edit_file on text beside the hidden part."
            )
    return "\n".join(
        line.replace(line.strip(), originals[line.strip()].pop(0)) if HIDDEN in line else line
        for line in lines
    )
