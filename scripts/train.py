"""The same as `aeddqn train`."""

import sys

from aeddqn_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
