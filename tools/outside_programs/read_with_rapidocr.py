"""Reads drawn text with RapidOCR: read_with_rapidocr.py PROVIDER."""

import sys

import cv2
import numpy as np
from rapidocr_onnxruntime import RapidOCR

uses_cuda = sys.argv[1] == "CUDAExecutionProvider"
engine = RapidOCR(det_use_cuda=uses_cuda, cls_use_cuda=uses_cuda, rec_use_cuda=uses_cuda)
for text in ["Hello", "A longer line of text", "Invoice 2024"] * 3:
    image = np.full((200, 100 + 30 * len(text), 3), 255, np.uint8)
    cv2.putText(image, text, (30, 110), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 3)
    lines, _ = engine(image)
    print([line[1] for line in lines or []])
