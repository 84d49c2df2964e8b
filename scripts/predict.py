"""The same as `aeddqn predict`."""

import sys

from aeddqn_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
