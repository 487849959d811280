"""CuPy's side of algorithms.js. Takes a JSON request, and prints the median milliseconds of each case."""
import json
import math
import statistics
import sys
import time

import cupy


def square(array, spare):
    shape = (math.isqrt(array.size),) * 2
    cupy.matmul(array.reshape(shape), array.reshape(shape), out=spare.reshape(shape))


WORK = {
    'reduce': lambda array, spare: array.sum().item(),
    'scan': lambda array, spare: cupy.cumsum(array),
    'sort': lambda array, spare: array.sort(),
    'quantile': lambda array, spare: cupy.quantile(array, 0.5).item(),
    'groupBy': lambda array, keys: cupy.bincount(keys, weights=array),
    'matmul': square,
}


def median_ms(name, length, rounds):
    operation, element = name.split()
    original = cupy.random.random(length)
    original = original.astype('float32') if element == 'f32' else (original * 2**32).astype('uint32')
    array, spare = cupy.empty_like(original), cupy.empty_like(original)
    if operation == 'groupBy':
        spare = cupy.random.randint(0, 1000, length, dtype='int32')
    times = []
    for _ in range(rounds + 1):
        array[:] = original
        cupy.cuda.runtime.deviceSynchronize()
        start = time.perf_counter()
        WORK[operation](array, spare)
        cupy.cuda.runtime.deviceSynchronize()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times[1:])


request = json.loads(sys.argv[1])
cupy.cuda.Device(request['device']).use()
print(json.dumps([median_ms(case['name'], case['length'], request['rounds']) for case in request['cases']]))
