"""A stand-in for TF Serving's REST API, by the rules at https://www.tensorflow.org/tfx/serving/api_rest."""

import base64
import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import tensorflow as tf

from .runtime import RefusedError

ROUTE = re.compile(r"/v1/models/(?P<name>[^/:]+)(/versions/(?P<version>\d+))?(?P<verb>:predict)?")
JSON_TYPES = {
    tf.string: (str, bytes),
    tf.bool: (bool,),
    tf.int32: (int,),
    tf.float32: (int, float),
    tf.float64: (int, float),
}


@contextlib.contextmanager
def serve(runtimes):
    """Serve `{model name: Runtime}` on loopback, and yield the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.respond(None, _status)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.respond(":predict", lambda runtime: _predict(runtime, json.loads(body, object_hook=_binary)))

        def respond(self, verb, work):
            route = ROUTE.fullmatch(self.path)
            runtime = route and route["verb"] == verb and runtimes.get(route["name"])
            if not runtime or route["version"] not in (None, runtime.version.name):
                code, reply = 404, {"error": f"Servable not found for request: {self.path}"}
            else:
                try:
                    code, reply = 200, work(runtime)
                except (RefusedError, ValueError) as error:
                    code, reply = 400, {"error": str(error)}
            self.send_response(code)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def _status(runtime):
    status = {"error_code": "OK", "error_message": ""}
    return {"model_version_status": [{"version": runtime.version.name, "state": "AVAILABLE", "status": status}]}


def _predict(runtime, request):
    name = request.get("signature_name", "serving_default")
    _require(name in runtime.signatures, f"No signature {name}")
    _require(("instances" in request) != ("inputs" in request), "Give either instances or inputs")
    specs = runtime.signatures[name].inputs

    def named(value):
        given = value if isinstance(value, dict) else {next(iter(specs)): value}
        _require(given.keys() == set(specs), f"The inputs are {sorted(specs)}")
        return given

    if "inputs" in request:
        inputs = named(request["inputs"])
    else:
        _require(request["instances"], "No values in instances")
        inputs = {key: [named(row)[key] for row in request["instances"]] for key in specs}
    for key, value in inputs.items():
        allowed = JSON_TYPES[tf.as_dtype(specs[key].dtype)]
        _require(all(type(x) in allowed for x in np.array(value, object).flat), f"{key} is not of its type")

    # Every signature has several outputs, so the rule for a lone output is left out.
    outputs = {key: value.tolist() for key, value in runtime(name, **inputs).items()}
    if "inputs" in request:
        return {"outputs": outputs}
    return {"predictions": [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]}


def _binary(value):
    return base64.b64decode(value["b64"]) if value.keys() == {"b64"} else value


def _require(condition, message):
    if not condition:
        raise RefusedError(message)
