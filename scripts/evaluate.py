"""The same as `aeddqn evaluate`."""

import sys

from aeddqn_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
