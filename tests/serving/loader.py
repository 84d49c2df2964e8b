"""A program that runs a SavedModel through TensorFlow's C++ loader, with the standard library alone.

    python -I -S loader.py LIBRARY VERSION_FOLDER

It answers each pickled `(method, arguments)` on standard input with a pickled `(result, error)`.
A tensor is `(dtype, shape, data)`, and the data is bytes, or a list of bytes for text.
"""

import ctypes
import math
import pickle
import sys
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p

STRING, STRING_SIZE = 7, 24  # TF_STRING and sizeof(TF_TString).


class Port(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t))


class Pointer(c_void_p):
    """Unlike its base, it is not turned into an int when a function returns it."""


class Session:
    def __init__(self, library, folder):
        self._library = ctypes.CDLL(library)
        self._status, self._graph = self._call("NewStatus"), self._call("NewGraph")
        options, tags = self._call("NewSessionOptions"), (c_char_p * 1)(b"serve")
        arguments = options, None, folder.encode(), tags, 1, self._graph, None
        self._session = self._checked("LoadSessionFromSavedModel", *arguments)

    def version(self):
        return self._call("Version", returns=c_char_p).decode()

    def modules(self):
        return {name.partition(".")[0] for name in sys.modules}

    def kernels(self, operation):
        """A serialised `KernelList`."""
        found = self._checked("GetRegisteredKernelsForOp", operation.encode(), returns=ctypes.POINTER(Buffer))
        return ctypes.string_at(found.contents.data, found.contents.length)

    def run(self, feeds, fetches):
        tensors = (Pointer * len(feeds))(*(self._tensor(*x) for x in feeds.values()))
        results = (Pointer * len(fetches))()
        inputs = self._ports(feeds), tensors, len(feeds)
        outputs = self._ports(fetches), results, len(fetches)
        self._checked("SessionRun", self._session, None, *inputs, *outputs, None, 0, None)
        return [self._read(result) for result in results]

    def _call(self, name, *arguments, returns=Pointer):
        function = self._library[f"TF_{name}"]
        function.restype = returns
        return function(*arguments)

    def _checked(self, name, *arguments, returns=Pointer):
        result = self._call(name, *arguments, self._status, returns=returns)
        if self._call("GetCode", self._status, returns=c_int):
            raise RuntimeError(self._call("Message", self._status, returns=c_char_p).decode(errors="replace"))
        return result

    def _ports(self, names):
        parts = [name.encode().split(b":") for name in names]
        ports = [Port(self._call("GraphOperationByName", self._graph, name), int(at)) for name, at in parts]
        return (Port * len(ports))(*ports)

    def _strings(self, tensor, count):
        start = self._call("TensorData", tensor).value
        return [c_void_p(start + STRING_SIZE * index) for index in range(count)]

    def _tensor(self, dtype, shape, data):
        size = c_size_t(len(data) * (STRING_SIZE if dtype == STRING else 1))
        tensor = self._call("AllocateTensor", dtype, byref((c_int64 * len(shape))(*shape)), len(shape), size)
        if dtype == STRING:
            for place, text in zip(self._strings(tensor, len(data)), data, strict=True):
                self._call("StringInit", place)
                self._call("StringCopy", place, text, c_size_t(len(text)))
        else:
            ctypes.memmove(self._call("TensorData", tensor), data, len(data))
        return tensor

    def _read(self, tensor):
        dtype, rank = (self._call(name, tensor, returns=c_int) for name in ("TensorType", "NumDims"))
        shape = [self._call("Dim", tensor, axis, returns=c_int64) for axis in range(rank)]
        if dtype == STRING:
            places = self._strings(tensor, math.prod(shape))
            return dtype, shape, [self._bytes("StringGetDataPointer", "StringGetSize", x) for x in places]
        return dtype, shape, self._bytes("TensorData", "TensorByteSize", tensor)

    def _bytes(self, start, size, owner):
        return ctypes.string_at(self._call(start, owner), self._call(size, owner, returns=c_size_t))


def main():
    session = Session(*sys.argv[1:])
    while sys.stdin.buffer.peek():
        method, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(session, method)(*arguments), None
        except RuntimeError as error:
            reply = None, str(error)
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
