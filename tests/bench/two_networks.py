"""Faces found by YuNet and described by a second network, both run by OpenCV."""

import cv2
import numpy as np

from bench.measure import shared

MEAN = np.float32([0.485, 0.456, 0.406])[:, None, None]
DEVIATION = np.float32([0.229, 0.224, 0.225])[:, None, None]


class TwoNetworks:
    def __init__(self, network=None):
        """MobileFaceNet, or a network that takes pixels as they are."""
        self.scales = network is None
        self.detector = cv2.FaceDetectorYN.create(
            str(shared("models/yunet_n_dynamic.onnx")), "", (256, 256), 0.7, 0.3
        )
        network = str(network or shared("models/MobileFaceNet.onnx"))
        self.aligner = cv2.FaceRecognizerSF.create(network, "")
        self.network = cv2.dnn.readNet(network)

    def find(self, image):
        """Rows of a box, five landmarks and a score, the largest face first."""
        self.detector.setInputSize(image.shape[1::-1])
        _, faces = self.detector.detect(image)
        return [] if faces is None else sorted(faces, key=lambda face: -face[2] * face[3])

    def describe(self, image, face):
        blob = cv2.dnn.blobFromImage(self.aligner.alignCrop(image, face), swapRB=True)
        self.network.setInput((blob / 255 - MEAN) / DEVIATION if self.scales else blob)
        features = self.network.forward().ravel()
        return features / np.linalg.norm(features)
