"""scripts/check_includes.py on small trees, each of which breaks one rule."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "check_includes.py"


def including(*names):
    return "".join(f'#include "{name}"\n' for name in names)


SOUND = {
    "include/cudaverse.h": including("base/a.h"),
    "kernels/device/context.cuh": "#include <cuda_runtime.h>\n" + including("device/a.h"),
    "kernels/pca/pca.cu": including("kernels/device/context.cuh", "methods/pca/pca.h"),
    "src/base/a.c": including("a.h") + '/* exit(1) */ char *s = "stderr"; snprintf(s);',
    "src/base/a.h": '/*\n#include "cli/a.h"\n*/',
    "src/cli/a.h": including("cudaverse.h") + "exit(puts(s));",
    "src/device/a.h": including("base/a.h"),
    "src/io/store/a.h": including("methods/stage/stage.h"),
    "src/io/store/b.h": "",
    "src/io/text/a.h": including("io/store/a.h"),
    "src/io/text/b.h": "",
    "src/methods/pca/pca.h": including("methods/stage/stage.h"),
    "src/methods/stage/stage.h": including("device/a.h"),
    "tests/methods/pca/test_pca.c": including("methods/pca/pca.h") + "puts(s);",
}


def check(changes):
    with tempfile.TemporaryDirectory() as root:
        for name, text in (SOUND | changes).items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text)
        command = [sys.executable, SCRIPT, root]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class CheckIncludes(unittest.TestCase):
    def assert_fails(self, path, text, words):
        result = check({path: text})
        self.assertEqual(result.returncode, 1)
        self.assertIn(words, result.stdout)
        self.assertIn("\n1 problems", result.stdout)

    def test_a_sound_tree_passes(self):
        result = check({})
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_an_upward_include(self):
        self.assert_fails("src/base/b.c", including("device/a.h"), "upward from base to device")
        self.assert_fails("src/base/b.c", including("../cli/a.h"), "upward from base to cli")
        self.assert_fails("src/io/b.c", "#include <cudaverse.h>", "upward from io to engine")
        self.assert_fails("kernels/device/b.cu", including("methods/stage/stage.h"), "to methods")

    def test_a_circle_of_files(self):
        result = check({"src/base/a.c": including("b.h"), "src/base/b.h": including("a.h")})
        self.assertEqual(result.returncode, 1)
        self.assertIn("a circle of files: src/base/", result.stdout)

    def test_a_circle_of_folders(self):
        self.assert_fails("src/io/store/b.h", including("io/text/b.h"), "a circle of folders: io/")

    def test_a_stage_is_private(self):
        for path in "src/cli/b.c", "src/methods/svd/b.c", "kernels/svd/b.cu", "bench/b.c":
            self.assert_fails(path, including("methods/pca/pca.h"), "private to the stage pca")

    def test_cuda_stays_in_kernels(self):
        self.assert_fails("src/device/b.c", "#include <cublas_v2.h>", "belong in kernels/")
        self.assert_fails("src/cli/b.c", including("kernels/device/context.cuh"), "in kernels/")
        self.assert_fails("src/device/b.cpp", "", "C++ belongs in kernels/")

    def test_only_the_command_line_prints_or_exits(self):
        for code in 'printf("a")', 'fputs("a", stderr)', "write(2, s, 1)", "exit(1)", "_exit (1)":
            self.assert_fails("src/io/b.c", code, "only src/cli prints or exits")

    def test_every_folder_is_a_layer(self):
        self.assert_fails("src/extras/b.c", "", "is in none of the layers")


if __name__ == "__main__":
    unittest.main()
