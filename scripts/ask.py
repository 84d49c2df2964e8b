"""The same as `aeddqn ask`."""

import sys

from aeddqn_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["ask", *sys.argv[1:]]))
