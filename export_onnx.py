"""`python export_onnx.py CHECKPOINT --out MODEL` is `bicap export`."""

import sys

from bicap.main import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
