"""Fails if a function that every processor may run holds AVX instructions.

The solver is compiled once for each vector width, and the linker keeps one copy of each inline
function that those builds share. Give this the linked module, with its symbols.
"""

import platform
import re
import subprocess
import sys

# A wide build's namespace in a mangled name, or a copy that GCC made for one object file alone.
OWN = re.compile(r"4avx2|6avx512|\.(isra|constprop|part)\.")
# Only instructions of AVX and its successors start with v, or with k for AVX-512's masks.
WIDE = re.compile(r"^ *\w+:\t[vk]", re.MULTILINE)


def wide_functions(module):
    command = ["objdump", "--disassemble", "--no-show-raw-insn", module]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    _, *parts = re.split(r"^\w+ <(.+)>:$", listing, flags=re.MULTILINE)
    return [name for name, body in zip(parts[::2], parts[1::2], strict=True) if WIDE.search(body)]


if __name__ == "__main__" and platform.machine() == "x86_64":
    names = wide_functions(sys.argv[1])
    if not any(map(OWN.search, names)):
        sys.exit("Found no wide build. Was the module stripped?")
    if shared := [name for name in names if not OWN.search(name)]:
        sys.exit("\n".join(["These shared functions hold AVX instructions:", *shared]))
    print(f"AVX instructions stand only in the wide builds' own {len(names)} functions.")
