"""One module for each command. Each checks files and options before it imports TensorFlow."""
