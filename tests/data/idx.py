import gzip

import numpy as np

from aeddqn_tf.data.catalogue import named


def write_idx(folder, labels, side=4):
    folder.mkdir(exist_ok=True)
    labels = np.array(labels * 4, np.uint8)
    images = np.random.default_rng(0).integers(0, 256, (len(labels), side, side), np.uint8)
    for files in named.IDX_FILES.values():
        for name, array in zip(files, (images, labels), strict=True):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"{name}.gz").write_bytes(gzip.compress(header + array.tobytes()))
    return images
