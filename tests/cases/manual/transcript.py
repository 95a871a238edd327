"""transcript.py PAGE: runs the commands in a page's `console` blocks, and checks what they print.

The lines that the page shows must come in order, among any others. In them `...` is any text, and a
number is any number, unless it is a line of a .c file or the block is marked `console exact`.
"""

import re
import subprocess
import sys
from pathlib import Path

SEPARATOR = "--- next command\n"


def commands(page):
    """Yields each command, the lines shown after it, and whether those are exact."""
    for exact, block in re.findall(r"^```console( exact)?\n(.*?)^```", page, re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command = re.match(r".*<<'EOF'\n(?s:.*?)\nEOF\n|(?:[^'\n]|'[^']*')*\n", step)[0]
            yield command, step[len(command) :].splitlines(), bool(exact)


def pattern(line, exact):
    def loosen(match):
        if match[0] == "...":
            return ".*"
        if match[0].isspace():
            return " +"
        return "(0x)?[0-9a-f]+" if match["number"] and not exact else re.escape(match[0])

    return re.sub(r"\.\.\.| +|\.c:\d+|(?P<number>0x[0-9a-f]+|\d+)|.", loosen, line.strip())


steps = list(commands(Path(sys.argv[1]).read_text()))
script = 'sudo() { "$@"; }\n' + "".join(f"printf -- '{SEPARATOR}'\n{step[0]}" for step in steps)
run = subprocess.run(["sh", "-c", f"exec 2>&1\n{script}"], stdout=subprocess.PIPE, text=True)
for (command, shown, exact), output in zip(steps, run.stdout.split(SEPARATOR)[1:], strict=True):
    lines = map(str.strip, output.splitlines())
    if output and not shown:
        sys.exit(f"$ {command}{output}--- it should print nothing")
    for line in shown:
        if line != "..." and not any(re.fullmatch(pattern(line, exact), at) for at in lines):
            sys.exit(f"$ {command}{output}--- no line is like: {line}")
print(f"{len(steps)} commands")
