"""Ultralytics' YOLO. `decoding` needs no framework, and serves its ONNX exports too."""
