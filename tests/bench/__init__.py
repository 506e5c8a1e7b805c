"""Benchmarks. Nothing in them may reach another host.

OpenVINO and NNCF report their use through the package openvino_telemetry, from the moment that they
are imported. Both use a stub if they cannot import it, so it is hidden before any module here runs.
"""

import sys

sys.modules["openvino_telemetry"] = None
