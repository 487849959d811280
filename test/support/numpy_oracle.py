"""NumPy's side of numpy.js: evaluates the expressions that come as JSON on the standard input."""
import base64
import json
import sys
import warnings

import numpy as np


def decode(sample):
    name = sample['type']
    dtype = 'bool' if name == 'bool' else f'{name[0]}{int(name[1:]) // 8}'
    return np.frombuffer(base64.b64decode(sample['bytes']), dtype).reshape(sample['shape'])


def encode(value):
    if isinstance(value, tuple):
        return [encode(each) for each in value]
    array = np.asarray(value)
    name = 'bool' if array.dtype == bool else f'{array.dtype.kind}{array.itemsize * 8}'
    return {'type': name, 'shape': array.shape, 'bytes': base64.b64encode(array.tobytes()).decode()}


def answer(expression, samples):
    try:
        return encode(eval(expression, {'np': np, **{name: decode(sample) for name, sample in samples}}))
    except (ValueError, IndexError) as error:
        return {'error': str(error)}


warnings.simplefilter('ignore')
json.dump([answer(*question) for question in json.load(sys.stdin)], sys.stdout)
