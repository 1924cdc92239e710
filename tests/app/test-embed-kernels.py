#!/usr/bin/env python3
"""build-aux/embed-kernels.py on C23 source. usage: test-embed-kernels.py SOURCE-ROOT"""

import subprocess
import sys
import tempfile
from pathlib import Path

KERNEL = """\
static constexpr double SLOPE = 0.25;

/* Scales x. */
[[nodiscard]] [[gnu::hot]] static inline double
scale (double x, [[maybe_unused]] int mode) [[unsequenced]]
{
  return SLOPE * x;
}

static double
hot (void)
{
  return 0;
}

[[nodiscard]]
double
tw_leak (double x)
{
  return scale (x, 0);
}
"""
OP = """\
static void
compute (TwOpContext *call)
{
  tw_leak (1);
}

const TwOp tw_ops_leak[] = {
  { .name = "Leak", .compute = compute },
};
"""
# Refers to a function that is static in another file.
OP_WITHOUT_KERNEL = 'const TwOp tw_ops_other[] = {\n  { .name = "Other", .compute = scale },\n};\n'


def run_script(op_source):
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        for name, text in (("kernels/reference/leak.c", KERNEL), ("engine/ops/leak.c", op_source)):
            (root / name).parent.mkdir(parents=True)
            (root / name).write_text(text)
        command = [
            sys.executable,
            Path(sys.argv[1]) / "build-aux/embed-kernels.py",
            root,
            root / "out.c",
            root / "out.d",
        ]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        return (root / "out.c").read_text() if process.returncode == 0 else process.stderr


output = run_script(OP)
checks = {
    "constexpr constant": '1, "static constexpr double SLOPE = 0.25;"' in output,
    "attributes after a comment": r'3, "/* Scales x. */\n[[nodiscard]] [[gnu::hot]] static inline double' in output,
    "attribute on its own line": r'"[[nodiscard]]\ndouble\ntw_leak' in output,
    "attribute is not a reference": "hot (void)" not in output,
    "static after an attribute": "found no function that computes Other" in run_script(OP_WITHOUT_KERNEL),
}
print(f"1..{len(checks)}")
for number, (name, passed) in enumerate(checks.items(), start=1):
    print(f"{'ok' if passed else 'not ok'} {number} {name}")
