"""The usual home-made face server: Flask around OpenCV's Fisherfaces."""

import base64

import cv2
import numpy as np
from flask import Flask, request

from bench.features import more_orl


def application():
    cv2.setNumThreads(1)
    recognizer = cv2.face.FisherFaceRecognizer.create()
    images, labels = more_orl(200)
    recognizer.train(list(images), labels)
    app = Flask(__name__)

    @app.post("/identify")
    def identify():
        file = np.frombuffer(base64.b64decode(request.json["image"]), np.uint8)
        label, distance = recognizer.predict(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE))
        return {"identity": label, "distance": distance}

    return app
